name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build the programs
        run: |
          rustup update stable
          cargo install --locked --path crates/plangate-cli --features temporal --root staged
          mkdir dist
          cp LICENSE README.md staged/bin/
          tar -czf "dist/plangate-$GITHUB_REF_NAME-$TARGET.tar.gz" -C staged/bin .
      - name: Build the wheel
        run: pipx run 'cibuildwheel>=3,<4' --output-dir wheels
        env:
          # One wheel serves every Python from 3.8 on.
          CIBW_BUILD: cp311-*
          CIBW_SKIP: "*-musllinux_* *-win32"
          CIBW_BEFORE_ALL_LINUX: curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_ENVIRONMENT_MACOS: MACOSX_DEPLOYMENT_TARGET=11.0
      - name: Run the example with each
        run: |
          staged/bin/plangate run examples/report/plan.yaml --yes
          pip install wheels/*.whl
          plangate run examples/report/plan.yaml --yes
          cp wheels/*.whl dist/
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum -- *) > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes dist/* SHA256SUMS
