name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make lint manual bench-smoke test

  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the gate builds the base commit too
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # For a pull request HEAD is the merge, so HEAD~1 is the branch that it would join.
      # A branch's first push has no commit before it.
      - run: make bench-compare
        env:
          BASE: ${{ github.event_name == 'push' && !github.event.created && !github.event.forced && github.event.before || 'HEAD~1' }}
