"""What every benchmark uses: a workspace, a timed command, and a figure with its target."""

import os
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


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""
    stdout: str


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
