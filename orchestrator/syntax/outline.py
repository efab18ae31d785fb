"""A script as a tree of statements, each with the names that it binds and uses.

The names are read off the syntax alone. They choose what is worth trying; only a run says what a script needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from orchestrator.languages import definition_of
from orchestrator.support.vocabulary import Language
from orchestrator.syntax.parsing import COMMENTS, node_kinds, parse, text_of

Name = tuple[int, str]
"""The scope, which is 0 at the top level, and the spelling."""


IMPORTS = node_kinds(lambda kinds: kinds.imports)
SELECTIVE_IMPORTS = node_kinds(lambda kinds: kinds.selective_imports)
_NOT_STATEMENTS = COMMENTS | node_kinds(lambda kinds: kinds.not_statements)
_DEFINITIONS = node_kinds(lambda kinds: kinds.definitions)
_ANONYMOUS = node_kinds(lambda kinds: kinds.anonymous_functions)
_DECORATIONS = node_kinds(lambda kinds: kinds.decorations)
_BINDERS = node_kinds(lambda kinds: kinds.binders)
_LISTS = node_kinds(lambda kinds: kinds.target_lists)
_WRAPPED = node_kinds(lambda kinds: kinds.target_wrappers)
_HEADS = node_kinds(lambda kinds: kinds.heads)
_FIELD_ACCESSES = node_kinds(lambda kinds: kinds.field_accesses)
_KEYWORD_ARGUMENTS = node_kinds(lambda kinds: kinds.keyword_arguments)


@dataclass(eq=False)
class Statement:
    node: Node
    parent: "Statement | None"
    block: int
    """Equal for the statements of one body."""
    binds: set[Name] = field(default_factory=set)
    uses: set[Name] = field(default_factory=set)
    """Its own, without those of the statements inside it."""
    children: list["Statement"] = field(default_factory=list)
    definition: bool = False
    """Whether it defines a function or a type by a plain name."""


def _targets(node: Node | None) -> Iterator[Node]:
    """The names on the left of an assignment, or in a list of parameters."""
    pending = [node] if node else []
    while pending:
        node = pending.pop()
        if node.type == "identifier":
            yield node
        elif node.type in _LISTS | _WRAPPED:
            pending += node.named_children if node.type in _LISTS else node.named_children[:1]


def _head(node: Node) -> Node | None:
    """What a Julia definition starts with: its call, or its bare name."""
    head = node.named_child(0) if node.named_child_count else None
    while head and head.type in _HEADS and head.named_child_count:
        head = head.named_child(0)
    return head


def _definition(node: Node) -> tuple[Node | None, Node | None] | None:
    """The name and the parameters, if this node defines a function or a type."""
    if node.type in _ANONYMOUS:
        first = _head(node)
        return None, first if first and (
            first.type in _LISTS or node.type == "arrow_function_expression"
        ) else None
    if node.type not in _DEFINITIONS and node.type != "assignment":
        return None
    if name := node.child_by_field_name("name"):
        return name, node.child_by_field_name("parameters")
    head = _head(node)
    if head and head.type == "call_expression":
        return head.named_children[0], head.named_children[-1]
    return None if node.type == "assignment" else (head, None)


def imported(node: Node) -> Iterator[tuple[str, str]]:
    """For each item of an import statement: the module that it comes from, and the name that it binds."""
    items = [each for each in node.named_children if each.type not in COMMENTS]
    if items and items[0].type in SELECTIVE_IMPORTS:
        node, items = items[0], items[0].named_children
    source = text_of(items.pop(0)) if node.type in SELECTIVE_IMPORTS and items else ""
    for words in filter(None, (text_of(item).split() for item in items)):
        dotted = words[-1].lstrip(".@").split(".")
        yield source or words[0], dotted[0]


def _is_label(parent: Node, index: int, child: Node) -> bool:
    """Whether a name is a field's or a keyword argument's, and so refers to no variable."""
    if child.type != "identifier":
        return False
    if parent.type in _FIELD_ACCESSES:
        return index > 0
    return index == 0 and parent.type in _KEYWORD_ARGUMENTS


def _is_decorated(statement: Statement, node: Node) -> bool:
    """Whether a node is the statement itself, but for decorators and macros."""
    while node != statement.node and node.parent:
        node = node.parent
        if node.type not in _DECORATIONS:
            return False
    return True


def outline(source: str, language: Language) -> list[Statement]:
    """Every statement, in the order of the text."""
    root = parse(source, language)
    blocks = set(definition_of(language).grammar.kinds.blocks.split())
    found: list[Statement] = []
    bound: set[Name] = set()
    mentions: list[tuple[Statement, tuple[int, ...], str]] = []
    declared: set[int] = set()
    pending: list[tuple[Node, Statement | None, tuple[int, ...], int | None]] = [
        (root, None, (0,), None)
    ]

    def bind(owner: Statement, scope: int, names: Iterator[Node]) -> None:
        for name in names:
            declared.add(name.id)
            owner.binds.add((scope, text_of(name)))
            bound.add((scope, text_of(name)))

    while pending:
        node, owner, scopes, block = pending.pop()
        if block is not None:
            owner = Statement(node, owner, block)
            found.append(owner)
            if owner.parent:
                owner.parent.children.append(owner)
        if owner and node.type in IMPORTS:
            owner.binds |= {(scopes[0], name) for _, name in imported(node)}
            bound |= owner.binds
            continue
        if owner and (parts := _definition(node)):
            name, parameters = parts
            if name and name.type == "identifier":
                bind(owner, scopes[0], _targets(name))
                owner.definition |= scopes == (0,) and _is_decorated(owner, node)
            scopes = (node.id, *scopes)
            bind(owner, node.id, _targets(parameters))
        elif owner and node.type in _BINDERS and node.named_child_count:
            bind(owner, scopes[0], _targets(node.named_children[0]))
        elif owner and node.type == "identifier" and node.id not in declared:
            mentions.append((owner, scopes, text_of(node)))
        headers = (node.child_by_field_name("condition"), node.child_by_field_name("name"))
        for index, child in reversed(list(enumerate(node.named_children))):
            counts = (
                node.type in blocks and child.type not in _NOT_STATEMENTS and child not in headers
            )
            if not _is_label(node, index, child):
                pending.append((child, owner, scopes, node.id if counts else None))
    for owner, scopes, spelling in mentions:
        owner.uses.add(
            (next((scope for scope in scopes if (scope, spelling) in bound), 0), spelling)
        )
    return found


def global_names(statements: list[Statement]) -> tuple[set[str], set[str]]:
    """The names that a script binds at its top level, and those that it uses without binding them."""
    bound = {name for each in statements for scope, name in each.binds if not scope}
    return bound, {name for each in statements for scope, name in each.uses if not scope} - bound


def modules(statements: list[Statement]) -> list[str]:
    """The top-level modules that a script imports, without relative ones."""
    paths = (
        path for each in statements if each.node.type in IMPORTS for path, _ in imported(each.node)
    )
    return list(dict.fromkeys(filter(None, (path.split(".")[0] for path in paths))))
