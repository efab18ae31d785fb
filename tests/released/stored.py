"""The files that the release wrote, and the packages that its cases pin."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from tests.support.command import PYTHON

FIXTURES = Path(__file__).parent / "fixtures"
LOCKED_PYTHON = "3.11"
THE_BUG = "import dep\nraise KeyError('the bug')"


def read(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


def losses(released, current, where=""):
    """Each stored value that did not come back. A table may have gained keys."""
    if isinstance(released, dict) and isinstance(current, dict):
        found = [f"{where}.{key} is gone" for key in released if key not in current]
        for key in sorted(released.keys() & current.keys()):
            found += losses(released[key], current[key], f"{where}.{key}")
        return found
    if isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        pairs = enumerate(zip(released, current, strict=True))
        return [loss for place, pair in pairs for loss in losses(*pair, f"{where}[{place}]")]
    if released == current and isinstance(released, bool) == isinstance(current, bool):
        return []
    return [f"{where} was {released!r}, and is {current!r}"]


def copy_cases(folder):
    """The copies ask for the Python that runs the tests, since no other is sure to be there."""
    for name in ("cases", "julia_envs"):
        shutil.copytree(FIXTURES / name, folder / name)
    for file in (*folder.glob("cases/*/case.toml"), *folder.glob("cases/*/python-*.lock")):
        file.write_text(file.read_text().replace(f'"{LOCKED_PYTHON}"', f'"{PYTHON}"'))
        file.rename(file.with_name(file.name.replace(LOCKED_PYTHON, PYTHON)))


def restore_history(home):
    """Returns the stored results, oldest first."""
    home.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(home / "history.sqlite")) as history:
        history.executescript((FIXTURES / "history.sql").read_text(encoding="utf-8"))
        rows = history.execute("SELECT json FROM results ORDER BY id").fetchall()
    return [json.loads(text) for (text,) in rows]


def publish_python_packages(index):
    """The lock holds the hashes of these wheels, so their contents must not change."""
    index.release("dep", "1.0", "2020-01-01")
    index.release("app", "1.0", "2020-01-10", "import dep", ["dep"])
    index.release("app", "1.1", "2020-02-10", "", ["dep>=99"])
    index.release("app", "1.2", "2020-03-10", "import os\nos.abort()", ["dep"])
    index.release("app", "1.3", "2020-04-10", THE_BUG, ["dep"])
    index.release("dep", "2.0", "2020-05-01")
    index.release("app", "1.4", "2020-05-10", "import dep", ["dep"])


def publish_julia_packages(world):
    """The locks hold the hashes of these trees, so their contents must not change."""
    world.release("Dep", "1.0.0", "2020-01-01")
    world.release("Extra", "0.1.0", "2020-01-02")
    world.release("App", "1.0.0", "2020-02-01", "import Dep", {"Dep": "1"})
