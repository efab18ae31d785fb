name: Weekly sweep

on:
  schedule:
    - cron: "29 2 * * 6"
  workflow_dispatch:

# Each job asks for what it needs. Only the first has a token, and it runs no report.
permissions: {}

# One run at a time, so that each goes on from the one before it.
concurrency:
  group: sweep-${{ github.ref }}

env:
  # What pip installs to get `repro`. In another project, name a release or a commit of this one.
  REPRO_REQUIREMENT: .
  MAX_TIME: 4h
  # A runner is sure of only 14 GB.
  REPRO_MAX_CACHE: 8GiB

defaults:
  run:
    shell: bash

jobs:
  read:
    runs-on: ubuntu-24.04
    timeout-minutes: 180 # it may have to wait for the rate limit
    permissions:
      contents: read
      issues: read
      actions: read # for the last sweep, which an earlier run left
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Pack the tool, since the next jobs cannot check anything out
        run: python -m pip wheel --no-deps --wheel-dir handover "$REPRO_REQUIREMENT"
      - run: python -m pip install handover/*.whl
      - name: Save the open issues
        id: read
        env:
          GH_TOKEN: ${{ github.token }}
        # Add --label or --since here. A thread that GitHub failed to give is left for next week.
        run: |
          repro sweep "$GITHUB_REPOSITORY" --save "handover/issues/${GITHUB_REPOSITORY#*/}" \
            || [ -d "handover/issues/${GITHUB_REPOSITORY#*/}" ]
      - name: Fetch the last complete sweep of this branch
        # A fork's is never taken.
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=repro-sweep&per_page=100" --jq '
            [.artifacts[] | select(.expired | not) | .workflow_run
              | select(.head_repository_id == .repository_id and .head_branch == env.GITHUB_REF_NAME)
              | .id | select(tostring != env.GITHUB_RUN_ID)] | max // empty')
          if [ -n "$run" ]; then
            gh run download "$run" --repo "$GITHUB_REPOSITORY" --name repro-sweep --dir handover/last
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: handover
          path: handover/
          overwrite: true
          retention-days: 1

  shard:
    needs: read
    runs-on: ubuntu-24.04
    timeout-minutes: 270
    permissions: {}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: handover
          path: handover
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install handover/*.whl
      - name: Restore the clone of Julia's General registry that triage.yml keeps
        # This job saves no cache, so that no report can change what a later run is given.
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/repro-orchestrator/git
          key: repro-julia-registry-${{ github.run_id }}
          restore-keys: repro-julia-registry-
      - name: Allow the sandbox
        # Ubuntu's AppArmor policy denies bubblewrap the user namespace that it needs.
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Sweep
        id: shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        # It starts from all of last week's cases, and hands on only those of its own issues.
        run: |
          issues="handover/issues/${GITHUB_REPOSITORY#*/}"
          mkdir -p "$issues" handover/last/cases found/cases
          baseline=()
          if [ -f handover/last/sweep.json ]; then baseline=(--baseline handover/last/sweep.json); fi
          repro sweep "$issues" "${baseline[@]}" --cases handover/last/cases --max-time "$MAX_TIME" \
            --shard "$SHARD/$SHARDS" --json "found/shard-$SHARD.json"
          python -I - "found/shard-$SHARD.json" <<'END'
          import json, pathlib, shutil, sys
          for issue in json.loads(pathlib.Path(sys.argv[1]).read_bytes())["issues"]:
              if issue["case"]:
                  shutil.move(f"handover/last/cases/{issue['case']}", "found/cases")
          END
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: found/
          overwrite: true
          retention-days: 1

  report:
    needs: [read, shard]
    if: ${{ !cancelled() && needs.read.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions: {}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: handover
          path: handover
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install handover/*.whl
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: found
          merge-multiple: true
      - name: Merge the shards
        id: report
        run: |
          repro report found/shard-*.json --markdown - >> "$GITHUB_STEP_SUMMARY" \
            --html found/index.html --json found/sweep.json
          rm found/shard-*.json
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          # Only a complete sweep is the next one's start.
          name: ${{ steps.report.outcome == 'success' && 'repro-sweep' || 'incomplete-sweep' }}
          path: found/
          overwrite: true
