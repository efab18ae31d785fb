"""Shrinking a script by its syntax: definitions, statements, the blocks around them, and then lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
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
            source = yield from reducer.cut(
                way(_Script(source, language, allowed, first=first)), source
            )
        if source == before and not first:
            return
        first = False


class _Script:
    def __init__(self, source: str, language: Language, allowed_flaws: int, *, first: bool) -> None:
        self._source, self._data, self._language = source, encode(source), language
        self._allowed, self._first = allowed_flaws, first
        self._statements = outline(source, language)
        self._undefined = global_names(self._statements)[1]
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

    def _span(self, start: int, end: int) -> Span:
        """Some text with its separator, and with its whole lines if it is alone on them."""
        end = max(end, separator.end()) if (separator := _SEPARATOR.match(self._data, end)) else end
        line = self._line_start(start)
        rest = _LINE_END.match(self._data, end)
        if rest and not self._data[line:start].strip():
            return line, rest.end()
        return (line + len(self._data[line:start].rstrip()) if rest else start), end

    def _edited(self, spans: Iterable[Span], fills: dict[int, bytes] | None = None) -> str | None:
        pieces, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [self._data[done:start], (fills or {}).get(start, b"")]
            done = max(done, end)
        text = decode(b"".join([*pieces, self._data[done:]]).rstrip(b"\n") + b"\n")
        smaller = len("".join(text.split())) < len("".join(self._source.split())) or fills
        return (
            text
            if smaller and text.strip() and flaws(text, self._language) <= self._allowed
            else None
        )

    def _without(self, gone: Gone) -> str | None:
        spans, fills = [], {}
        for body in self._bodies.values():
            nodes = [
                (self._docstrings.get(each, each.node), each.node) for each in body if each in gone
            ]
            if self._grammar.empty_block and len(nodes) == len(body) and body[0].parent:
                kept = nodes.pop()[1]
                spans.append(kept.byte_range)
                fills[kept.start_byte] = self._grammar.empty_block
            spans += [self._span(first.start_byte, last.end_byte) for first, last in nodes]
        return self._edited(spans, fills)

    def _by_edits(self, groups: Sequence[Sequence[Edit]]) -> Cuts[Edit, str]:
        def build(edits: frozenset[Edit]) -> str | None:
            text = self._edited(span for edit in edits for span in edit)
            return (
                text
                if text and global_names(outline(text, self._language))[1] <= self._undefined
                else None
            )

        return Cuts(groups, build)

    def definitions(self) -> Cuts[Statement, str]:
        """Most of a long script is usually definitions that nothing reaches, and one run removes them all."""
        definitions = [each for each in self._statements if each.definition]
        return Cuts([definitions], self._without, Liveness(self._statements, sweeping=False).widen)

    def statements(self) -> Cuts[Statement, str]:
        # The longest body goes first: what it stops calling need not be taken apart.
        bodies = sorted(
            self._bodies.values(), key=lambda body: (body[0].parent is not None, -len(body))
        )
        # What has been through one round is mostly needed, and halving would only add runs.
        groups = [
            grouped(body) if self._first else grouped(body, few=_RETRY_SINGLY) for body in bodies
        ]
        # A sweep may take a definition that matters unseen, so the later rounds go without.
        liveness = Liveness(self._statements, sweeping=self._first)
        return Cuts([group for each in groups for group in each], self._without, liveness.widen)

    def comments(self) -> Cuts[Edit, str]:
        nodes = [
            node for node in walk(parse(self._source, self._language)) if node.type in COMMENTS
        ]
        return self._by_edits(
            [[(self._span(*node.byte_range),) for node in (*nodes, *self._docstrings.values())]]
        )

    def imports(self) -> Cuts[Edit, str]:
        """The items of `using A, B` and of `from a import b, c`."""
        edits: list[Edit] = []
        for node in (each.node for each in self._statements if each.node.type in IMPORTS):
            node = next(
                (child for child in node.named_children if child.type in SELECTIVE_IMPORTS), node
            )
            items = node.named_children[node.type in SELECTIVE_IMPORTS :]
            edits += [
                ((item.start_byte, following.start_byte),) for item, following in pairwise(items)
            ]
            edits += [((items[-2].end_byte, items[-1].end_byte),)] if len(items) > 1 else []
        return self._by_edits(grouped(edits))

    def wrappers(self) -> Cuts[Edit, str]:
        """A loop, a condition or a `try` gives way to its first body."""
        edits: list[Edit] = []
        for outer in self._statements:
            if outer.children and outer.node.type in _WRAPPERS:
                body = self._bodies[outer.children[0].block]
                start, end = body[0].node.start_byte, body[-1].node.end_byte
                depth = (start - self._line_start(start)) - (
                    outer.node.start_byte - self._line_start(outer.node.start_byte)
                )
                indents = re.compile(rb"\n([ \t]{0,%d})" % max(depth, 0)).finditer(
                    self._data, start, end
                )
                ends = (outer.node.start_byte, start), (end, outer.node.end_byte)
                edits.append((*ends, *(indent.span(1) for indent in indents)))
        return self._by_edits(grouped(edits))

    def lines(self) -> Cuts[Edit, str]:
        """Decorators, and the lines inside long calls and literals. Any other line has been tried as a statement."""
        whole = {
            self._span(*each.node.byte_range)[0]
            for each in self._statements
            if _is_one_line(each.node)
        }
        edits: list[Edit] = [
            (line.span(),) for line in _LINE.finditer(self._data) if line.start() not in whole
        ]
        return self._by_edits(grouped(edits))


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
