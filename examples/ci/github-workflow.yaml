name: syncguard
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/syncguard/charts
          key: charts-${{ github.sha }}
          restore-keys: charts-
      # Check out syncguard beside the manifests, or name its repository in "uses" below.
      - uses: actions/checkout@v4
        with:
          repository: example/syncguard
          path: .syncguard
      - uses: ./.syncguard
        with:
          baseline-ref: ${{ github.event.pull_request.base.sha }}
