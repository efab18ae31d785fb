"""How a sweep's time, memory and cache grow with its issues, and what a second sweep costs."""

import json
import os
import sqlite3
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import psutil

from benchmarks.harness import REPRO, Figure, on_disk
from tests.support import shelf_issues as issues
from tests.support.python_index import PythonIndex
from tests.support.tracker import REPOSITORY, Tracker

BOUND = 100 * 2**20
BALLAST = 2 * 2**20
ISSUES_A_PACKAGE = 20
KINDS = (
    (issues.FIXED, "fixed"),
    (issues.STILL_THERE, "still_there"),
    (issues.NO_PROGRAM, "untested"),
    (issues.GONE, "gone"),
    (issues.NOT_REPRODUCED, "not_reproduced"),
    (issues.NO_PROGRAM, "untested"),
    (issues.STILL_THERE, "still_there"),
    (issues.NO_PROGRAM, "untested"),
    (issues.CHANGED, "changed"),
    (issues.NO_PROGRAM, "untested"),
)
"""Each report, and the state that it must get."""


@dataclass(frozen=True)
class Swept:
    seconds: float
    cpu_seconds: float
    memory: int
    cache: int
    results: int
    """In the history, afterwards."""
    states: dict[str, str]


def _usage_of(tool: psutil.Process) -> tuple[int, float]:
    """The memory of the tool's own processes, where a shared page counts once, and not of uv's or
    the scripts'. Also the processor time so far, with all that those processes have waited for."""
    memory, seconds = 0, 0.0
    for process in (tool, *tool.children(recursive=True)):
        with suppress(psutil.Error):
            if process is tool or "multiprocessing" in " ".join(process.cmdline()):
                memory += process.memory_full_info().pss
                seconds += sum(process.cpu_times()[:4])
    return memory, seconds


def _sweep(folder: Path, env: dict[str, str]) -> Swept:
    home, memory, cache = folder / "home", 0, 0
    argv = [
        *REPRO,
        "sweep",
        REPOSITORY,
        "--json",
        "s.json",
        "--html",
        "s.html",
        "--markdown",
        "s.md",
    ]
    start, cpu_seconds = time.perf_counter(), 0.0
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(argv, cwd=folder, env=env, stdout=log, stderr=log)
        tool, next_look = psutil.Process(process.pid), 0.0
        while process.poll() is None:
            with suppress(psutil.Error):
                used, busy = _usage_of(tool)
                memory, cpu_seconds = max(memory, used), max(cpu_seconds, busy)
            if time.perf_counter() > next_look:
                cache = max(cache, on_disk(home) - sum(map(on_disk, home.glob("history*"))))
                next_look = time.perf_counter() + 5
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise RuntimeError((folder / "log").read_text()[-3000:])
    with closing(sqlite3.connect(home / "history.sqlite")) as history:
        (results,) = history.execute("select count(*) from results").fetchone()
    found = json.loads((folder / "s.json").read_text(encoding="utf-8"))["issues"]
    states = {each["id"]: each["state"] for each in found}
    return Swept(seconds, cpu_seconds, memory, cache, results, states)


def _twice(folder: Path, count: int) -> tuple[Swept, Swept, int]:
    """Also returns how many states are wrong. Each package has its own time, and five releases."""
    index, tracker, due = PythonIndex(), Tracker(), {}
    for number in range(count):
        name, day = f"shelf{number // ISSUES_A_PACKAGE}", date(2024, 2, 10)
        if number % ISSUES_A_PACKAGE == 0:
            code = issues.code_with(f"# {'b' * BALLAST}")
            for month, version in enumerate(issues.VERSIONS, start=1):
                index.release(name, version, f"2024-{month:02}-01", code)
        text, due[str(number + 1)] = KINDS[number % len(KINDS)]
        heading, _, body = text.partition("\n")
        for call in ("import shelf", "shelf.", "shelf=="):
            body = body.replace(call, call.replace("shelf", name))
        tracker.open(number + 1, heading[2:], body, str(day + timedelta(days=number // 100)))
        if number % 2:
            tracker.comment(number + 1, "I have seen this too.", "2024-02-25")
    env = {**os.environ, **index.env, **tracker.env, "REPRO_RUNTIME_SOURCES": "installed"}
    env |= {"REPRO_HOME": str(folder / "home"), "REPRO_MAX_CACHE": str(BOUND)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    folder.mkdir()
    with closing(index), closing(tracker):
        first, second = _sweep(folder, env), _sweep(folder, env)
    wrong = Counter(
        swept.states[id_] != state for swept in (first, second) for id_, state in due.items()
    )
    return first, second, wrong[True]


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    """At ten times the size, the usual size is swept too, to compare with."""
    each_issue = []
    for count in dict.fromkeys((100, 100 * scale)):
        first, second, wrong = _twice(workspace / str(count), count)
        name = f"{count} issues"
        yield Figure(f"{name}, wrong states", wrong, "issues", at_most=0)
        yield Figure(f"{name}, time", first.seconds, "s")
        yield Figure(f"{name}, processor time", first.cpu_seconds, "s")
        yield Figure(f"{name}, memory", first.memory / 1e6, "MB", at_most=500)
        yield Figure(
            f"{name}, the cache against its bound", first.cache / BOUND, "times", at_most=1
        )
        yield Figure(f"{name}, again", second.seconds, "s")
        yield Figure(f"{name}, again, share", second.seconds / first.seconds, "times", at_most=0.05)
        yield Figure(f"{name}, again, runs", second.results - first.results, "runs", at_most=0)
        each_issue.append((first.seconds / count, first.cpu_seconds / count))
    if scale > 1:
        for what, few, many in zip(("time", "processor time"), *each_issue, strict=True):
            yield Figure(f"{what} for each issue, against 100", many / few, "times", at_most=1.2)
