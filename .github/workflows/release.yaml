name: Release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
env:
  # The executables hold this Node.
  NODE_VERSION: 24
jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"

  ci:
    needs: version
    uses: ./.github/workflows/ci.yaml

  # An executable holds a snapshot of the heap, so each is made on its own platform.
  executables:
    needs: version
    strategy:
      matrix:
        include:
          - { platform: linux-amd64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-amd64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ env.NODE_VERSION }}
          package-manager-cache: false
      - run: npm ci && npm run package
      - name: Try it, and pack it
        shell: bash
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          env -i NODE_OPTIONS=--not-heeded release/syncguard --first-install --propagate team examples/operators.yaml > fixed.yaml
          grep -q 'app.kubernetes.io/name: cache' fixed.yaml
          tar -czf "syncguard-$PLATFORM.tar.gz" -C release syncguard kubectl-syncguard kubectl_complete-syncguard LICENSE THIRD-PARTY-LICENSES.txt
      - uses: actions/upload-artifact@v4
        with:
          name: file-${{ matrix.platform }}
          path: syncguard-*.tar.gz
          if-no-files-found: error

  # After npm, which is the likeliest to refuse, so that a failed release publishes nothing.
  image:
    needs: npm
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Name the image, in lower case
        run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: names
        uses: docker/metadata-action@v5
        with:
          images: ${{ env.IMAGE }}
          tags: type=semver,pattern={{version}}
      - id: push
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.push.outputs.digest }}
          push-to-registry: true

  # npm must know this workflow as the package's trusted publisher. It then needs no token.
  npm:
    needs: [ci, executables]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ env.NODE_VERSION }}
          package-manager-cache: false
      - run: |
          npm ci
          npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm pack
          tag=latest
          [[ $GITHUB_REF_NAME != *-* ]] || tag=next
          npm publish --provenance --access public --tag "$tag" ./syncguard-*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: file-npm
          path: syncguard-*.tgz
          if-no-files-found: error

  release:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: file-*
          merge-multiple: true
      - run: sha256sum syncguard-* > checksums.txt
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: checksums.txt
      - env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
          --prerelease="$PRERELEASE" checksums.txt syncguard-*
