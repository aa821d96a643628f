# Publishes the archives of infra/release-archive when a version is tagged. Linted, but never yet run.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, stack: true }
          - { runner: ubuntu-24.04-arm, stack: false }
          - { runner: macos-15, stack: false }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Install the Rust that Cargo.toml names
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"

      - name: Check that the tag is the version
        run: |
          id=$(cargo pkgid --package reportq)
          if [[ $GITHUB_REF_NAME != "v${id##*[#@]}" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and Cargo.toml has ${id##*[#@]}"
            exit 1
          fi

      - name: Build the CLI's archive, and make a report with it
        run: |
          archive=$(infra/release-archive cli)
          mkdir "$RUNNER_TEMP/cli"
          tar -xzf "$archive" -C "$RUNNER_TEMP/cli" --strip-components 1
          "$RUNNER_TEMP/cli/reportq" run sales --catalog examples/shop -o "$RUNNER_TEMP/sales.pdf"

      - name: Build the stack's archive, and deploy it to MiniStack
        if: matrix.stack
        run: |
          archive=$(infra/release-archive stack)
          mkdir "$RUNNER_TEMP/stack"
          tar -xzf "$archive" -C "$RUNNER_TEMP/stack" --strip-components 1
          export REPORTQ_BIN_DIR=$RUNNER_TEMP/cli REPORTQ_TEST_TEMPLATE=$RUNNER_TEMP/stack/template.yaml
          "$(infra/emulator/install tests)/bin/pytest" tests/acceptance/stack/test_archive.py -k deployed

      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true

      - name: Check the sums, and make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check ./*.sha256
          options=(--verify-tag --notes "CHANGELOG.md, in the stack's archive, has the changes.")
          if [[ $GITHUB_REF_NAME == *-* ]]; then
            options+=(--prerelease)
          fi
          gh release create "$GITHUB_REF_NAME" "${options[@]}" ./*.tar.gz ./*.sha256
