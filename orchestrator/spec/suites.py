"""Cases that run a project's own tests, and that are made in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from orchestrator.languages.dialect import dialects
from orchestrator.languages.python.table import parse_requirement
from orchestrator.languages.suites import WHOLE, file_of, frameworks
from orchestrator.spec.case import Case, UntrustedCase, checked_case
from orchestrator.spec.cells import Cell
from orchestrator.spec.moves import clean_move
from orchestrator.spec.values import clean_selector
from orchestrator.support.errors import SpecError, UsageError
from orchestrator.support.files import home
from orchestrator.support.vocabulary import Expect, Language
from orchestrator.versions.dates import today
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import LATEST

_INHERITED = ("env", "memory", "sandbox", "trusted")


def suite_case(
    project: Path | str,
    select: Sequence[str] = (),
    *,
    language: Language | None = None,
    runtime: str | None = None,
    like: Case | None = None,
    as_of: date | None = None,
    timeout: float | None = None,
    trusted: bool = True,
) -> Case:
    """A case in which some tests should pass. No `select` means all of them.

    `project` is a folder, or a released package as NAME or NAME==VERSION. `like` lends its runtime,
    packages, variables and precautions. Raises UsageError.
    """
    folder = project.resolve() if isinstance(project, Path) else None
    if folder:
        select = [_from_the_project(selector, folder) for selector in select]
        language = language or _language_in(folder, select)
    language = language or (like.language if like else Language.PYTHON)
    day = as_of or today()
    usual = frameworks()[language].runtime_for(folder, dialects()[language].usual_on(day))
    table: dict[str, Any] = {"version": usual, **_lent_table(like, language), "as_of": day}
    table["version"] = runtime or table["version"]
    if folder:
        name, tests = folder.name, {"project": str(folder)}
    else:
        name, version = _release(str(project))
        tests, table["packages"] = {"package": name}, _with(table, language, name, version)
    raw = like.spec.model_dump(include=set(_INHERITED), exclude_unset=True) if like else {}
    raw |= {
        "title": f"The tests of {name}",
        "expect": Expect.CORRECT,
        "trusted": trusted and raw.get("trusted", True),
        "tests": {**tests, "select": list(select)},
        str(language): table,
        **({"timeout": timeout} if timeout else {}),
    }
    try:
        case = replace(checked_case(raw, home() / "in-memory" / f"{name}-tests"), in_memory=True)
    except SpecError as error:
        raise UsageError("; ".join(fault.problem for fault in error.faults)) from None
    return UntrustedCase(**vars(case)) if isinstance(like, UntrustedCase) else case


def only(cell: Cell, ids: Iterable[str]) -> Cell:
    """The cell that runs only these tests, in the same environment."""
    chosen = tuple(dict.fromkeys(ids))
    return cell if WHOLE in chosen else replace(cell, select=chosen)


def _from_the_project(selector: str, folder: Path) -> str:
    """A selector's path may also be one from the working folder, as a shell completes it."""
    file = file_of(selector)
    try:
        path = Path(file).resolve()
        is_own = not Path(file).is_absolute() and (folder / file).exists()
        if file and not is_own and path.is_relative_to(folder) and path.exists():
            selector = f"{path.relative_to(folder)}{selector.removeprefix(file)}"
        return clean_selector(selector)
    except (OSError, ValueError) as error:
        raise UsageError(f"{selector!r} selects no test: {error}") from None


def _language_in(folder: Path, select: Sequence[str]) -> Language:
    """Where a project has both languages' files, the selectors decide."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    known = frameworks()
    suffixes = {Path(file_of(selector)).suffix for selector in select}
    selected = [each for each in known if known[each].driver.suffix in suffixes]
    marked = [each for each in known if any(any(folder.glob(m)) for m in known[each].marks)]
    if not (selected or marked):
        marks = " or ".join(framework.marks[0] for framework in known.values())
        raise UsageError(f"{folder} is not a project with tests: it has no {marks}")
    return (selected or marked)[0]


def _release(text: str) -> tuple[str, str]:
    name, _, version = text.partition("=")
    try:
        return clean_move(name.strip(), version or LATEST)
    except ValueError as error:
        raise UsageError(f"{text}: {error}") from None


def _lent_table(like: Case | None, language: Language) -> dict[str, Any]:
    table = like.spec.table_of(language) if like else None
    if like is None or table is None:
        return {}
    lent = table.model_dump(exclude_unset=True, exclude={"project", "driver"})
    if table.names_project():
        lent["packages"] = {pin.name: pin.version for pin in like.pins(language)}
    return lent


def _with(table: dict[str, Any], language: Language, name: str, version: str) -> object:
    """A table's packages, with one at this version."""
    if language is Language.JULIA:
        return {**table.get("packages", {}), name.removesuffix(".jl"): version}
    others = (
        each for each in table.get("packages", ()) if parse_requirement(each).key != name_key(name)
    )
    return [*others, f"{name}=={version}"]
