"""How many runs `repro reduce` spends on irrelevant functions around a real crash.

And what a warm process saves on Catalyst's script.
"""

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


def _warm_against_new(workspace: Path) -> Iterator[Figure]:
    case = ROOT / "cases" / "catalyst-grad-vmap"
    timed(*REPRO, "run", case, "--variant", "base", cwd=workspace)  # builds the environment
    seconds, scripts = [], set()
    for label, options in (("in new processes", ["--no-warm"]), ("with a warm process", [])):
        arguments = ("-j", "1", "--out", "catalyst.py", "--json", "-", *options)
        done = timed(*REPRO, "reduce", case, *arguments, cwd=workspace)
        summary = json.loads(done.stdout)
        seconds.append(done.seconds)
        scripts.add(summary["script"])
        yield Figure(f"Catalyst, {label}, {summary['runs']} runs", done.seconds, "s")
    if len(scripts) > 1:
        raise RuntimeError(f"the warm process changed the result: {scripts}")
    yield Figure(
        "Catalyst, warm against new", seconds[0] / seconds[1], "times as fast", at_least=1.5
    )


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    yield from _warm_against_new(workspace)
    count = 60 * scale
    for (name, (script, filler)), called in product(CASES.items(), (False, True)):
        case = workspace / f"{name}-{count}-{called}"
        shutil.copytree(ROOT / "cases" / name, case)
        (case / script).write_text(
            padded((case / script).read_text(), filler, count, called=called)
        )
        # Two at once on any machine: runs that are started ahead and not needed count too.
        # Whether a warm process adds its own runs depends on the machine's speed.
        options = ("-j", "2", "--no-warm", "--json", "-")
        summary = json.loads(timed(*REPRO, "reduce", case, *options, cwd=workspace).stdout)
        if "filler" in summary["script"] or not summary["complete"]:
            raise RuntimeError(f"{name} was not reduced:\n{summary['script']}")
        label = f"{name}, {count} functions, {'each called' if called else 'never called'}"
        yield Figure(label, summary["runs"], "runs", at_most=60)
