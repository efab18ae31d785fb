"""A bisect against `--all`, on a package whose many small releases are served on loopback."""

import json
import math
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import REPRO, Figure, timed
from tests.support.command import Repro
from tests.support.python_index import PythonIndex


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    """The bug lasts from 40% to 55% of the way through the releases, and the pin is at the middle."""
    index, tally, count = PythonIndex(), workspace / "tally", 120 * scale
    for number in range(count):
        code = "import ctypes; ctypes.string_at(0)" * (0.4 <= number / count < 0.55)
        index.release("app", f"1.{number}", str(date(2020, 1, 1) + timedelta(days=number)), code)
    # A third of a second stands for a small script's own work.
    script = f"import time\nopen({str(tally)!r}, 'a').write('.')\ntime.sleep(0.3)\nimport app"
    Repro(workspace).python_case(script, python=f'packages = ["app==1.{count // 2}"]')

    def bisect(home: str, *flags: str) -> tuple[float, dict]:
        env = {**index.env, "REPRO_HOME": str(workspace / home)}
        run = timed(*REPRO, "bisect", "case", "--over", "app", *flags, "--json", "-", cwd=workspace, env=env)
        return run.seconds, json.loads(run.stdout)

    seconds, answer = bisect("search")
    assert [each["after"] for each in answer["boundaries"]] == [f"1.{count * 40 // 100}", f"1.{count * 55 // 100}"]
    budget = 2 * math.ceil(math.log2(count)) + 2
    yield Figure(f"{count} releases, probes for each boundary", len(answer["probes"]) / 2, "", at_most=budget)
    yield Figure(f"{count} releases, search", seconds, "s")
    before = len(tally.read_text())
    bisect("search")
    yield Figure(f"{count} releases, scripts run on repeating", len(tally.read_text()) - before, "", at_most=0)
    everything, _ = bisect("all", "--all")
    yield Figure(f"{count} releases, against --all", everything / seconds, "times as fast", at_least=5)
    index.close()
