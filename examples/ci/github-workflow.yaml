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
      # This builds syncguard from your copy. Add "token" if that is private.
      # Once your copy has a release, "uses: example/syncguard@v0.1.0" replaces both steps, and downloads it.
      - uses: actions/checkout@v4
        with:
          repository: example/syncguard
          ref: main # better a commit
          path: .syncguard
      - uses: ./.syncguard
        with:
          baseline-ref: ${{ github.event.pull_request.base.sha }}
