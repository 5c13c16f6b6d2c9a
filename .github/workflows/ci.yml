name: CI
on:
  push:
  pull_request:
  schedule:
    - cron: "0 3 * * 0"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        # The slow checks run weekly, or when asked for.
        script: >-
          ${{ fromJSON((github.event_name == 'push' || github.event_name == 'pull_request')
          && '["run"]' || '["sanitize asan", "sanitize tsan", "fuzz", "aarch64", "fetch_content"]') }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*' && .ci/${{ matrix.script }}
