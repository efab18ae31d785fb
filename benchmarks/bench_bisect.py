"""A bisect against `--all`.

It runs on orjson's real bug, and on a package whose many small releases are served on loopback.
"""

import json
import math
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import REPRO, ROOT, Figure, timed
from tests.support.command import Repro
from tests.support.python_index import PythonIndex

SCRIPTS = {"working": "while time.process_time() < 0.3: pass", "waiting": "time.sleep(0.3)"}
"""A script that waits leaves the cores to `--all`'s builds, and so is the harder one to beat."""


def _compare(
    name: str,
    folder: Path,
    question: tuple[str, ...],
    want: list[str],
    env: dict,
    target: float | None = None,
) -> Iterator[Figure]:
    """Each way starts from an empty cache. `want` is the version after each boundary."""

    def bisect(home: str, *flags: str) -> tuple[float, dict]:
        variables = {**env, "REPRO_HOME": str(folder / home)}
        run = timed(*REPRO, "bisect", *question, *flags, "--json", "-", cwd=folder, env=variables)
        return run.seconds, json.loads(run.stdout)

    def logs() -> int:
        """Every cell that is run leaves one."""
        return sum(path.is_file() for path in (folder / "search" / "logs").rglob("*"))

    seconds, answer = bisect("search")
    assert [each["after"] for each in answer["boundaries"]] == want
    before = logs()
    assert before >= sum(probe["runs"] > 0 for probe in answer["probes"])
    bisect("search")
    everything, whole = bisect("all", "--all")
    testable = sum(probe["verdict"] != "untested" for probe in whole["probes"])
    name, budget = (
        f"{name}, {len(whole['probes'])} releases",
        2 * math.ceil(math.log2(testable)) + 2,
    )
    yield Figure(f"{name}, testable", testable, "")
    yield Figure(
        f"{name}, probes for each boundary", len(answer["probes"]) / len(want), "", at_most=budget
    )
    yield Figure(f"{name}, search", seconds, "s")
    yield Figure(f"{name}, scripts run on repeating", logs() - before, "", at_most=0)
    yield Figure(f"{name}, against --all", everything / seconds, "times as fast", at_least=target)


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    """The generated bug lasts from 40% to 55% of the way through the releases.

    The pin is at the middle.
    """
    if scale == 1:  # orjson has no ten times as many releases
        question = (str(ROOT / "cases" / "orjson-instance-dict"), "--over", "orjson")
        yield from _compare("orjson", workspace, question, ["3.7.9", "3.7.11"], {}, target=5)
    index, count = PythonIndex(), 120 * scale
    for number in range(count):
        code = "import ctypes; ctypes.string_at(0)" * (0.4 <= number / count < 0.55)
        index.release("app", f"1.{number}", str(date(2020, 1, 1) + timedelta(days=number)), code)
    for name, line in SCRIPTS.items():
        folder = workspace / name
        folder.mkdir()
        Repro(folder).python_case(
            f"import time\n{line}\nimport app", python=f'packages = ["app==1.{count // 2}"]'
        )
        want = [f"1.{count * 40 // 100}", f"1.{count * 55 // 100}"]
        yield from _compare(name, folder, ("case", "--over", "app"), want, index.env)
    index.close()
