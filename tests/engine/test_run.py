"""`repro run` on real Python processes."""

import json
from pathlib import Path

import pytest

from orchestrator import api
from tests.support.command import PYTHON

SEGFAULT = "import ctypes\nctypes.string_at(0)"
COUNTED = """
    import ctypes, os, pathlib, sys
    tally = pathlib.Path(os.environ["TALLY"])
    tally.write_text(tally.read_text() + "." if tally.exists() else ".")
    step = sys.argv[1][len(tally.read_text()) - 1]
    if step == "S":
        ctypes.string_at(0)
    sys.exit(step == "E")
"""


@pytest.mark.parametrize("sandbox", [[], ["--sandbox"]], ids=["plain", "sandboxed"])
def test_each_outcome_of_a_python_process(repro, sandbox):
    scripts = {
        "pass": "print('fine \\udcff'.encode(errors='replace'))",
        "segfault": SEGFAULT,
        "abort": "import os\nos.abort()",
        "error": "import sys\nsys.stdout.buffer.write(b'\\xff\\xfe')\nraise KeyError(3)",
        "timeout": "import time\ndef nap():\n    time.sleep(600)\nnap()",
        "out_of_memory": "hoard = []\nwhile True:\n    hoard.append(b'x' * 2**20)",
        "expected_error": "raise ValueError('du' + 'e')",
        "wrong_result": "print(2)",
    }
    own = {
        "timeout": "timeout = 1",
        "out_of_memory": 'memory = "100MiB"',
        "expected_error": 'correct = { error = "due" }',
        "wrong_result": "correct = { numbers = [1] }",
    }
    more = "".join(
        f'[variants.{name}]\nscript = "{name}.py"\n{own.get(name, "")}\n' for name in scripts
    )
    folder = repro.python_case("raise SystemExit(139)", more=more)
    for name, script in scripts.items():
        (folder / f"{name}.py").write_text(script)
    done = repro.run(*sandbox)
    assert done.code == 1
    assert [done[name]["outcome"] for name in scripts] == list(scripts)
    verdicts = ["correct", "reproduced", *["different"] * 4, "correct", "different"]
    assert [done[name]["verdict"] for name in scripts] == verdicts
    assert (done["base"]["outcome"], done["base"]["exit_code"]) == ("error", 139)
    assert (done["segfault"]["exit_code"], done["segfault"]["signature"]) == (
        -11,
        "SIGSEGV in string_at < <module>",
    )
    assert done["error"]["signature"] == "KeyError: 3"
    assert any("in nap" in line for line in done["timeout"]["evidence"])


def test_a_result_says_how_to_get_it_again(repro):
    repro.python_case(SEGFAULT, top='args = ["a b"]')
    done = repro("run", "--json", "out/results.json")
    file = json.loads((repro.folder / "out/results.json").read_text())
    (result,) = file["results"]
    assert (done.code, file["format"]) == (0, 1)
    want = {
        "verdict": "reproduced",
        "expected": "bug",
        "as_expected": True,
        "cause": None,
        "runs": 1,
        "hits": 1,
    }
    assert want.items() <= result.items()
    assert result["versions"]["python"].startswith(f"{PYTHON}.")
    assert result["runtimes"]["python"]["source"] == "installed"
    assert (result["command"][1:], result["rerun"]) == (
        ["repro.py", "a b"],
        "repro run case --variant base",
    )
    assert "Segmentation fault" in Path(result["log"]).read_text()
    assert "reproduced" in done.stdout
    assert "case/base: running" in done.stderr


def test_a_script_has_a_scratch_folder_and_no_secrets(repro):
    script = """
        import os, pathlib, sys, helper
        assert not {
            "GITHUB_TOKEN", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "https_proxy"
        } & set(os.environ)
        assert b"hunter2" not in pathlib.Path(f"/proc/{os.getppid()}/environ").read_bytes()
        assert (os.environ["OWN"], sys.stdin.read(), helper.X) == ("1", "", 1)
        pathlib.Path("litter").touch()
        pathlib.Path("helper.py").write_text("")
        (pathlib.Path.home() / "x").touch()
        print(os.getcwd())
    """
    folder = repro.python_case(script, top='env = { OWN = "1" }\nexpect = "correct"')
    (folder / "helper.py").write_text("X = 1")
    secrets = {
        "GITHUB_TOKEN": "hunter2",
        "PYTHONDONTWRITEBYTECODE": "1",
        "https_proxy": "http://u:hunter2@127.0.0.1:1",
    }
    done = repro.run(env={**secrets, "PYTHONPATH": "/nowhere"}, stdin="typed")
    assert done.code == 0, done
    assert not Path(done["base"]["excerpt"].strip()).exists()
    assert sorted(path.name for path in folder.iterdir()) == ["case.toml", "helper.py", "repro.py"]
    assert (folder / "helper.py").read_text() == "X = 1"


def test_a_failed_control_blocks_the_cells_of_its_environment(repro):
    folder = repro.python_case(
        SEGFAULT, more='[variants.smoke]\nscript = "smoke.py"\ncontrol = true'
    )
    (folder / "smoke.py").write_text(SEGFAULT)
    done = repro.run("--variant", "base")
    assert done.code == 3
    assert [(r["variant"], r["outcome"], r["verdict"], r["runs"]) for r in done.results] == [
        ("smoke", "segfault", "untested", 1),
        ("base", None, "untested", 0),
    ]


@pytest.mark.parametrize(("versions", "code"), [(">=3", 0), ("<3", 1)])
def test_a_known_failure_is_different_but_no_surprise(repro, versions, code):
    known = (
        f'[[known]]\nversions = {{ python = "{versions}" }}\noutcome = "error"\nmatch = "^KeyError"'
    )
    repro.python_case("{}[0]", more=known)
    done = repro.run()
    assert (done.code, done["base"]["verdict"], done["base"]["as_expected"]) == (
        code,
        "different",
        not code,
    )


def test_the_right_outcome_with_the_wrong_text_is_not_the_bug(repro):
    repro.python_case("import absent", bug='outcome = "error"\nmatch = "^TypeError: .*ctx"')
    assert repro.run()["base"]["verdict"] == "different"


@pytest.mark.parametrize(
    ("steps", "args", "want"),
    [
        (".ES..", [], ("reproduced", "segfault", 3, 1)),
        (".E...", [], ("different", "error", 5, 0)),
        (".....", [], ("correct", "pass", 5, 0)),
        ("SE.S", ["--repeat", "4"], ("reproduced", "segfault", 4, 2)),
    ],
)
def test_repeats(repro, steps, args, want):
    repro.python_case(
        COUNTED, top=f'repeat = 5\nargs = ["{steps}"]\nenv = {{ TALLY = "{repro.folder}/tally" }}'
    )
    result = repro.run(*args)["base"]
    assert (result["verdict"], result["outcome"], result["runs"], result["hits"]) == want


@pytest.mark.parametrize(("memory", "outcome"), [("100MiB", "pass"), ("1000TiB", "error")])
def test_cells_run_together_only_where_memory_allows(repro, memory, outcome):
    script = f"""
        import pathlib, sys, time
        here = pathlib.Path({str(repro.folder)!r})
        (here / f"{{sys.argv[1]}}.up").touch()
        for _ in range({600 if outcome == "pass" else 20}):
            if len(list(here.glob("*.up"))) == 2:
                sys.exit()
            time.sleep(0.05)
        (here / f"{{sys.argv[1]}}.up").unlink()
        sys.exit("alone")
    """
    repro.python_case(
        script, top=f'args = ["a"]\nmemory = "{memory}"', more='[variants.b]\nargs = ["b"]'
    )
    assert [result["outcome"] for result in repro.run("-j", "2").results] == [outcome, outcome]


def test_an_unexpected_cell_shows_a_few_lines_as_plain_text(repro):
    script = r"print('%1 = add\n' * 3000); raise ValueError('[red]\x1b]0;x\x07\x08 ::error::no')"
    repro.python_case(script)
    done = repro("run")
    assert done.code == 1
    assert len(done.stdout.splitlines()) < 20
    for text in (
        "UNEXPECTED case/base: expected the bug",
        "ValueError: [red]",
        f"log: {repro.home}",
    ):
        assert text in done.stdout
    assert not {"\x1b", "\x08"} & set(done.stdout)
    assert "::error::" not in done.stdout


@pytest.mark.parametrize(
    ("args", "env", "code"),
    [
        ([], {}, 0),
        (["--strict"], {}, 3),
        ([], {"CI": "true"}, 3),
        (["--no-strict"], {"CI": "1"}, 0),
        (["far"], {}, 3),
    ],
)
def test_unreachable_sources_are_loud_and_excused_only_if_something_ran(repro, args, env, code):
    repro.python_case(SEGFAULT)
    repro.julia_case("", "1.10.4", name="far", julia='packages = { Enzyme = "0.13.28" }')
    done = repro("run", *args, env=env)
    assert done.code == code
    assert "UNTESTED 1 cell of far (unreachable)" in done.stdout
    assert "set REPRO_JULIA_REGISTRY" in done.stdout


def test_the_python_interface(repro, monkeypatch):
    monkeypatch.setenv("REPRO_HOME", str(repro.home))
    monkeypatch.setenv("REPRO_RUNTIME_SOURCES", "installed")
    case = api.load(repro.python_case(SEGFAULT))
    (result,) = api.run(case, repeat=2)
    assert (result.verdict, result.outcome, result.hits) == (
        api.Verdict.REPRODUCED,
        api.Outcome.SEGFAULT,
        2,
    )
    assert api.run(case, versions={"python": "3.99"})[0].cause == "unavailable"
    pin = result.versions["python"]
    assert api.bisect(case, "python", first=pin, last=pin).timeline[0].probed == (pin,)
    with pytest.raises(api.UsageError, match="deps must be"):
        api.run(case, deps="newest")


def test_shell_completion_offers_case_names(repro):
    repro.python_case("", name="my-bug")
    done = repro(
        env={"_REPRO_COMPLETE": "complete_bash", "COMP_WORDS": "repro run my", "COMP_CWORD": "2"}
    )
    assert done.stdout.split() == ["my-bug"]
