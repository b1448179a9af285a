name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Let Chromium start its sandbox
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: Upload the figures
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: figures
          path: |
            build/sweep/figures
            build/sweep/report.html

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: windows-latest, python: "3.12"}
          - {system: macos-latest, python: "3.14"}
          - {system: macos-15-intel, python: "3.13"}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: python -m pip install --constraint constraints.txt --editable ".[cluster,parquet,surprise,cornac,dev]"
      - run: recoexp run configs/quick.yaml
      # The tests write their files as UTF-8. The commands that they start keep the system's default.
      - run: python -X utf8 -m pytest -q
