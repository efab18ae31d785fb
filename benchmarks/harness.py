"""What every benchmark uses: a workspace, a timed command, and a figure with its target."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
REPRO = (sys.executable, "-m", "orchestrator")
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
"""A process's peak size starts at its parent's, so the parent has to be small."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return not too_high and not (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        target = "".join(
            f"  (target: {words} {bound:g})" for words, bound in bounds if bound is not None
        )
        return f"{self.name}: {self.value:,.2f} {self.unit}{target}{'' if self.met else '  MISSED'}"


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""
    stdout: str


def on_disk(folder: Path) -> int:
    """As du counts it: a shared file once. Files may vanish meanwhile."""
    done = subprocess.run(["du", "-sB1", folder], capture_output=True, text=True)
    return int(done.stdout.split()[0]) if done.stdout else 0


def copies(case: str, folder: Path, count: int) -> list[Path]:
    """A shipped case, under that many names."""
    return [
        shutil.copytree(ROOT / "cases" / case, folder / f"{case}-{number}")
        for number in range(count)
    ]


def timed(*argv: str | Path, cwd: Path, env: dict[str, str] | None = None) -> Timed:
    """Run a command with `cwd/home` as its REPRO_HOME.

    One that fails is no measurement, and raises.
    """
    variables = {**os.environ, "REPRO_HOME": str(cwd / "home"), **(env or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    meter = (sys.executable, "-S", "-c", _METER, *argv)
    done = subprocess.run(
        meter, cwd=cwd, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(
            f"{argv} exited {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        )
    seconds, kibibytes = map(float, done.stderr.split()[-2:])
    return Timed(seconds, kibibytes * 1024 / 1e6, done.stdout)
