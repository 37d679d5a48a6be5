# Copy to .github/workflows/, and set the variable PLANGATE_REPOSITORY to the Git URL of plangate.
name: Check plans
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install plangate
        env:
          REPOSITORY: ${{ vars.PLANGATE_REPOSITORY }}
        run: cargo install --locked --git "$REPOSITORY" plangate-cli
      - name: Annotate the plans
        run: plangate check plans/*.json --format github
      - name: Write SARIF
        id: sarif
        if: ${{ !cancelled() }}
        run: plangate check plans/*.json --format sarif --output plangate.sarif || test -s plangate.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.sarif.outcome == 'success' }}
        with:
          sarif_file: plangate.sarif
