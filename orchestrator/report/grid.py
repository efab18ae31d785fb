"""A case's results as a grid: a row for each choice of versions, and a column for each variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from orchestrator.report import words
from orchestrator.spec.models import BASE
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Deps
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import parse_version


@dataclass(frozen=True)
class Row:
    label: str
    squares: tuple[Sequence[Result], ...]
    """One for each column. It is empty where nothing was run, and holds several results where runs were merged."""


@dataclass(frozen=True)
class Grid:
    case: str
    title: str
    url: str | None
    columns: tuple[str, ...]
    rows: tuple[Row, ...]


def _versions(result: Result) -> str:
    """What was asked for, and what that came to where it is not the same."""
    parts = []
    for name, asked in result.moves.items():
        got = version_of(name, result.versions) or asked
        parts.append(f"{name} {asked}" + ("" if got == asked else f" ({got})"))
    label = ", ".join(parts) or f"pinned: {words.pinned(result)}"
    return label if result.deps is Deps.ERA else f"{label}, deps {result.deps}"


@cache
def _rank(version: str) -> tuple[bool, Version, str]:
    """Releases in order; then dates, commits and `latest`, by their spelling."""
    parsed = parse_version(version)
    return parsed is None, parsed or Version("0"), version


def _grid(results: Sequence[Result]) -> Grid:
    platforms = len({result.platform for result in results}) > 1
    controls = {result.variant: result.control for result in results}
    variants = sorted(controls, key=lambda name: (controls[name], name != BASE, name))
    rows: dict[str, dict[str, list[Result]]] = {}
    for result in sorted(
        results, key=lambda each: [(name, _rank(v)) for name, v in sorted(each.moves.items())]
    ):
        label = _versions(result) + (f", {result.platform}" if platforms else "")
        rows.setdefault(label, {}).setdefault(result.variant, []).append(result)
    return Grid(
        results[0].case,
        results[0].title,
        results[0].url,
        tuple(name + (" (control)" if controls[name] else "") for name in variants),
        tuple(
            Row(label, tuple(row.get(name, ()) for name in variants)) for label, row in rows.items()
        ),
    )


def grids(results: Iterable[Result]) -> list[Grid]:
    """One for each case, by name."""
    cases: dict[str, list[Result]] = {}
    for result in results:
        cases.setdefault(result.case, []).append(result)
    return [_grid(cases[name]) for name in sorted(cases)]


def square_text(result: Result) -> str:
    return words.standing(result) + (f" {result.hits}/{result.runs}" if result.runs > 1 else "")
