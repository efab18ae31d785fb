"""Strangers' text as GitHub Markdown that shows it and does nothing else."""

import re
from collections.abc import Iterable

from orchestrator.report import ci_commands, words

# An underscore inside a word starts no emphasis. The last three choices would start a link, a list
# or a CI runner's command.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=:]")
# GitHub looks for mentions, addresses, issue numbers and emoji after it has read the backslashes.
_FOUND_LATER = re.compile(r"@(?=\S)|(?:#|\b(?i:gh)-)(?=\d)|(?<![\w:]):(?=[\w+-]+:(?![\w:]))")
_ZERO_WIDTH_SPACE = "&#8203;"


def _flat(text: str) -> str:
    return words.without_controls(" ".join(text.split()))


def escape(text: str) -> str:
    """Plain text on one line, which shows as it was written, in a table cell too."""
    text = _MARKUP.sub(r"\\\g<0>", _flat(text))
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)  # it would start a numbered list
    return _FOUND_LATER.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def _backticks(text: str, at_least: int) -> str:
    """More of them than the text has in a row."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest_run + 1)


def inline_code(text: str, *, in_table: bool = False) -> str:
    """A code span on one line that nothing in the text can close. No text gives no span."""
    text = _flat(text)
    if not text:
        return ""
    ticks = _backticks(text, 1)
    if "`" in (text[0], text[-1]):
        text = f" {text} "
    if in_table:
        text = text.replace("|", r"\|")
    return ci_commands.defuse(f"{ticks}{text}{ticks}")


def fenced(text: str, language: str = "text") -> str:
    """A code block that nothing in the text can close. It must begin a line, and not in a list."""
    fence = _backticks(text, 3)
    body = words.safe_to_show(text.replace("\r\n", "\n")).rstrip()
    return f"{fence}{language}\n{body}\n{fence}"


def fitted(pieces: Iterable[str], limit: int, notice: str) -> str:
    """As many pieces as fit in `limit` bytes, and the notice if any were left out."""
    kept = []
    room = limit - len(notice)
    for piece in pieces:
        room -= len(piece.encode())
        if room < 0:
            kept.append(notice)
            break
        kept.append(piece)
    return "".join(kept).lstrip()
