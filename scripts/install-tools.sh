#!/usr/bin/env bash
# Installs the programs that the tests and the benchmark run against into .tools, from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

installer=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo 'This needs micromamba, mamba or conda on PATH.' >&2; exit 1; }
install() { "$installer" create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels -c conda-forge "${@:2}"; }

install main kubernetes-server=1.34 kubernetes-client=1.34 etcd kustomize=5 kubernetes-helm=4 go-yq actionlint zsh fish
install helm3 kubernetes-helm=3
