"""What a report's program takes for granted: the usual imports, and a runner for its tests."""

import builtins
import re
import sys
from collections.abc import Collection, Iterator
from itertools import takewhile

from orchestrator.features.intake.names import WELL_KNOWN
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Language
from orchestrator.syntax.outline import Statement, global_names, modules, outline
from orchestrator.syntax.parsing import decode, encode, text_of

_ALIASES = {
    "jnp": "jax.numpy",
    "np": "numpy",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "qml": "pennylane",
    "qp": "pennylane",
}
_USUAL = {
    **{alias: f"import {module} as {alias}" for alias, module in _ALIASES.items()},
    **{name: f"import {name}" for name in WELL_KNOWN},
    "njit": "from numba import njit",
    "qjit": "from catalyst import qjit",
}
"""No other name is taken for a package: running the case would install whatever has that name."""
_JULIA_MACROS = {
    "InteractiveUtils": re.compile(
        r"(?<![\w.])@(?:code_(?:llvm|native|warntype|typed|lowered)|which)\b"
    ),
    "Test": re.compile(r"(?<![\w.])@(?:test|testset|test_throws|test_broken|inferred)\b"),
}
_ADDED = "# Added by `repro import`"
_RUNNER = f"""

{_ADDED}: without it, the tests are never called.
if __name__ == "__main__":
    import pytest

    class NoSkips:
        def pytest_terminal_summary(self, terminalreporter, exitstatus):
            if exitstatus == 0 and "skipped" in terminalreporter.stats:
                raise RuntimeError("a test was skipped, so the bug may not have been tried")

    raise SystemExit(pytest.main([__file__, "--capture=no", "--tb=native", "--runxfail"], \
plugins=[NoSkips()]))
"""
"""A crash would lose what pytest has captured, and its own tracebacks quote code that a
`match` could find."""
_HIDES_FAILURE = {
    Language.PYTHON: re.compile(
        r"^[ \t]*(?:(pytest\.main)\(|unittest\.main\(.*(exit=False)"
        r"|@(?:unittest\.)?(expectedFailure))",
        re.MULTILINE,
    ),
    Language.JULIA: re.compile(
        r"^[ \t]*(?:(@test_broken|@test_skip)\b|@test\b.* (broken=|skip=)\w+[ \t]*$)", re.MULTILINE
    ),
}
_TEST_CLASS = re.compile(r"^class (?:Test|\w+\(.*TestCase)", re.MULTILINE)


def _undefined(statements: list[Statement]) -> list[str]:
    if any(child.type == "wildcard_import" for each in statements for child in each.node.children):
        return []
    return sorted(
        name
        for name in global_names(statements)[1]
        if not (hasattr(builtins, name) or name[:2] == "__")
    )


def _import_of(name: str, source: str) -> str | None:
    in_library = name in sys.stdlib_module_names and re.search(rf"(?<![\w.]){name}\.\w", source)
    return f"import {name}" if in_library else _USUAL.get(name)


def _goes_first(statement: Statement) -> bool:
    """A docstring, or an import from `__future__`."""
    node = statement.node
    return node.type == "future_import_statement" or [
        child.type for child in node.named_children
    ] == ["string"]


def _tests(statements: list[Statement]) -> Iterator[str]:
    """The names of those that pytest would collect."""
    for top in (each for each in statements if each.definition):
        for each in top.children if _TEST_CLASS.search(text_of(top.node)) else [top]:
            function = each.node.child_by_field_name("definition") or each.node
            if test := re.match(r"def (test_\w+)", text_of(function)):
                yield test[1]


def _only_a_runner_calls(statements: list[Statement], source: str) -> bool:
    used = {name for each in statements for _, name in each.uses} | set(
        re.findall(r"\.(\w+)\(", source)
    )
    return not used.issuperset(_tests(statements)) and not re.search(
        r"\b(?:pytest|unittest|absltest)\.main\(", source
    )


def _marked(imports: list[str]) -> str:
    return (
        "\n".join([f"{_ADDED}: the report leaves these out.", *imports, "", ""]) if imports else ""
    )


def completed(source: str, language: Language) -> str:
    """The program with what it lacks, each addition under a comment.

    None of its own lines is changed.
    """
    statements, data = outline(source, language), encode(source)
    if language is Language.JULIA:
        # A name inside another, such as ReTest, may bring the same macros.
        loaded = " ".join(modules(statements))
        needed = (
            name
            for name, macro in _JULIA_MACROS.items()
            if macro.search(source) and name not in loaded
        )
        return _marked([f"using {name}" for name in needed]) + source
    imports = [line for name in _undefined(statements) if (line := _import_of(name, source))]
    at = max(
        (data.find(b"\n", each.node.end_byte) + 1 for each in takewhile(_goes_first, statements)),
        default=0,
    )
    program = decode(data[:at]) + _marked(imports) + decode(data[at:])
    if _only_a_runner_calls(statements, source):
        program += _RUNNER
    return program


def gaps(source: str, language: Language, explained: Collection[str] = ()) -> Iterator[str]:
    """What a program still lacks.

    Julia's `using` brings names that it does not list, so those are not checked.
    """
    statements = outline(source, language)
    if language is Language.PYTHON and (
        names := sorted(set(_undefined(statements)) - set(explained))
    ):
        yield f"an import or a definition of {clip(', '.join(names), 200)}"
    for hider in sorted({"".join(groups) for groups in _HIDES_FAILURE[language].findall(source)}):
        yield f"a way to fail: `{hider}` hides a failed test, so the bug may go unseen"
    last = [each for each in statements if each.parent is None][-1:]
    for name in sorted(
        name for each in last if each.definition for scope, name in each.binds if not scope
    ):
        yield (
            f"a use of {name}: the program ends by defining it,"
            " and so may pass without trying the bug"
        )
