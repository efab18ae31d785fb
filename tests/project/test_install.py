"""The tool as users get it: from a wheel and from a git URL.

It runs outside the checkout, on the oldest and newest Python.
"""

import json
import os
import shutil
import subprocess
from unittest import mock

import pytest
from uv import find_uv_bin

from orchestrator.envs.cache import Cache
from orchestrator.envs.runtimes.finder import Runtimes
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from tests.support.command import ROOT
from tests.support.julia_world import commit


@pytest.mark.index
@pytest.mark.parametrize(("python", "form"), [("3.10", "wheel"), ("3.15", "git")])
def test_an_installed_copy_runs_the_shipped_cases_and_a_users_own(
    online, shared_home, python, form
):
    def call(*argv):
        done = subprocess.run(
            argv, cwd=online.folder, env=online.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with mock.patch.dict(os.environ, REPRO_RUNTIME_SOURCES="installed,conda-forge"):
        interpreter = Runtimes(Cache(shared_home)).find(Language.PYTHON, python, Task()).executable
    source, uv = online.folder / "source", find_uv_bin()
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    if form == "git":
        commit(source, {}, "Copy", "2026-01-01")
        package = f"git+{source.as_uri()}"
    else:
        call(uv, "build", "-q", "--wheel", "--out-dir", "dist", source)
        (package,) = (online.folder / "dist").glob("*.whl")
    call(uv, "venv", "-q", "--python", interpreter, "venv")
    call(uv, "pip", "install", "-q", "--python", "venv/bin/python", package)
    shutil.rmtree(source)

    def verdicts(*args):
        return [
            result["verdict"]
            for result in json.loads(call("venv/bin/repro", "run", *args, "--json", "-"))["results"]
        ]

    assert "enzyme-mixed-duplicated" in call("venv/bin/repro", "list")
    assert "reduce" in call("venv/bin/repro", "--help")
    assert verdicts("orjson-instance-dict", "--sandbox") == ["correct", "reproduced"]
    online.python_case("import ctypes\nctypes.string_at(0)")
    assert verdicts() == ["reproduced"]
    call("venv/bin/repro", "run", "--json", "results.json")
    assert "<html" in call("venv/bin/repro", "report", "results.json", "--html", "-")
