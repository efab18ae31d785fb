"""Shrinking a script by its syntax.

It loses definitions, statements, the blocks around them, and then lines.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from tree_sitter import Node

from orchestrator.algorithms.shrink import Cuts, Reducer, grouped
from orchestrator.languages import definition_of
from orchestrator.support.vocabulary import Language
from orchestrator.syntax.liveness import Gone, Liveness
from orchestrator.syntax.outline import IMPORTS, SELECTIVE_IMPORTS, Statement, global_names, outline
from orchestrator.syntax.parsing import COMMENTS, decode, encode, flaws, node_kinds, parse, walk

Span = tuple[int, int]
Edit = tuple[Span, ...]
"""Bytes that are deleted together."""

_SEPARATOR = re.compile(rb"[ \t]*(?:;[ \t]*)?")
_LINE_END = re.compile(rb"(?:#(?!=)[^\n]*)?(?:\n(?:[ \t]*\n)*|\Z)")
_LINE = re.compile(rb"[^\n]*\S[^\n]*\n?")
_WRAPPERS = node_kinds(lambda kinds: kinds.unwrappable)
_RETRY_SINGLY = 12


def shrink(source: str, language: Language, reducer: Reducer[str]) -> Iterator[str]:
    """Yields ever smaller scripts that still show the failure, until no cut does."""
    allowed = flaws(source, language)
    first = True
    while True:
        before = source
        for way in _WAYS:
            script = _Script(source, language, allowed, first=first)
            source = yield from reducer.cut(way(script), source)
        if source == before and not first:
            return
        first = False


class _Script:
    def __init__(self, source: str, language: Language, allowed_flaws: int, *, first: bool) -> None:
        self._source = source
        self._data = encode(source)
        self._language = language
        self._allowed = allowed_flaws
        self._first = first
        self._statements = outline(source, language)
        self._undefined = _undefined_names(self._statements)
        self._bodies: dict[int, list[Statement]] = defaultdict(list)
        for statement in self._statements:
            self._bodies[statement.block].append(statement)
        self._grammar = definition_of(language).grammar
        self._docstrings = dict(self._find_docstrings())

    def _find_docstrings(self) -> Iterator[tuple[Statement, Node]]:
        """Those that stand ahead. One that is left behind would describe the next statement."""
        for body in self._bodies.values():
            for above, below in pairwise(body):
                if above.node.type == self._grammar.leading_docstring and below.definition:
                    yield below, above.node

    def _line_start(self, position: int) -> int:
        return self._data.rfind(b"\n", 0, position) + 1

    def _column(self, position: int) -> int:
        return position - self._line_start(position)

    def _span(self, start: int, end: int) -> Span:
        """Some text with its separator, and with its whole lines if it is alone on them."""
        if separator := _SEPARATOR.match(self._data, end):
            end = max(end, separator.end())
        line_end = _LINE_END.match(self._data, end)
        if not line_end:
            return start, end
        line_start = self._line_start(start)
        ahead = self._data[line_start:start].rstrip()
        if ahead:
            return line_start + len(ahead), end
        return line_start, line_end.end()

    def _spliced(self, spans: Iterable[Span], fills: Mapping[int, bytes]) -> str:
        """The script without these spans. `fills` has what replaces a span, by its start."""
        pieces = []
        done = 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces.append(self._data[done:start])
                pieces.append(fills.get(start, b""))
            done = max(done, end)
        pieces.append(self._data[done:])
        data = b"".join(pieces)
        return decode(data.rstrip(b"\n") + b"\n")

    def _edited(self, spans: Iterable[Span], fills: Mapping[int, bytes]) -> str | None:
        """The spliced script, if it is worth a run."""
        text = self._spliced(spans, fills)
        if not text.strip():
            return None
        if not fills and _size(text) >= _size(self._source):
            return None
        if flaws(text, self._language) > self._allowed:
            return None
        return text

    def _without(self, gone: Gone) -> str | None:
        spans = []
        fills = {}
        for body in self._bodies.values():
            going = [each for each in body if each in gone]
            if self._grammar.empty_block and len(going) == len(body) and body[0].parent:
                replaced = going.pop().node
                spans.append(replaced.byte_range)
                fills[replaced.start_byte] = self._grammar.empty_block
            for statement in going:
                first = self._docstrings.get(statement, statement.node)
                spans.append(self._span(first.start_byte, statement.node.end_byte))
        return self._edited(spans, fills)

    def _by_edits(self, groups: Sequence[Sequence[Edit]]) -> Cuts[Edit, str]:
        def build(edits: frozenset[Edit]) -> str | None:
            text = self._edited(chain.from_iterable(edits), fills={})
            if text is None:
                return None
            undefined = _undefined_names(outline(text, self._language))
            return text if undefined <= self._undefined else None

        return Cuts(groups, build)

    def definitions(self) -> Cuts[Statement, str]:
        """Most of a long script is usually definitions that nothing reaches.

        One run removes them all.
        """
        definitions = [each for each in self._statements if each.definition]
        liveness = Liveness(self._statements, sweeping=False)
        return Cuts([definitions], self._without, liveness.widen)

    def statements(self) -> Cuts[Statement, str]:
        groups: list[Sequence[Statement]] = []
        for body in sorted(self._bodies.values(), key=_cutting_order):
            if self._first:
                groups += grouped(body)
            else:
                # What has been through one round is mostly needed, and halving would only add runs.
                groups += grouped(body, few=_RETRY_SINGLY)
        # A sweep may take a definition that matters unseen, so the later rounds go without.
        liveness = Liveness(self._statements, sweeping=self._first)
        return Cuts(groups, self._without, liveness.widen)

    def comments(self) -> Cuts[Edit, str]:
        root = parse(self._source, self._language)
        nodes = [node for node in walk(root) if node.type in COMMENTS]
        nodes += self._docstrings.values()
        edits: list[Edit] = [(self._span(*node.byte_range),) for node in nodes]
        return self._by_edits([edits])

    def imports(self) -> Cuts[Edit, str]:
        """The items of `using A, B` and of `from a import b, c`."""
        edits: list[Edit] = []
        for statement in self._statements:
            if statement.node.type in IMPORTS:
                items = _import_items(statement.node)
                edits += [(span,) for span in _spans_with_commas(items)]
        return self._by_edits(grouped(edits))

    def wrappers(self) -> Cuts[Edit, str]:
        """A loop, a condition or a `try` gives way to its first body."""
        edits = []
        for statement in self._statements:
            if statement.children and statement.node.type in _WRAPPERS:
                edits.append(self._unwrap(statement))
        return self._by_edits(grouped(edits))

    def _unwrap(self, outer: Statement) -> Edit:
        """All that is around the first body, and the indentation that it adds."""
        body = self._bodies[outer.children[0].block]
        start = body[0].node.start_byte
        end = body[-1].node.end_byte
        header = (outer.node.start_byte, start)
        footer = (end, outer.node.end_byte)
        depth = self._column(start) - self._column(outer.node.start_byte)
        indent = re.compile(rb"\n([ \t]{0,%d})" % max(depth, 0))
        indents = [match.span(1) for match in indent.finditer(self._data, start, end)]
        return (header, footer, *indents)

    def lines(self) -> Cuts[Edit, str]:
        """Decorators, and the lines inside long calls and literals.

        Any other line has been tried as a statement.
        """
        tried = set()
        for statement in self._statements:
            if _is_one_line(statement.node):
                start, _ = self._span(*statement.node.byte_range)
                tried.add(start)
        lines = _LINE.finditer(self._data)
        edits: list[Edit] = [(line.span(),) for line in lines if line.start() not in tried]
        return self._by_edits(grouped(edits))


def _size(text: str) -> int:
    """White space does not count."""
    return len("".join(text.split()))


def _undefined_names(statements: list[Statement]) -> set[str]:
    _, undefined = global_names(statements)
    return undefined


def _cutting_order(body: list[Statement]) -> tuple[bool, int]:
    """The top level, then the longest body: what it stops calling need not be taken apart."""
    is_nested = body[0].parent is not None
    return is_nested, -len(body)


def _import_items(node: Node) -> list[Node]:
    """What an import lists, without the module that it selects from."""
    for child in node.named_children:
        if child.type in SELECTIVE_IMPORTS:
            return child.named_children[1:]
    if node.type in SELECTIVE_IMPORTS:
        return node.named_children[1:]
    return node.named_children


def _spans_with_commas(items: Sequence[Node]) -> Iterator[Span]:
    """Each item with the comma after it, and the last with the one before. A lone item stays."""
    for item, following in pairwise(items):
        yield item.start_byte, following.start_byte
    if len(items) > 1:
        yield items[-2].end_byte, items[-1].end_byte


def _is_one_line(node: Node) -> bool:
    return b"\n" not in (node.text or b"")


_WAYS: tuple[Callable[[_Script], Cuts[Any, str]], ...] = (
    _Script.definitions,
    _Script.statements,
    _Script.comments,
    _Script.imports,
    _Script.wrappers,
    _Script.lines,
)
