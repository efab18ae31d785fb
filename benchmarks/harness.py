"""What every benchmark uses: a workspace, a timed command, and a figure with its target."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
REPRO = (sys.executable, "-m", "orchestrator")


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
        target = "".join(f"  (target: {words} {bound:g})" for words, bound in bounds if bound is not None)
        return f"{self.name}: {self.value:,.2f} {self.unit}{target}{'' if self.met else '  MISSED'}"


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""
    stdout: str


def copies(case: str, folder: Path, count: int) -> list[Path]:
    """A shipped case, under that many names."""
    return [shutil.copytree(ROOT / "cases" / case, folder / f"{case}-{number}") for number in range(count)]


def timed(*argv: str | Path, cwd: Path, env: dict[str, str] | None = None, ok: tuple[int, ...] = (0,)) -> Timed:
    """Run a command with `cwd/home` as its REPRO_HOME. One that fails is no measurement, and raises."""
    variables = {**os.environ, "REPRO_HOME": str(cwd / "home"), **(env or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(argv, cwd=cwd, env=variables, stdout=out, stderr=err, stdin=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in ok:
            raise RuntimeError(f"{argv} exited {process.returncode}:\n{out.read()[-3000:]}\n{err.read()[-3000:]}")
        return Timed(seconds, usage.ru_maxrss / 1000, out.read())
