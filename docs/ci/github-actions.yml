# Copy this to .github/workflows/, and change the build job and `env` to suit your project.
name: Simulation

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  PROGRAM: build/bin/detsim
  SWEEP: --seeds 1..100000
  PACKAGES: >-
    g++ cmake ninja-build libabsl-dev libboost-context-dev libcli11-dev libgmock-dev libgtest-dev
    libdw-dev libprotobuf-dev librapidcheck-dev protobuf-compiler

defaults:
  run:
    shell: bash

jobs:
  # Once, since shards of different builds do not merge.
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: Install
        run: sudo apt-get update && xargs sudo apt-get install -y <<<"$PACKAGES"
      - name: Build
        run: |
          cmake -B build -G Ninja -DCMAKE_UNITY_BUILD=ON
          cmake --build build --target detsim
          tar -cf program.tar "$PROGRAM"  # An artifact would lose the permission to execute.
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: program.tar

  shard:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      SHARD: ${{ strategy.job-index }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v7  # For the source lines in the reports.
      - uses: actions/download-artifact@v8
        with:
          name: program
      - name: Install
        run: sudo apt-get update && xargs sudo apt-get install -y <<<"$PACKAGES" && tar -xf program.tar
      - name: Sweep
        # Status 1 means that a bug was found, which the merge job reports.
        run: |
          read -ra options <<<"$SWEEP"
          "$PROGRAM" run "${options[@]}" --keep-going --commit "$GITHUB_SHA" \
            --shard "$SHARD/$SHARDS" --out out || (($? == 1))
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: out
          overwrite: true

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - name: Install
        run: sudo apt-get update && xargs sudo apt-get install -y <<<"$PACKAGES" && tar -xf program.tar
      - name: Merge
        run: |
          mkdir -p out
          "$PROGRAM" merge shards --out out --junit out/junit.xml --json >out/results.json
      - name: Annotate
        if: ${{ !cancelled() }}
        run: |
          jq -r --arg program "$PROGRAM" '
            def text: gsub("%"; "%25") | gsub("\r"; "%0D") | gsub("\n"; "%0A");
            def property: text | gsub(":"; "%3A") | gsub(","; "%2C");
            def place: (capture("^(?<file>.+):(?<line>[0-9]+)$")
                        | "file=\(.file | property),line=\(.line),") // "";
            def replay: if . == "" then "" else "\n\($program) replay \(@sh) --trace" end;
            (.failures[]
             | "::\(if .known then "warning" else "error" end) \(.place | place)"
               + "title=\("\(.invariant) in \(.scenario)/\(.variant)" | property)"
               + "::\(.message + (.replay_file | replay) | text)"),
            (.problems[] | "::error title=No verdict::\(text)")
          ' out/results.json
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          "$PROGRAM" report out
      - name: Upload the replays, their reports and the JUnit file
        uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results
          path: out
          overwrite: true
