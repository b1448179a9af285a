name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make test
        env:
          RECOEXP_SLOW_TESTS: "1"
      - run: make lint
      - run: make reproduce
      - name: Upload the figures
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: figures
          path: |
            build/sweep/figures
            build/sweep/report.html
