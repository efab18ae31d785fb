"""Small text helpers that every part shares."""

import re


def clip(text: str, width: int) -> str:
    """The cut is marked, so that the start of a version or a date is not taken for all of it."""
    return text if len(text) <= width else f"{text[:width]}..."


def plain_search(pattern: str, text: str, start: int) -> int | None:
    found = re.compile(pattern, re.MULTILINE).search(text, start)
    return found.start() if found else None


def redact(text: str) -> str:
    """Drop the credentials from any URL, because messages end up in results files."""
    return re.sub(r"(?<=://)(?!git@)[^/\s@]+@", "", text)
