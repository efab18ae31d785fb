"""Reading Python and Julia source without running it, and without starting either language."""

import time
import warnings
from collections.abc import Iterator
from functools import cache

import tree_sitter
import tree_sitter_julia
import tree_sitter_python
from tree_sitter import Node

from orchestrator.support.vocabulary import Language

COMMENTS = frozenset({"comment", "line_comment", "block_comment"})
_JULIA_KEYWORDS = frozenset(
    b"end else elseif catch finally function if for while let try struct module macro quote do begin".split()
)
_SHORT = 4096
_SECONDS_A_BYTE = 2e-5
_INDEXING = frozenset({"index_expression", "quote_expression"})


def encode(source: str) -> bytes:
    return source.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(
        (tree_sitter_julia if language is Language.JULIA else tree_sitter_python).language()
    )


def parse(source: str, language: Language) -> Node:
    return tree_sitter.Parser(_grammar(language)).parse(encode(source)).root_node


def bogs_down(source: str, language: Language) -> bool:
    """Whether parsing would take minutes. Code takes linear time, but recovery from endless errors is quadratic."""
    data, start = encode(source), time.thread_time()
    stuck = False

    def read(offset: int, _: object) -> bytes:
        nonlocal stuck
        stuck = stuck or time.thread_time() - start > 1 + offset * _SECONDS_A_BYTE
        return b"" if stuck else data[offset : offset + 1024]

    if len(data) > _SHORT:
        tree_sitter.Parser(_grammar(language)).parse(read)
    return stuck


def text_of(node: Node) -> str:
    return decode(node.text or b"")


def walk(root: Node) -> Iterator[Node]:
    """Every named node, parents first. Generated code nests too deeply for recursion."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def _compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(encode(source), "script", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _stray_keywords(root: Node) -> int:
    """The grammar takes a keyword that closes nothing for a name, which is right only in `a[end]` and `:end`."""
    count, pending = 0, [root]
    while pending:
        node = pending.pop()
        count += node.type == "identifier" and node.text in _JULIA_KEYWORDS
        if node.type not in _INDEXING:
            pending += (
                node.named_children[:1] if node.type == "field_expression" else node.named_children
            )
    return count


def flaws(source: str, language: Language) -> int:
    """How many syntax errors are seen. A script may be newer than our parsers, so compare with its original's count."""
    if language is Language.PYTHON and _compiles(source):
        return 0
    root = parse(source, language)
    broken = (node for node in walk(root) if node.has_error) if root.has_error else ()
    errors = sum(
        node.is_error + node.is_missing + sum(each.is_missing for each in node.children)
        for node in broken
    )
    return max(errors, root.has_error) + (
        1 if language is Language.PYTHON else _stray_keywords(root)
    )


def parses(source: str, language: Language) -> bool:
    return _compiles(source) if language is Language.PYTHON else not flaws(source, language)
