"""A Python lock is a requirements file with hashes."""

import re
from pathlib import Path
from typing import Any

from orchestrator.languages.locks import Lock
from orchestrator.languages.side import Side
from orchestrator.support.files import read_text
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import is_release


class Requirements:
    patterns: tuple[str, ...] = ("python-*.lock",)
    portable = False

    def read(self, path: Path) -> str:
        return read_text(path)

    def minor_without_header(self, path: Path, text: str) -> str:
        raise ValueError("its first line does not record its inputs")

    def inputs(self, side: Side) -> dict[str, Any]:
        return {}

    def destination(self, side: Side, minor: str, present: Lock | None, *, shared: bool) -> Path:
        assert side.folder is not None
        return side.folder / f"python-{minor}.lock"

    def disagreement(self, side: Side, lock: Lock) -> str | None:
        entries = re.findall(r"^([\w.-]+)==(\S+)", lock.text, re.MULTILINE)
        locked = {name_key(name): version for name, version in entries}
        for pin in side.own:
            always_needed = pin.exact and not pin.marker
            if always_needed and not is_release(pin.version, locked.get(pin.key, "")):
                return f"it lacks {pin}"
        return None
