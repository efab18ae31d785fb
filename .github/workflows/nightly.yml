name: Nightly matrix

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# One run at a time, so that each is held against the one before it.
concurrency:
  group: nightly-${{ github.ref }}

env:
  # What pip installs to get `repro`.
  REPRO_REQUIREMENT: .
  MOST_SHARDS: 8

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      week: ${{ steps.plan.outputs.week }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "$REPRO_REQUIREMENT"
      - name: Split the matrix
        id: plan
        # Naming every case takes in those tagged slow. The shards must be given the same selection.
        run: |
          matrix=$(repro plan cases/*/case.toml --github --shards "$MOST_SHARDS")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"
          echo "week=$(date -u +%G-%V)" >> "$GITHUB_OUTPUT"

  shard:
    name: shard ${{ matrix.shard }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "$REPRO_REQUIREMENT"
      - name: Allow the sandbox
        # Ubuntu's AppArmor policy denies bubblewrap the user namespace that it needs.
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Identify the processor
        id: processor
        # Julia compiles for the processor at hand, and the runners differ.
        run: |
          id=$(sed '/^$/q' /proc/cpuinfo | grep -E '^(model|flags|CPU part|Features)' | sha256sum | cut -c 1-16)
          echo "id=$id" >> "$GITHUB_OUTPUT"
      - name: Cache the environments
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/repro-orchestrator/*
            !~/.cache/repro-orchestrator/history*
            !~/.cache/repro-orchestrator/logs
          # A saved cache never changes, so a new one each week takes in what `latest` has become.
          key: repro-${{ runner.os }}-${{ runner.arch }}-${{ matrix.cache }}-${{ needs.plan.outputs.week }}-${{ steps.processor.outputs.id }}
          # Another processor's cache still saves the downloads.
          restore-keys: repro-${{ runner.os }}-${{ runner.arch }}-${{ matrix.cache }}-${{ needs.plan.outputs.week }}-
      - name: Run the shard
        id: shard
        env:
          SHARD: ${{ matrix.shard }}
          NAME: ${{ matrix.name }}
        # Exit codes 1 and 3 are about verdicts, which the report job judges.
        run: |
          code=0
          repro matrix cases/*/case.toml --sandbox --shard "$SHARD" --json "shards/$NAME.json" || code=$?
          case $code in 0 | 1 | 3) ;; *) exit "$code" ;; esac
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.name }}
          path: shards/
          overwrite: true
          retention-days: 7
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: logs-${{ matrix.name }}
          path: ~/.cache/repro-orchestrator/logs/
          overwrite: true
          retention-days: 14

  report:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read # for the baseline, which an earlier run left
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "$REPRO_REQUIREMENT"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - name: Fetch the last complete run of this branch
        # It is an artifact, since the environments could push it out of the cache. A fork's is never taken.
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=repro-baseline&per_page=100" --jq '
            [.artifacts[] | select(.expired | not) | .workflow_run
              | select(.head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)
              | .id | select(tostring != env.GITHUB_RUN_ID)] | max // empty')
          if [ -n "$run" ]; then
            gh run download "$run" --repo "$GITHUB_REPOSITORY" --name repro-baseline --dir baseline
          fi
      - name: Merge the shards
        id: report
        run: |
          baseline=()
          if [ -f baseline/results.json ]; then baseline=(--baseline baseline/results.json); fi
          code=0
          repro report shards/*.json "${baseline[@]}" --markdown - >> "$GITHUB_STEP_SUMMARY" \
            --html report/index.html --junit report/junit.xml --json report/results.json || code=$?
          case $code in 0 | 1 | 3) echo "complete=true" >> "$GITHUB_OUTPUT" ;; esac
          exit "$code"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report/
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.report.outputs.complete == 'true' }}
        with:
          name: repro-baseline
          path: report/results.json
          overwrite: true
