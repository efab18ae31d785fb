"""The workflows: checked by actionlint, and the nightly's own steps run as separate processes."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.support import programs
from tests.support.command import ROOT

WORKFLOWS = ROOT / ".github" / "workflows"
ACTIONLINT = "1.7.12"


def test_actionlint_finds_no_fault(shared_home):
    actionlint = programs.obtain(shared_home, "actionlint", f"actionlint=={ACTIONLINT}")
    files = sorted(WORKFLOWS.glob("*.yml"))
    done = subprocess.run([actionlint, *files], capture_output=True, text=True)
    assert (len(files), done.returncode, done.stdout) == (2, 0, "")


def test_no_workflow_may_write():
    for text in (file.read_text() for file in WORKFLOWS.glob("*.yml")):
        assert "\npermissions:\n  contents: read\n" in text
        assert not re.search(r": write\b", text)


def run_step(repro, name, **env):
    """Run the script of the nightly's step with this id. Returns its exit code and its outputs."""
    step = re.search(
        rf"id: {name}\n.*?run: \|\n((?: {{10}}[^\n]*\n)+)",
        (WORKFLOWS / "nightly.yml").read_text(),
        re.S,
    )
    (outputs := repro.folder / "outputs").write_text("")
    path = f"{Path(sys.executable).parent}{os.pathsep}{repro.env['PATH']}"
    env |= {
        "CI": "true",
        "PATH": path,
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", textwrap.dedent(step[1])]
    done = subprocess.run(shell, cwd=repro.folder, env=repro.env | env)
    return done.returncode, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def test_two_nights_of_plan_shards_and_merge(repro, index, tmp_path):
    index.release("lib", "1.0", "2024-01-01")
    index.release("lib", "2.0", "2024-02-01")
    repro.python_case(
        'import lib\nassert lib.VERSION == "2.0", "the bug"',
        top='tags = ["slow"]\naffects = { lib = "<2" }',
        python='packages = ["lib==1.0"]',
        bug='outcome = "error"\nmatch = "AssertionError: the bug"',
        more='[matrix]\nlib = ["1.0", "latest"]',
    )
    jobs = json.loads(run_step(repro, "plan", MOST_SHARDS="8")[1]["matrix"])["include"]
    assert len(jobs) == 2

    def night():
        for job in jobs:
            machine = str(tmp_path / f"home-{job['cache']}")
            assert (
                run_step(repro, "shard", SHARD=job["shard"], NAME=job["name"], REPRO_HOME=machine)[
                    0
                ]
                == 0
            )
        return run_step(repro, "report")

    assert night() == (0, {"complete": "true"})
    assert "2 cells: 1 reproduced, 1 correct" in (tmp_path / "summary.md").read_text()

    shutil.move(tmp_path / "report", tmp_path / "baseline")
    index.release("lib", "3.0", "2024-03-01")
    assert night() == (1, {"complete": "true"})
    assert re.search(
        r"\| regressed \|.*latest.*lib 2.0 to 3.0", (tmp_path / "summary.md").read_text()
    )

    (tmp_path / "shards" / "2-of-2.json").unlink()
    assert run_step(repro, "report") == (2, {})


def test_the_cache_key_names_the_processor(repro):
    code, outputs = run_step(repro, "processor")
    assert (code, bool(re.fullmatch("[0-9a-f]{16}", outputs["id"]))) == (0, True)
    assert outputs["id"] != hashlib.sha256(b"").hexdigest()[:16]
    assert re.search(
        r" key: .*steps\.processor\.outputs\.id", (WORKFLOWS / "nightly.yml").read_text()
    )
