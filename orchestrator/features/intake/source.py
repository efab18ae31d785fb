"""Getting a report from a file, from stdin or from GitHub."""

import sys
from contextlib import nullcontext
from pathlib import Path

from orchestrator.features.intake.thread import LIMIT, Thread, check_size, from_text
from orchestrator.support.errors import UsageError
from orchestrator.support.files import encoding_of
from orchestrator.support.task import Task


def read_report(source: str, task: Task) -> Thread:
    if source.startswith(("http://", "https://")):
        from orchestrator.features.intake.github import (
            fetch,  # slow to import, and a file needs none of it
        )

        return fetch(source, task)
    if source == "-" and sys.stdin.isatty():
        task.say("paste the report, and end it with Ctrl-D")
    where = "the input" if source == "-" else source
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as stream:
            data = stream.read(LIMIT + 1)
    except OSError as error:
        raise UsageError(f"{source} cannot be read: {error.strerror}") from None
    check_size(len(data), where)
    try:
        # Strictly: a guess at another encoding could change the program's names and strings.
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{where} is not UTF-8 text, at line {line}; save it as UTF-8") from None
    if "\0" in text:
        raise UsageError(
            f"{where} holds NUL bytes, so it is not text; save the report as UTF-8 text"
        )
    return from_text(text)
