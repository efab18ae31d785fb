"""The matrix session, and the one for each case."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.command import ROOT


@pytest.fixture
def nox(repro):
    shutil.copy(ROOT / "noxfile.py", repro.folder)
    repro.put_on_path(sys.executable)
    repro.python_case("pass", name="one", top='tags = ["quick"]\nexpect = "correct"')
    repro.python_case("pass", name="two")
    repro.case("broken", "tags = [", {})

    def run(*args):
        argv = [sys.executable, "-m", "nox", "--no-venv", *args]
        return subprocess.run(argv, cwd=repro.folder, env=repro.env, capture_output=True, text=True)

    return run


def test_the_listing_has_a_tagged_session_for_each_case_and_the_default_has_none(nox):
    listed = {each["session"]: each["tags"] for each in json.loads(nox("--list", "--json").stdout)}
    assert {"matrix", "bisect"} <= listed.keys()
    assert [listed[f"case({name})"] for name in ("one", "two", "broken")] == [["quick"], [], []]
    selected = [
        line for line in nox("--list", "--", "--json").stdout.splitlines() if line.startswith("* ")
    ]
    assert [line.split()[1] for line in selected] == ["repro"]


@pytest.mark.parametrize(
    ("args", "case", "code"),
    [(("-t", "quick", "--"), "one", 0), (("-s", "matrix", "--", "two"), "two", 1)],
)
def test_a_session_runs_its_cases_and_passes_the_exit_code_on(nox, args, case, code):
    done = nox(*args, "--json", "-")
    assert ([each["case"] for each in json.loads(done.stdout)["results"]], done.returncode) == (
        [case],
        code,
    )
