#!/usr/bin/env bash
# Adds the account of destination-rbac.yaml to ./syncguard.kubeconfig, for the sidecar. Add Argo CD's own cluster first.
# NAME is the cluster's name in Argo CD, and SERVER its address as Argo CD's pods see it.
# The flags, such as --context, are how your own kubectl reaches that cluster.
set -euo pipefail
if [ $# -lt 2 ]; then
  echo "usage: $0 NAME SERVER [kubectl flags]" >&2
  exit 2
fi
name=$1 server=$2
shift 2

secret=(secret syncguard-sidecar -n kube-system)
kubectl "$@" wait "${secret[@]}" --for 'jsonpath={.data.token}' > /dev/null
authority=$(kubectl "$@" get "${secret[@]}" -o 'jsonpath={.data.ca\.crt}')
token=$(kubectl "$@" get "${secret[@]}" -o 'jsonpath={.data.token}' | base64 -d)

config() { kubectl --kubeconfig syncguard.kubeconfig config "$@" > /dev/null; }
config set-cluster "$name" --server "$server"
config set "clusters.$name.certificate-authority-data" "$authority"
config set-credentials "$name" --token "$token"
config set-context "$name" --cluster "$name" --user "$name"
config current-context 2> /dev/null || config use-context "$name"
echo "added $name to syncguard.kubeconfig. It holds a token, so do not commit it"
