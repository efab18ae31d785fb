"""A case's script, and a variant's edits to it."""

from collections.abc import Mapping
from pathlib import Path

from orchestrator.support.files import read_text


def read_script(path: Path) -> str:
    return read_text(path, errors="surrogateescape")


def apply_edits(source: str, edits: Mapping[str, str]) -> str:
    """Make all the edits at once, so that none sees another's text."""
    pieces, done = [], 0
    for start, old in sorted((source.index(old), old) for old in edits):
        if start < done:
            raise ValueError(f"{old!r} overlaps another key")
        pieces += [source[done:start], edits[old]]
        done = start + len(old)
    return "".join([*pieces, source[done:]])
