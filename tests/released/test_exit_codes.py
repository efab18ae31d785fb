"""Each exit code means what it meant in the release.

test_surface.py has those of the commands that write JSON, and those that nox passes on.
"""

import json
import signal
import subprocess
import sys

import pytest

from tests.support.command import wait_until

CODES = {
    "run sums --variant close": 0,
    "run lookup --variant other --with app=1.0": 1,
    "run no-such-case": 2,
    "run --no-such-flag": 2,
    "run sums --variant close --git-bisect": 0,
    "run sums --git-bisect": 1,
    "run lookup --variant other --git-bisect": 125,
    "run no-such-case --git-bisect": 128,
    "bisect lookup --over app --with app=1.1": 3,
    "report old.json": 1,
    "report unreachable.json": 0,
    "report unreachable.json --strict": 3,
    "lock shared-project": 3,
    "export sums --out exported": 0,
    "shell sums -- false": 1,
    "cache prune --max-size 5GiB --dry-run": 0,
}


@pytest.mark.parametrize(("line", "code"), CODES.items())
def test_a_command_exits_as_it_did(repro, project, line, code):
    done = repro(*line.split())
    assert done.code == code, done


@pytest.mark.parametrize(("flags", "code"), [([], 3), (["--no-strict"], 0)])
def test_ci_is_strict_unless_it_says_otherwise(repro, project, flags, code):
    assert repro("report", "unreachable.json", *flags, env={"CI": "true"}).code == code


def test_a_fault_of_the_tool_exits_70(repro):
    broken = "import sqlite3; sqlite3.connect = None\n"
    broken += "import runpy; runpy.run_module('orchestrator', run_name='__main__')"
    argv = [sys.executable, "-c", broken, "history", "case"]
    done = subprocess.run(argv, cwd=repro.folder, env=repro.env, capture_output=True)
    assert done.returncode == 70, done


def test_an_interrupt_exits_130_and_is_recorded(repro):
    began = repro.folder / "began"
    repro.python_case(f"import time\nopen({str(began)!r}, 'w').close()\ntime.sleep(600)")
    with repro.start("run", "--json", "-") as process:
        wait_until(began.exists)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate()
    assert (process.returncode, json.loads(stdout)["interrupted"]) == (130, True)
