"""Splitting a post's Markdown into its blocks of code or output, and the text between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.token import Token

from orchestrator.features.intake.prose import last_clause
from orchestrator.languages.dialect import dialects, is_output

# Without the rule for HTML, a fence counts even where no empty line parts it from <details>.
_PARSER = (
    MarkdownIt("zero").enable(["fence", "list", "blockquote"]).disable(["inline", "text_join"])
)
_QUOTED = re.compile(r"\s*(?:>>?(?!>) ?)")
_INDENTED = re.compile(r" {4}|\t")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")
_BACKTICKS = re.compile(r"(?P<before>[^`]*(?:`[^`]+`[^`]+)*)(?P<mark>`{3,})(?P<after>[^`]*)")
_MARGIN = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)]) +)?")
_ATTRIBUTE = re.compile(r"[\w-]+=[\"'{]")


@dataclass(frozen=True)
class Block:
    lines: list[str]
    tag: str | None = None
    """The fence's language tag, or None outside a fence."""
    lead: str = ""
    """For a fence: the words that lead up to it."""


def fences_in(text: str) -> list[Token]:
    tokens = _PARSER.parse(text) if "```" in text or "~~~" in text else ()
    return [token for token in tokens if token.type == "fence"]


def fenced(text: str, tag: str) -> str:
    """A fence that nothing in the text can close."""
    mark = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{mark}{tag}\n{text}\n{mark}"


def is_code(line: str) -> bool:
    """Whether a line starts as a statement or a prompt does, in any language."""
    return any(
        each.statement.match(line) or each.prompt.match(line) for each in dialects().values()
    )


def blocks_of(text: str) -> Iterator[Block]:
    """An indented block counts as a fence, and so does a quotation that follows a program."""
    lines, done = list(_with_fences_apart(list(_unpadded(text.split("\n"))))), 0
    for token in fences_in("\n".join(lines)):
        assert token.map
        start, end = token.map
        *earlier, before = _between(lines[done:start], after_a_fence=done > 0)
        yield from (*earlier, before)
        done = end
        tag = next(iter(token.info.lower().split()), "").strip("{}")
        yield Block(token.content.split("\n"), tag, last_clause("\n".join(before.lines)))
    yield from _between(lines[done:], after_a_fence=done > 0)


def _unpadded(lines: Sequence[str]) -> Iterator[str]:
    """A terminal may pad every line that is copied. An output's own spaces may be the bug, so it
    takes two lines that are no output to show that."""
    for is_padded, run in groupby(lines, key=lambda line: not line or line.endswith(" ")):
        group = list(run)
        if is_padded and sum(_only_code(line) or line.startswith("```") for line in group) > 1:
            group = [line.rstrip(" ") for line in group]
        yield from group


def _with_fences_apart(lines: Sequence[str]) -> Iterator[str]:
    """Give a fence's backticks a line of their own, where they share one with code or words.

    Backticks in the midst of a line count only where the fences would not pair up without them.
    """
    marks = [_BACKTICKS.fullmatch(line) if "```" in line else None for line in lines]
    left, opening = sum(map(bool, marks)), ""
    for line, found in zip(lines, marks, strict=True):
        if not found:
            yield line
            continue
        left -= 1
        before, mark, after = found.groups()
        is_first = bool(_MARGIN.fullmatch(before))
        if not opening and (is_first or (left % 2 and not is_code(before))):
            opening = mark
            tag, code = _tag_and_code(after)
            yield from [before + mark + tag] if is_first else [before, mark + tag]
            yield from [before + code if is_first else code] if code else ()
        elif not opening or len(mark) < len(opening) or after[:1].strip():
            yield line
        elif is_first and not after.strip():
            opening = ""
            yield line
        elif left % 2 == 0:
            opening = ""
            yield from [before + mark, after] if is_first else [before, mark, after]
        else:
            yield line


def _tag_and_code(info: str) -> tuple[str, str]:
    """Part what follows a fence's opening backticks."""
    tag, _, rest = info.strip().partition(" ")
    if any(tag.lower() in each.tags for each in dialects().values()):
        return (tag, rest) if is_code(rest) and not _ATTRIBUTE.match(rest) else (info, "")
    return ("", info.strip()) if is_code(info) or is_output(info) else (info, "")


def _between(lines: Sequence[str], *, after_a_fence: bool) -> Iterator[Block]:
    """The blocks between two fences. The last is the text ahead of the second."""
    text: list[str] = []
    follows_code = False
    for is_quoted, run in groupby(lines, key=lambda line: bool(_QUOTED.match(line))):
        group = [_QUOTED.sub("", line, count=1) if is_quoted else line for line in run]
        if is_quoted and (after_a_fence or follows_code) and not any(map(_only_code, group)):
            yield from _around_indented(text)
            yield Block(group, "", last_clause("\n".join(text)))
            text = []
        else:
            text += group
            follows_code = follows_code or (not is_quoted and any(map(_only_code, group)))
    yield from _around_indented(text)


def _only_code(line: str) -> bool:
    return any(
        each.only_code.match(line) or each.prompt.match(line) for each in dialects().values()
    )


def _around_indented(lines: list[str]) -> Iterator[Block]:
    """Markdown's indented blocks. After code or output with no fence, indentation is their own."""
    done = index = 0
    last = ""
    while index < len(lines) and not _has_no_fence(lines[index]):
        is_a_paragraph = index == 0 or not lines[index - 1].strip()
        if not (is_a_paragraph and _is_indented(lines[index])) or _LIST_ITEM.match(last):
            last, index = lines[index] if lines[index].strip() else last, index + 1
            continue
        end = index
        while end < len(lines) and (_is_indented(lines[end]) or not lines[end].strip()):
            end += 1
        if end < len(lines) and _has_no_fence(lines[end]):
            break
        yield Block(lines[done:index])
        body = dedent("\n".join(lines[index:end])).rstrip("\n").split("\n")
        yield Block(body, "", last_clause("\n".join(lines[done:index])))
        done = index = end
    yield Block(lines[done:])


def _is_indented(line: str) -> bool:
    return bool(_INDENTED.match(line) and line.strip())


def _has_no_fence(line: str) -> bool:
    return not _is_indented(line) and (is_code(line) or is_output(line))
