name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install nox uv
      - run: nox -s lint typecheck

  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Allow the sandbox
        # Ubuntu's AppArmor policy denies bubblewrap the user namespace that it needs.
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v5
        with:
          path: ~/.cache/repro-orchestrator-tests
          key: tests-${{ matrix.python }}-${{ hashFiles('pyproject.toml', 'cases/**', 'orchestrator/envs/**') }}
      - run: python -m pip install nox uv
      - run: nox -s tests
