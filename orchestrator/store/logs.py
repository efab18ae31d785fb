"""The stored logs."""

import re
import uuid
from datetime import datetime, timezone
from pathlib import Path

FOLDER = "logs"
_EXCERPT = 1500


def save_log(home: Path, label: str, text: str) -> str | None:
    """The log's path.

    None if it cannot be written, since a verdict is worth more than its log.
    """
    now = datetime.now(timezone.utc)
    name = re.sub(r"[^A-Za-z0-9.]+", "-", label)[:80].strip("-.")
    path = home / FOLDER / f"{now:%Y-%m-%d}" / f"{name}-{uuid.uuid4().hex[:8]}.log"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError:
        return None
    return str(path)


def head_and_tail(text: str) -> str:
    if len(text) <= 2 * _EXCERPT:
        return text
    return f"{text[:_EXCERPT]}\n[...]\n{text[-_EXCERPT:]}"
