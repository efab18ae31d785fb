"""Where a command's output goes."""

import os
import sys
from pathlib import Path

from orchestrator.support.errors import UsageError
from orchestrator.support.files import write_whole

STDOUT = "-"


def _check_path(path: Path) -> None:
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    below_a_file = existing != path and not existing.is_dir()
    if below_a_file or not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write {path}: {existing} is not a folder that can be written to")


def check_writable(*targets: str | Path | None) -> None:
    """Refuse a bad path now, and not after an hour of runs."""
    if targets.count(STDOUT) > 1:
        raise UsageError("only one output can go to stdout")
    for target in targets:
        if target is not None and target != STDOUT:
            _check_path(Path(target))


def emit(target: str | Path | None, text: str, errors: str = "backslashreplace") -> None:
    if not text.endswith("\n"):
        text += "\n"
    if target == STDOUT:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors=errors))
        sys.stdout.buffer.flush()
    elif target is not None:
        try:
            write_whole(Path(target), text, errors)
        except OSError as error:
            raise UsageError(f"cannot write {target}: {error.strerror}") from None
