"""`repro export`: what it writes must reproduce with nothing but uv or Julia."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin


def follow_the_report(repro, out, block, **env):
    """Type one of the report's shell blocks, with caches that have never seen this tool."""
    commands = re.findall(r"```sh\n(.*?)```", (out / "REPORT.md").read_text(), re.DOTALL)[block]
    path = os.pathsep.join(
        (str(Path(find_uv_bin()).parent), str(Path(sys.executable).parent), repro.env["PATH"])
    )
    caches = {
        "UV_CACHE_DIR": str(repro.folder / "uv"),
        "JULIA_DEPOT_PATH": f"{repro.folder / 'depot'}:",
    }
    variables = (
        repro.env
        | caches
        | {"PATH": path, "HOME": str(repro.folder), "UV_PYTHON_DOWNLOADS": "never"}
        | env
    )
    return subprocess.run(
        ["sh", "-ec", commands], cwd=out, env=variables, text=True, capture_output=True
    )


def test_a_python_export_reproduces_by_itself(repro, index):
    index.release("inner", "1.0", "2024-01-01", "def go(what): raise KeyError(what)")
    index.release("outer", "1.0", "2024-02-01", "from inner import go", ["inner"])
    index.release("inner", "2.0", "2024-06-01", "def go(what): pass")
    script = """
        # /// script
        # dependencies = ["stale"]
        # ///
        import os, sys, outer
        outer.go(open("data.txt").read() + sys.argv[1] + os.environ["WORD"])
    """
    folder = repro.python_case(
        script,
        top='args = ["b c"]\nenv = { WORD = "$d|" }',
        python='packages = ["outer==1.0"]',
        bug='outcome = "error"\nmatch = "KeyError"',
        more=(
            '[variants.fixed]\nwith = { inner = "2.0" }\nexpect = "correct"\n'
            '[variants.gone]\nwith = { inner = "9" }'
        ),
    )
    (folder / "data.txt").write_text("a")
    out = repro.folder / "out"
    assert repro("export", "case", "--out", out).code == 3  # the variant `gone` is untested
    failed = follow_the_report(repro, out, 0)
    assert (failed.returncode, failed.stderr.splitlines()[-1]) == (1, "KeyError: 'ab c$d|'")
    assert follow_the_report(repro, out, 1).returncode == 0
    report = (out / "REPORT.md").read_text()
    assert "| base |  | reproduced | error | KeyError: 'ab c\\$d\\|' |" in report
    assert "| fixed | inner=2.0 | correct | passed |  |" in report
    assert "| gone | inner=9 | untested |" in report
    assert "| inner | 1.0 |" in report


@pytest.mark.julia
def test_a_julia_export_reproduces_by_itself(repro, world, real_julia):
    world.release("Inner", "1.0.0", "2024-01-01", 'go() = error("old inner")')
    world.release("Outer", "1.0.0", "2024-02-01", "using Inner: go", deps={"Inner": "1"})
    world.release("Inner", "1.1.0", "2024-06-01", "go() = nothing")
    repro.put_on_path(real_julia("1.10.4"))
    bug = 'outcome = "error"\nmatch = "old inner"'
    repro.julia_case(
        "using Outer\nOuter.go()\n", "1.10.4", julia='packages = { Outer = "1.0.0" }', bug=bug
    )
    out = repro.folder / "out"
    assert repro("export", "case", "--out", out).code == 0
    (repro.folder / "depot/registries").mkdir(parents=True)
    subprocess.run(
        ["git", "clone", "-q", world.registry, repro.folder / "depot/registries/Testing"],
        check=True,
    )
    failed = follow_the_report(repro, out, 0)
    assert (failed.returncode, "LoadError: old inner" in failed.stderr) == (1, True), failed.stderr


def test_an_export_that_does_not_reproduce_says_so(repro):
    repro.python_case("print(1)\n")
    (out := repro.folder / "out").mkdir()
    assert repro("export", "case", "--out", out).code == 1
    assert "did not reproduce the bug" in (out / "REPORT.md").read_text()
    again = repro("export", "case", "--out", out)
    assert (again.code, "replaces nothing" in again.stderr) == (2, True)
    assert sorted(path.name for path in out.iterdir()) == ["REPORT.md", "repro.py"]


def test_without_an_environment_nothing_is_written(repro, index):
    repro.python_case("print(1)\n", python='packages = ["absent==1.0"]')
    assert repro("export", "case", "--out", "new/out").code == 3
    assert not list((repro.folder / "new").iterdir())


@pytest.mark.julia
@pytest.mark.parametrize("script", ["repro.py", "repro.jl"])
def test_an_export_gives_a_script_the_settings_that_a_run_does(repro, real_julia, script):
    repro.put_on_path(real_julia("1.10.4"))
    if script == "repro.py":
        repro.python_case("import sys\nprint(sys.stdout.write_through)")
    else:
        show = "println(LOAD_PATH, Base.JLOptions().startupfile, Base.JLOptions().opt_level)"
        repro.julia_case(show, "1.10.4", julia='flags = ["-O1"]')
    out = repro.folder / "out"
    repro("export", "case", "--out", out)
    exported = follow_the_report(repro, out, 0, PYTHONUNBUFFERED="")
    assert exported.stdout == repro.run()["base"]["excerpt"] != ""
