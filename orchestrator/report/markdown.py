"""Strangers' text as Markdown that shows it and does nothing else."""

import re

from orchestrator.report import words

# An underscore inside a word starts no emphasis; the last two choices would start a link, or a
# list.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")


def escape(text: str) -> str:
    """Strangers' text as one line that shows as it was written, in a table cell too."""
    text = _MARKUP.sub(r"\\\g<0>", words.one_line(text))
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)  # it would start a numbered list
    # GitHub looks for mentions and issue numbers after it has read the backslashes; a zero-width
    # space stops it.
    return re.sub(r"@(?=\w)|#(?=\d)", r"\g<0>&#8203;", text)


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{words.printable(text).rstrip()}\n{fence}"
