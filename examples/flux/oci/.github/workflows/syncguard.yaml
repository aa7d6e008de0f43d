name: syncguard
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
defaults:
  run:
    # Named, so that a pipe fails if any part of it does.
    shell: bash
# One run at a time, so that an older commit is not pushed over a newer one.
concurrency: syncguard-${{ github.ref }}
jobs:
  publish:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install syncguard
        # Your copy of syncguard, pinned to a commit or tag. It needs kustomize on PATH.
        run: npm install --global git+https://git.example.com/tools/syncguard.git#v0.1.0
      - name: Check the lock
        run: |
          syncguard flux clusters/prod/shop.yaml --source . --build-only |
            syncguard lock --check
      # A step of its own: piped into "flux push", a refusal could publish an empty artifact.
      - name: Build the artifact
        run: |
          syncguard flux clusters/prod/shop.yaml --source . \
            --baseline syncguard.lock --output "$RUNNER_TEMP/artifact"
      - uses: fluxcd/flux2/action@v2.7.0
        if: github.event_name == 'push'
      - name: Push the artifact
        if: github.event_name == 'push'
        env:
          CREDENTIALS: ${{ secrets.REGISTRY_CREDENTIALS }} # user:password
        run: |
          flux push artifact oci://registry.example.com/team/shop-manifests:prod \
            --path "$RUNNER_TEMP/artifact" --creds "$CREDENTIALS" --reproducible \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --revision "$GITHUB_REF_NAME@sha1:$GITHUB_SHA"
