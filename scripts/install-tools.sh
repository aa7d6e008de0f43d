#!/usr/bin/env bash
# Installs the programs that the tests and the benchmark run against into .tools, from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

installer=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo 'This needs micromamba, mamba or conda on PATH.' >&2; exit 1; }
install() { "$installer" create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels -c conda-forge "${@:2}"; }

# Exact versions, so that only a commit can change what the tests find.
install main kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kustomize=5.8.1 kubernetes-helm=4.2.0 \
  go-yq=4.53.2 actionlint=1.7.12 zsh=5.9 fish=4.6.0
install helm3 kubernetes-helm=3.19.0
