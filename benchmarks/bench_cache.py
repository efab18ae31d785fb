"""What a further Catalyst environment costs, and how far many triages take the cache."""

import json
import os
import resource
import shutil
import subprocess
import threading
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from uv import find_uv_bin

from benchmarks.harness import REPRO, ROOT, Figure, on_disk, timed
from tests.support.command import PYTHON
from tests.support.python_index import PythonIndex

BOUND = 40 * 2**20
PACKAGE = 3 * 2**20
REPORT = """# app{number}.f raises

```python
import app{number}
app{number}.f()
```

```
Traceback (most recent call last):
  File "bug.py", line 2, in <module>
ValueError: bad value {number}
```

Python {python}, app{number}==1.1
"""


def _times(folder: Path, *commands: tuple[str | Path, ...]) -> tuple[float, float]:
    """The seconds that some commands take, on the clock and on the processor."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = sum(timed(*argv, cwd=folder).seconds for argv in commands)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _further_environment(folder: Path) -> Iterator[Figure]:
    """It has one small package more than the first. Both contenders have every wheel at hand."""
    home, uv = folder / "home", find_uv_bin()
    case = shutil.copytree(ROOT / "cases" / "catalyst-grad-vmap", folder / "case")
    shell = (*REPRO, "shell", case)
    timed(*shell, "--", "true", cwd=folder)
    first, size = set(home.glob("python-envs/*")), on_disk(home)
    ours, our_cpu = _times(folder, (*shell, "--with", "iniconfig=2.1.0", "--", "true"))
    yield Figure("Catalyst, the first environment", size / 1e6, "MB")
    yield Figure("Catalyst, a further environment", (on_disk(home) - size) / 1e6, "MB")
    (further,) = set(home.glob("python-envs/*")) - first
    options = (f"--cache-dir={home}/downloads/wheels", "--no-config")
    create = (uv, "venv", *options, f"--python={(further / 'bin/python').resolve()}", "plain")
    install = (uv, "pip", "install", *options, "--python=plain", "--no-deps", "--compile-bytecode")
    theirs, their_cpu = _times(folder, create, (*install, "-r", further / "lock.txt"))
    for what, own, plain in (("time", ours, theirs), ("processor time", our_cpu, their_cpu)):
        yield Figure(f"a further environment, {what}", own, "s")
        yield Figure(f"uv alone, {what}", plain, "s")
        yield Figure(f"a further environment, {what} against uv", own / plain, "times", at_most=1.5)


def _triages(folder: Path, count: int) -> Iterator[Figure]:
    """Each report is of a package of its own, with three releases, and one shared dependency."""
    index, home, first = PythonIndex(), folder / "home", date(2020, 1, 1)
    index.release("common", "1.0", str(first), f"# {'c' * PACKAGE}")
    env = {**os.environ, **index.env, "REPRO_HOME": str(home), "REPRO_MAX_CACHE": str(BOUND)}
    env["REPRO_RUNTIME_SOURCES"] = "installed"  # a download of bubblewrap would dwarf the packages
    sizes, finished, one_environment = [0], threading.Event(), 0

    def watch() -> None:
        while not finished.wait(0.25):
            sizes.append(on_disk(home))

    threading.Thread(target=watch, daemon=True).start()
    try:
        for number in range(count):
            for minor in range(3):
                body = f"raise ValueError('bad value {number}')" if minor == 1 else "pass"
                code = f"import common\ndef f(): {body}\n# {'a' * PACKAGE}"
                day = str(first + timedelta(days=10 * minor + 1))
                index.release(f"app{number}", f"1.{minor}", day, code, ["common"])
            report = folder / f"report-{number}.md"
            report.write_text(REPORT.format(number=number, python=PYTHON))
            argv = [*REPRO, "triage", report, "--until", "bisect", "--json", "-"]
            done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
            assert json.loads(done.stdout)["status"] == "reproduced", done
            sizes.append(on_disk(home))
            one_environment = one_environment or on_disk(next(home.glob("python-envs/*")))
            for path in [path for path in index.pages if path.startswith(f"/files/app{number}-")]:
                del index.pages[path]
    finally:
        finished.set()
        index.close()
    history = sum(map(on_disk, home.glob("history*")))
    excess = (max(sizes) - history - BOUND) / one_environment
    yield Figure(f"{count} triages, the bound", BOUND / 1e6, "MB")
    yield Figure(f"{count} triages, one environment", one_environment / 1e6, "MB")
    yield Figure(f"{count} triages, the most on disk, with the history", max(sizes) / 1e6, "MB")
    yield Figure(f"{count} triages, past the bound", max(excess, 0), "environments", at_most=1)


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    for name in ("triages", "catalyst"):
        (workspace / name).mkdir()
    yield from _triages(workspace / "triages", 50 * scale)
    if scale == 1:
        yield from _further_environment(workspace / "catalyst")
