"""What the tool itself costs: a warm run, listing cases, and a flood of output."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import REPRO, ROOT, Figure, timed
from tests.support.command import Repro
from tests.support.server import Server

ROUNDS = 9
WARM = {
    "numpy": ("numpy-matmul-order", "c-order"),
    "Catalyst": ("catalyst-grad-vmap", "forward"),
    "Julia": ("julia-wide-division", "128-bits"),
}
FLOOD = """
import sys
for n in range({blocks}):
    sys.stdout.write("LLVM ERROR: halfway " if n == {blocks} // 2 else ("x" * 99 + {end!r}) * 10_000)
sys.exit(1)
"""


def _warm(workspace: Path) -> Iterator[Figure]:
    """The whole command's time, less the script's own in that same run. A proxy counts attempts to connect."""
    proxy = Server()
    proxied = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy.url)
    for name, (case, variant) in WARM.items():
        command = (*REPRO, "run", ROOT / "cases" / case, "--variant", variant, "--json", "-")
        timed(*command, cwd=workspace)
        runs = [timed(*command, cwd=workspace, env=proxied) for _ in range(ROUNDS)]
        added = [run.seconds - json.loads(run.stdout)["results"][0]["seconds"] for run in runs]
        yield Figure(f"a warm {name} run adds", statistics.median(added), "s", at_most=0.6)
    yield Figure("connections made by warm runs", proxy.connections, "", at_most=0)
    proxy.close()


def _listing(workspace: Path) -> Iterator[Figure]:
    source = ROOT / "cases" / "catalyst-grad-vmap"
    spec, script = (source / "case.toml").read_text(), (source / "repro.py").read_text()
    for count in (1000, 10_000):
        for number in range(count):
            Repro(workspace).case(f"case-{number}", spec, {"repro.py": script})
        runs = [timed(*REPRO, "list", cwd=workspace) for _ in range(3)]
        assert len(runs[0].stdout.splitlines()) == count
        seconds = statistics.median(run.seconds for run in runs)
        yield Figure(f"listing {count:,} cases", seconds, "s", at_most=2 if count == 1000 else None)


def _flood(workspace: Path) -> Iterator[Figure]:
    for name, blocks, end in (("1 GB of lines", 1000, "\n"), ("1 GB in one line", 1000, "."), ("10 GB", 10_000, "\n")):
        bug = 'outcome = "compiler_crash"\nmatch = "half+way"'
        folder = Repro(workspace).python_case(FLOOD.format(blocks=blocks, end=end), name="flood", bug=bug)
        run = timed(*REPRO, "run", folder, cwd=workspace)
        yield Figure(f"{name}, memory", run.megabytes, "MB", at_most=200)
        yield Figure(f"{name}, time", run.seconds, "s")


def measure(workspace: Path) -> Iterator[Figure]:
    yield from _warm(workspace)
    yield from _listing(workspace)
    yield from _flood(workspace)
