"""Interrupts, bad disks, bad servers and bad scripts, with real processes."""

import contextlib
import json
import shutil
import signal
import sqlite3
from pathlib import Path

import psutil
import pytest

from tests.support.command import wait_until

SEGFAULT = "import ctypes\nctypes.string_at(0)"
each_signal = pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"]
)


@pytest.fixture
def app(repro, index):
    index.release("app", "1.0", "2020-01-01", "import ctypes\ndef crash(): ctypes.string_at(0)")
    return repro.python_case(
        "import app\napp.crash()", python='packages = ["app==1.0"]\nas_of = 2020-02-02'
    )


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def interrupt(repro, number, moment, *args):
    """Signal `repro run` when `moment()` holds, and see that everything under it ends."""
    with repro.start("run", *args) as process:
        wait_until(moment)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        _, stderr = process.communicate()
    assert (process.returncode, "Traceback" in stderr) == (
        130 if number == signal.SIGINT else -9,
        False,
    ), stderr
    wait_until(lambda: not any(map(alive, family)), 20)
    return family


def saved(repro):
    with contextlib.closing(sqlite3.connect(repro.home / "history.sqlite")) as history:
        return [
            json.loads(text)["variant"] for (text,) in history.execute("SELECT json FROM results")
        ]


@each_signal
@pytest.mark.parametrize("phase", ["resolving", "installing"])
def test_a_signal_while_building(repro, index, app, number, phase):
    if phase == "installing":
        repro("lock")
        shutil.rmtree(repro.home)
    index.requests.clear()
    index.faults = {"/simple" if phase == "resolving" else "/files": "stall"}
    assert interrupt(
        repro, number, lambda: any(path.startswith(tuple(index.faults)) for path in index.requests)
    )
    assert not list(repro.home.glob("python-envs/*/.repro-ready.json"))
    index.faults = {}
    assert repro.run()["base"]["verdict"] == "reproduced"


@each_signal
@pytest.mark.julia
def test_a_signal_while_precompiling(repro, world, real_julia, number):
    repro.put_on_path(real_julia("1.10.4"))
    began = repro.folder / "began"
    world.release(
        "Slow", "1.0.0", "2020-01-01", f'isfile("{began}") || (touch("{began}"); sleep(600))'
    )
    repro.julia_case("using Slow", "1.10.4", julia='packages = { Slow = "1.0.0" }')
    assert interrupt(repro, number, began.exists)
    assert repro.run()["base"]["outcome"] == "pass"


@each_signal
def test_a_signal_while_running_loses_no_finished_result(repro, number):
    began = repro.folder / "began"
    # A regex like this is searched in a process of its own.
    bug = 'outcome = "segfault"\nmatch = "Seg.*fault"'
    folder = repro.python_case(SEGFAULT, bug=bug, more='[variants.long]\nscript = "long.py"')
    (folder / "long.py").write_text(
        f"import os, time\nos.fork() or os.setsid()\nopen({str(began)!r}, 'w')\ntime.sleep(600)"
    )
    assert interrupt(
        repro, number, lambda: began.exists() and saved(repro), "-j", "2", "--json", "part.json"
    )
    assert saved(repro) == ["base"]
    if number == signal.SIGINT:
        file = json.loads((repro.folder / "part.json").read_text())
        assert (file["interrupted"], [result["variant"] for result in file["results"]]) == (
            True,
            ["base"],
        )


@each_signal
def test_a_signal_while_saving_loses_no_finished_result(repro, number):
    repro.python_case(SEGFAULT)
    repro.run()
    with contextlib.closing(sqlite3.connect(repro.home / "history.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        interrupt(repro, number, lambda: list(repro.home.glob("history-pending/*.json")))
    assert repro.run().code == 0
    assert saved(repro) == ["base"] * 3


def test_a_locked_or_corrupt_history_costs_no_verdict(repro):
    repro.python_case(SEGFAULT)
    repro.run()
    with contextlib.closing(sqlite3.connect(repro.home / "history.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        done = repro.run()
    assert (done.code, "database is locked" in done.stderr) == (0, True)
    (repro.home / "history.sqlite").write_bytes(b"rubbish" * 1000)
    done = repro.run()
    assert (done.code, "the history is damaged" in done.stderr) == (0, True)
    assert [path.read_bytes()[:7] for path in repro.home.glob("history.sqlite.damaged-*")] == [
        b"rubbish"
    ]
    assert saved(repro) == ["base"] * 2


def in_mounts(repro, *mounts):
    """`repro run` with other mounts than ours, which even root must obey."""
    done = repro.run(mounts=mounts)
    assert "Traceback" not in done.stderr, done.stderr
    return done.code, done.results[0]


def test_a_full_disk_is_named_as_the_cause(repro, index, app):
    index.release("app", "2.0", "2020-01-02", "#" * 2**21)
    repro.python_case("import app", python='packages = ["app==2.0"]')
    code, result = in_mounts(repro, "--size", str(2**20), "--tmpfs", repro.home)
    assert (code, result["cause"]) == (3, "broken")
    assert "No space left" in result["excerpt"]


def test_a_read_only_cache_serves_what_it_has_and_says_why_it_can_do_no_more(repro, app):
    repro.home.mkdir()
    code, result = in_mounts(repro, "--ro-bind", repro.home, repro.home)
    assert (code, "Read-only file system" in result["detail"]) == (3, True)
    repro.run()
    code, result = in_mounts(repro, "--ro-bind", repro.home, repro.home)
    assert (code, result["verdict"]) == (0, "reproduced")


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("python-envs/*/lib/*/site-packages/app.py", Path.unlink),
        (
            "python-envs/*/lib/*/site-packages/app.py",
            lambda path: path.write_text("def crash(): pass"),
        ),
        ("python-envs/*/bin", shutil.rmtree),
        ("**/.repro-ready.json", lambda path: path.write_text("{")),
        ("notes/*/*.json", lambda path: path.write_text('{"executable": 1}')),
    ],
    ids=["deleted file", "edited file", "deleted folder", "broken marker", "broken notes"],
)
def test_a_damaged_cache_is_rebuilt_and_gives_no_wrong_verdict(repro, app, pattern, damage):
    repro.run()
    assert [damage(path) for path in list(repro.home.glob(pattern))]
    assert repro.run()["base"]["verdict"] == "reproduced"


@pytest.mark.parametrize("dated", [True, False], ids=["asked by uv", "asked by us"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(429, "unavailable"), (500, "unavailable"), ("half", "broken"), ("stall", "unreachable")],
)
def test_a_failing_index_is_tried_a_few_times_and_then_named(
    repro, index, app, dated, fault, cause
):
    if not dated:
        repro.python_case("", python='packages = ["app==1.0"]')
    index.faults = {"/": fault}
    done = repro.run(env={"REPRO_HTTP_TIMEOUT": "1", "UV_HTTP_RETRIES": "1"})
    assert (done.code, done["base"]["cause"]) == (3, cause), done
    assert (1 if fault == "stall" else 2) <= len(index.requests) <= 4


@pytest.mark.parametrize("sandbox", [[], ["--sandbox"]], ids=["plain", "sandboxed"])
def test_daemons_and_scripts_that_ignore_signals_are_ended(repro, sandbox):
    script = """
        import os, signal, sys, time
        for number in (signal.SIGTERM, signal.SIGABRT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        if not os.fork():
            os.setsid()
            os.fork() and os._exit(0)
            time.sleep(600)
        time.sleep(float(sys.argv[1]))
    """
    mark = str(repro.folder)
    repro.python_case(
        script,
        top=f'args = ["0.2", "{mark}"]',
        more=f'[variants.deaf]\nargs = ["600", "{mark}"]\ntimeout = 1',
    )
    assert [result["outcome"] for result in repro.run(*sandbox).results] == ["pass", "timeout"]
    assert not [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())
    ]


def test_memory_is_counted_over_the_whole_tree(repro):
    script = "import os, time\nos.fork(), os.fork()\nhoard = b'x' * 60 * 2**20\ntime.sleep(600)"
    repro.python_case(script, top='memory = "150MiB"')
    assert repro.run()["base"]["outcome"] == "out_of_memory"


@pytest.mark.parametrize("end", ["\\n", "."], ids=["lines", "one endless line"])
def test_a_flood_of_output_is_classified_and_stored_small(repro, end):
    script = f"""
        import sys
        for n in range(2000):
            sys.stdout.write("LLVM ERROR: halfway " if n == 1000 else ("x" * 99 + "{end}") * 1000)
        sys.exit(1)
    """
    repro.python_case(script, bug='outcome = "compiler_crash"\nmatch = "half.ay"')
    result = repro.run()["base"]
    log = Path(result["log"]).read_text()
    assert (result["verdict"], "LLVM ERROR: halfway" in log, len(log) < 600_000) == (
        "reproduced",
        True,
        True,
    )


def test_a_slow_regex_gives_no_verdict_and_no_hang(repro):
    repro.python_case("raise SystemExit('a' * 60 + 'b')", bug='outcome = "error"\nmatch = "(a+)+$"')
    done = repro.run()
    assert (done.code, "simplify it" in done["base"]["detail"]) == (3, True)


def test_pruning_spares_what_is_in_use_and_the_history(repro, index, app):
    index.release("app", "2.0", "2020-01-02")
    assert repro.run().code == 0
    began, go = repro.folder / "began", repro.folder / "go"
    script = f"import os, time\nopen({str(began)!r}, 'w')\n"
    script += f"while not os.path.exists({str(go)!r}): time.sleep(0.05)\nimport app"
    repro.python_case(
        script, name="busy", top='expect = "correct"', python='packages = ["app==2.0"]'
    )
    with repro.start("run", "busy") as busy:
        wait_until(began.exists)
        assert "python-envs   2" in repro("cache").stdout
        assert "python-envs" not in repro("cache", "prune", "--older-than", "1d").stdout
        assert (
            "would remove python-envs"
            in repro("cache", "prune", "--max-size", "0", "--dry-run").stdout
        )
        assert len(list(repro.home.glob("python-envs/*"))) == 2
        done = repro("cache", "prune", "--max-size", "0")
        assert (
            done.stdout.count("removed python-envs"),
            done.stdout.count("kept python-envs"),
        ) == (1, 1)
        go.touch()
        busy.communicate()
    assert busy.returncode == 0
    assert "removed python-envs" in repro("cache", "prune", "--older-than", "1ms").stdout
    assert (repro.run("case").code, len(saved(repro))) == (0, 3)
    assert repro("cache", "prune").code == 2
