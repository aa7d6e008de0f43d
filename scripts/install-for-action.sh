#!/usr/bin/env bash
# The GitHub Action's first step. At a release's tag it downloads the executable, and at any other revision it builds.
set -euo pipefail

download() {
  [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || return 1
  for file in "$archive" checksums.txt; do
    curl --fail --silent --show-error --location --retry 3 --output "$folder/$file" \
      "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$file" || return 1
  done
}

case $RUNNER_OS in macOS) os=darwin ;; *) os=$(tr '[:upper:]' '[:lower:]' <<< "$RUNNER_OS") ;; esac
case $RUNNER_ARCH in X64) arch=amd64 ;; *) arch=$(tr '[:upper:]' '[:lower:]' <<< "$RUNNER_ARCH") ;; esac
archive=syncguard-$os-$arch.tar.gz
folder=$(mktemp -d "$RUNNER_TEMP/syncguard.XXXXXX")

if download; then
  cd "$folder"
  if [ "$(sha256sum "$archive" 2> /dev/null || shasum -a 256 "$archive")" != "$(grep -F "  $archive" checksums.txt)" ]; then
    echo "::error::$archive does not match the checksum of the release $ACTION_REF"
    exit 1
  fi
  tar -xzf "$archive" syncguard
  echo "executable=$folder/syncguard" >> "$GITHUB_OUTPUT"
else
  echo 'No released executable could be downloaded for this revision and platform, so syncguard is built from its source.'
  cd "$GITHUB_ACTION_PATH"
  npm ci --include=dev
fi
