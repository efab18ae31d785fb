"""How many runs `repro reduce` spends on irrelevant functions around a real crash."""

import json
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.harness import REPRO, ROOT, Figure, timed

CASES = {
    "orjson-instance-dict": (
        "repro.py",
        "def filler{n}(x):\n    y = x * {n}\n    return y + 1\n\n",
    ),
    "julia-wide-division": (
        "repro.jl",
        "function filler{n}(x)\n    y = x * {n}\n    return y + 1\nend\n\n",
    ),
}


def padded(source: str, filler: str, count: int, *, called: bool) -> str:
    """The functions are spread evenly among the script's top-level statements."""
    lines = source.splitlines(keepends=True)
    places = [index for index, line in enumerate(lines) if line[0].isalpha() or line[0] == "@"]
    for n in range(count):
        place = places[n % len(places)]
        lines[place] = filler.format(n=n) + f"filler{n}(2)\n" * called + lines[place]
    return "".join(lines)


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    count = 60 * scale
    for (name, (script, filler)), called in product(CASES.items(), (False, True)):
        case = workspace / f"{name}-{count}-{called}"
        shutil.copytree(ROOT / "cases" / name, case)
        (case / script).write_text(
            padded((case / script).read_text(), filler, count, called=called)
        )
        # Two at once on any machine: runs that are started ahead and not needed count too.
        summary = json.loads(
            timed(*REPRO, "reduce", case, "-j", "2", "--json", "-", cwd=workspace).stdout
        )
        if "filler" in summary["script"] or not summary["complete"]:
            raise RuntimeError(f"{name} was not reduced:\n{summary['script']}")
        label = f"{name}, {count} functions, {'each called' if called else 'never called'}"
        yield Figure(label, summary["runs"], "runs", at_most=60)
