"""Comparing outputs as values: numbers as numbers, and the rest as text, white space included.

Two kinds of white space are no text. One is the padding and wrapping in a row of an array. The
other is the padding beside a number, where numbers nearby are written with different widths.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import NamedTuple

from orchestrator.classify.incidental import masked, placeholders_in
from orchestrator.classify.lines import Line, Text, lines_of
from orchestrator.classify.numbers import AS_WRITTEN, DEFAULT, VALUE, Tolerance, is_close
from orchestrator.classify.scanner import strip_ansi

_TOKEN = re.compile(rf"(?P<gap>\s*)(?:(?P<number>{VALUE.pattern})|\w+|\S|\Z)", re.IGNORECASE)
_SHOWN = 160
"""Of a longer line, this many characters around the difference are shown."""


@dataclass(frozen=True)
class Difference:
    """The first place where two outputs differ. A side that has no such line is None."""

    line: int
    """In what was printed, from 1."""
    printed: str | None
    expected: str | None

    def __str__(self) -> str:
        return "printed {}, expected {}".format(*self.sides())

    def between(self, one: str, other: str) -> str:
        """In words, where neither side is known to be right."""
        printed, expected = self.sides()
        return f"{one} printed {expected}, {other} {printed}"

    def sides(self) -> tuple[str, str]:
        """Both as they are shown. If only their spaces differ, those are made visible."""
        printed, expected = self.printed or "", self.expected or ""
        if printed.split() == expected.split():
            printed, expected = printed.replace(" ", "\u00b7"), expected.replace(" ", "\u00b7")
        return shown(printed), shown(expected)


def shown(value: str | None) -> str:
    return f"`{value}`" if value else "nothing"


class _Token(NamedTuple):
    gap: str
    """The white space ahead of it."""
    text: str
    """Empty at the end of the line."""
    is_number: bool
    start: int


class _Comparison(NamedTuple):
    """Of two lines. A place is an offset in each."""

    differs_at: tuple[int, int] | None = None
    padded_at: tuple[int, int] | None = None
    """Where they differ in white space that the width of a number could explain."""
    widths_differ: bool = False


def first_difference(
    printed: Text, expected: Text, tolerance: Tolerance = DEFAULT, ignored: Collection[str] = ()
) -> Difference | None:
    """None if the outputs agree. `ignored` is what `incidental.varying` found in a reference."""
    padding, widths_differ, number = None, False, 0
    for got, want in zip_longest(lines_of(printed), lines_of(expected)):
        number = got.number if got else number + 1
        if got is None or want is None:
            return _difference(number, got and got.text, want and want.text)
        if got.text != want.text:
            texts = masked(got.text, ignored), masked(want.text, ignored)
            found = _compare(*texts, tolerance)
            if found.differs_at:
                return _difference(number, *texts, found.differs_at)
            widths_differ |= found.widths_differ
            if found.padded_at and not padding:
                padding = _difference(number, *texts, found.padded_at)
        elif (padding or widths_differ) and not VALUE.search(got.text):  # the table has ended
            if not widths_differ:
                break
            padding, widths_differ = None, False
    return None if widths_differ else padding


def first_missing(
    output: Text, quoted: str, tolerance: Tolerance = AS_WRITTEN
) -> Difference | None:
    """The first quoted line that the output lacks, with the line that is most like it.

    The lines must come whole and in order, and others may stand between them. Blank lines, and
    colour codes and trailing spaces that the quotation lacks, do not count. If the output has just
    as many lines, the first that differs from the quoted one in its place is given instead.
    """
    missing = _first_missing(output, quoted, tolerance)
    if missing is None:
        return None
    quotes = list(_filled(quoted))
    lines = list(islice(_filled(output), len(quotes) + 1))
    if len(lines) != len(quotes):
        return missing
    for line, quote in zip(lines, quotes, strict=True):
        if found := _first_missing(line.text, quote.text, tolerance):
            return replace(found, line=line.number)
    return missing


def _filled(text: Text) -> Iterator[Line]:
    return (line for line in lines_of(text) if line.text.strip())


def _first_missing(output: Text, quoted: str, tolerance: Tolerance) -> Difference | None:
    lines = lines_of(output)
    last = quoted.rstrip().count("\n") + 1
    for quote in lines_of(quoted):
        want = masked(quote.text.removesuffix("\n"))
        if not want.strip():
            continue
        ignored, likeness, nearest = placeholders_in(want), (False, 0), None
        for line in lines:
            text = line.text if "\x1b" in want else strip_ansi(line.text)
            got = masked(text.removesuffix("\n"), ignored)
            if not got.strip():
                continue
            found = _compare(got if want[-1].isspace() else got.rstrip(), want, tolerance)
            place = found.differs_at or (None if found.widths_differ else found.padded_at)
            if place is None:
                break
            # Of lines that are as like it, take the first, or the last for the last quoted line.
            alike = _shape(got) == _shape(want), place[1]
            if not nearest or alike > likeness or (alike == likeness and quote.number == last):
                likeness, nearest = alike, (Line(line.number, got), place)
        else:
            if nearest is None:
                return _difference(1, None, want)
            return _difference(nearest[0].number, nearest[0].text, want, nearest[1])
    return None


def contains(output: Text, quoted: str, tolerance: Tolerance = AS_WRITTEN) -> bool:
    """Whether the output holds the quoted lines; by default, to the precision of their numbers."""
    return _first_missing(output, quoted, tolerance) is None


def steady_lines(output: Text, ignored: Collection[str] = ()) -> Iterator[str]:
    """The output as it can be quoted: without lines that only give a timing or an address."""
    for line in lines_of(output):
        text = masked(line.text, ignored)
        if text == line.text or VALUE.search(text):
            yield text


def _shape(line: str) -> list[str]:
    return VALUE.sub("0", line).replace("[", "[ ").split()


def _tokens(line: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(line):
        start = found.end("gap")
        yield _Token(found["gap"], line[start : found.end()], bool(found["number"]), start)
        if start == len(line):
            return


def _compare(printed: str, expected: str, tolerance: Tolerance) -> _Comparison:
    padded_at, widths_differ, in_row = None, False, False
    before = _Token("", "", False, 0)
    for got, want in zip(_tokens(printed), _tokens(expected), strict=False):
        place = got.start, want.start
        if got.text != want.text:
            if not (got.is_number and want.is_number and is_close(got.text, want.text, tolerance)):
                return _Comparison(place)
            widths_differ |= _widths(got.text) != _widths(want.text)
        if got.gap != want.gap and not (in_row and _is_layout(before, got, want, expected)):
            if not _may_be_padding(before, got, want):
                return _Comparison(place)
            padded_at = padded_at or place
        if want.text in ("[", "]"):
            in_row = want.text == "["
        before = want
    return _Comparison(None, padded_at, widths_differ)


def _widths(number: str) -> list[int]:
    """Columns are aligned at the decimal point."""
    return [len(part) for part in number.split(".")]


def _is_layout(before: _Token, got: _Token, want: _Token, line: str) -> bool:
    """Whether two gaps in a row of an array differ only as NumPy pads and wraps one."""
    if want.is_number and (before.is_number or before.text == ","):
        return bool(got.gap and want.gap)
    if "\n" in got.gap + want.gap:
        return False
    # A row of one number is never padded, so `[   42]` shows the padding of a format.
    row = line[line.rfind("[", 0, want.start) + 1 :].partition("]")[0]
    at_edge = (before.text == "[" and want.is_number) or (before.is_number and want.text in ",]")
    return at_edge and not VALUE.fullmatch(row.strip())


def _may_be_padding(before: _Token, got: _Token, want: _Token) -> bool:
    if before.text == "," and got.gap and want.gap and want.text:
        return True
    same_lines = got.gap.count("\n") == want.gap.count("\n")
    return same_lines and (before.is_number or want.is_number)


def _difference(
    line: int, printed: str | None, expected: str | None, place: tuple[int, int] = (0, 0)
) -> Difference:
    if printed and expected and printed.removesuffix("\n") == expected.removesuffix("\n"):
        printed, expected = printed.replace("\n", r"\n"), expected.replace("\n", r"\n")
    return Difference(line, _excerpt(printed, place[0]), _excerpt(expected, place[1]))


def _excerpt(line: str | None, place: int) -> str | None:
    if line is None:
        return None
    start = 0 if len(line) <= _SHOWN else max(0, place - _SHOWN // 2)
    text = re.sub(r"\n +", " ", line[start : start + _SHOWN].removesuffix("\n")) or r"\n"
    text = text.replace("\r", r"\r").replace("\t", r"\t").replace("\x1b", r"\e")
    return "..." * (start > 0) + text + "..." * (start + _SHOWN < len(line.removesuffix("\n")))
