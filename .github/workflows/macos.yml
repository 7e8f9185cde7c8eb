name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # The machine's own JDK supplies javac, and the `java` that the tests compare with.
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "25"
      - name: Install Hotplate and the Linux class library, and run an example
        run: make run
      - name: Check the installation
        run: .venv/bin/hotplate doctor
      - name: Test the back end
        run: .venv/bin/pytest tests/jvm/host/darwin tests/jvm/host/posix/test_posix_topics.py
      # The library programs are left out: some print what differs between `java` on Linux and on macOS.
      - name: Compare programs with java
        run: >-
          .venv/bin/pytest -n 3 tests/test_programs.py tests/jvm/host/posix/test_posix_programs.py
          -k "(test_programs.py and hotspot and not library) or emulated"
