# Make this a required check: Flux applies whatever reaches main.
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
jobs:
  check:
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
      - name: Check the overlay
        run: |
          syncguard flux clusters/prod/shop.yaml --source . \
            --baseline syncguard.lock --overlay apps/shop-guarded --check
