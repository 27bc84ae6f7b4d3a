name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ./dev ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [test release, test asan, test tsan, lint, fuzz --seconds 30]
    steps:
      - uses: actions/checkout@v5
      - name: Leave the sanitizers room in the address space
        run: sudo sysctl vm.mmap_rnd_bits=28
      - run: ./dev ${{ matrix.command }}

  package:
    # The oldest release, because a tarball needs a C library as new as its maker's.
    runs-on: ubuntu-22.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: docker compose -f docker/compose.yaml up --wait inferd
      - run: curl --fail --data-binary @examples/digit.json http://127.0.0.1:8000/v2/models/digits/infer
