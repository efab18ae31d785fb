"""The runtimes that are already on this machine: on PATH, or installed by juliaup, pyenv or uv."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from orchestrator.envs.cache import Cache
from orchestrator.envs.model import Runtime
from orchestrator.envs.runtimes.probe import probe
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from orchestrator.versions.releases import parse_version

NAME = "installed"

_COMMAND = {Language.PYTHON: r"python3(\.\d+)?", Language.JULIA: r"julia(-?\d[\d.]*)?"}


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _on_path(language: Language) -> Iterator[Path]:
    for folder in map(Path, filter(None, os.environ.get("PATH", "").split(os.pathsep))):
        # pyenv's shims exist for versions that they will not start, and pick by the working folder.
        if folder.name != "shims":
            yield from sorted(
                each
                for each in folder.glob(f"{language}*")
                if re.fullmatch(_COMMAND[language], each.name)
            )


def _juliaup() -> Iterator[Path]:
    root = _folder("JULIAUP_DEPOT_PATH", "~/.julia") / "juliaup"
    try:
        for entry in json.loads((root / "juliaup.json").read_bytes())["InstalledVersions"].values():
            yield root / (entry.get("BinaryPath") or f"{entry['Path']}/bin/julia")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return


def _is_launcher(path: Path) -> bool:
    """juliaup's `julia` picks a channel, and may download one."""
    return path.name in ("julialauncher", "juliaup") or (
        path.name == "julia" and path.with_name("juliaup").exists()
    )


def _candidates(language: Language) -> Iterator[Path]:
    yield from _on_path(language)
    if language is Language.JULIA:
        yield from _juliaup()
    else:
        yield Path(sys.executable)
        yield from sorted((_folder("PYENV_ROOT", "~/.pyenv") / "versions").glob("3.*/bin/python3"))
        yield from sorted(
            _folder("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python").glob(
                "cpython-3.*/bin/python3"
            )
        )


def _may_be(path: Path, series: tuple[int, ...]) -> bool:
    """A file named python3.9 need not be started to know that it is no 3.11."""
    named = re.fullmatch(r"python(3)\.(\d+)", path.name)
    return not named or tuple(map(int, named.groups()))[: len(series)] == series


def runtimes(
    language: Language, cache: Cache, task: Task, series: tuple[int, ...] = ()
) -> list[Runtime]:
    """Those that start, and may be of `series`."""
    found = []
    for path in dict.fromkeys(Path(os.path.realpath(each)) for each in _candidates(language)):
        if not os.access(path, os.X_OK) or _is_launcher(path) or not _may_be(path, series):
            continue
        try:
            facts = probe(language, path, cache, task)
        except EnvError:
            continue
        if parse_version(facts["version"]):
            found.append(Runtime(language, source=NAME, **facts))
    return found
