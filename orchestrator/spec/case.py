"""Loading one case from its folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orchestrator.languages import definition_of, language_of_script
from orchestrator.languages.side import Project, Suite
from orchestrator.languages.suites import frameworks
from orchestrator.spec import checks, faults
from orchestrator.spec.models import BASE, CaseSpec, Variant
from orchestrator.support.errors import Fault, SpecError
from orchestrator.support.files import home
from orchestrator.support.toml import read_toml
from orchestrator.support.vocabulary import Language
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import ANY
from orchestrator.versions.sources import anchored

CASE_FILE = "case.toml"

_FROM_A_REPORT = re.compile(
    r"^#.*(?:Drafted by `repro import`|Written by `repro triage`|Triaged: report \w)", re.MULTILINE
)
"""The comments of `import` and `triage`. Cases that 0.1.0 made from reports have no other mark."""


@dataclass(frozen=True)
class Case:
    folder: Path
    spec: CaseSpec
    project: Project | None = None
    in_memory: bool = False
    """Whether a command made it for its own use. Its folder then does not exist."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / CASE_FILE

    @property
    def variants(self) -> dict[str, Variant]:
        """Every variant, `base` first."""
        return {BASE: Variant.model_construct(), **self.spec.variants}

    @property
    def languages(self) -> tuple[Language, ...]:
        return tuple(language for language in Language if self.spec.table_of(language))

    @property
    def language(self) -> Language:
        """That of its script, or of its tests."""
        return language_of_script(self.spec.script) or self.languages[0]

    @cached_property
    def suite(self) -> Suite | None:
        tests = self.spec.tests
        if tests is None:
            return None
        if tests.project:
            return Suite(checks.project_folder(tests.project, self.folder), extras=tests.extras)
        package = definition_of(self.language).make_pin(tests.package or "", ANY)
        return Suite(package=package.name, extras=tests.extras)

    @property
    def trusted(self) -> bool:
        return self.spec.trusted

    @property
    def named_versions(self) -> set[str]:
        """The versions, revisions and paths that the case itself names, anywhere."""
        named = [each for variant in self.spec.variants.values() for each in variant.moves.values()]
        named += [each for table in self.spec.matrix for axis in table.values() for each in axis]
        named += [pin.version for language in self.languages for pin in self.pins(language)]
        return {anchored(version, self.folder) for version in named}

    def pins(self, language: Language) -> tuple[Pin, ...]:
        """The packages that the case names in one language, those of its project included."""
        table = self.spec.table_of(language)
        pins = table.pins(self.project_of(language)) if table else ()
        if not (table and self.suite):
            return pins
        tested = [Pin(self.suite.package)] if self.suite.package else []
        named = {pin.key for pin in pins}
        implied = (*tested, frameworks()[language].package)
        return (*pins, *(pin for pin in implied if pin.key not in named))

    def project_of(self, language: Language) -> Project | None:
        table = self.spec.table_of(language)
        return self.project if table and table.names_project() else None

    def contents(self) -> Iterator[Path]:
        """The folders and files that a script may use, relative to the folder, parents first.

        Links are followed. Raises SpecError for what cannot be copied.
        """
        if self.in_memory:
            return iter(())
        paths = _walk(self.folder, self.folder.resolve().parent, ())
        return (path.relative_to(self.folder) for path in paths if path != self.file)

    def files(self) -> Iterator[Path]:
        """The files among its contents."""
        return (path for path in self.contents() if (self.folder / path).is_file())


class UntrustedCase(Case):
    """A case whose author has no say in trust, and may have edited its checkouts."""


def _belongs_to_a_tool(folder: Path) -> bool:
    if folder.name in ("__pycache__", ".git", ".hg") or folder.resolve() == home():
        return True
    marks = (folder / "CACHEDIR.TAG", folder / "pyvenv.cfg")
    return folder.name.startswith(".") and any(mark.exists() for mark in marks)


def _walk(folder: Path, boundary: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_dir() and _belongs_to_a_tool(path):
            continue
        if problem := _cannot_be_copied(path, boundary, above):
            raise SpecError([Fault(path, "", problem)])
        yield path
        if path.is_dir():
            yield from _walk(path, boundary, above)


def _cannot_be_copied(path: Path, boundary: Path, above: tuple[Path, ...]) -> str | None:
    if not path.exists():  # a link to nothing, which stays one
        return None
    target = path.resolve()
    # A stranger's link could bring the user's own files into the sandbox, or into an export.
    if not target.is_relative_to(boundary):
        return f"this link leads out of {boundary}; put a copy in its place"
    if any(folder.is_relative_to(target) for folder in above):
        return "this link leads to a folder that holds it; remove it"
    if not (path.is_file() or path.is_dir()):
        return "this is neither a file nor a folder, so it cannot be copied; remove it"
    return None


def load_case(folder: Path) -> Case:
    """Read and check a case, or raise a SpecError that lists all its faults."""
    text, raw = read_toml(folder / CASE_FILE)
    if _FROM_A_REPORT.search(text):
        raw.setdefault("trusted", False)
    return checked_case(raw, folder)


def checked_case(raw: dict[str, Any], folder: Path) -> Case:
    """The case with these keys, whose other files are in `folder`. Raises SpecError."""
    file = folder / CASE_FILE
    found: list[Fault] = []
    spec = project = None
    try:
        spec = CaseSpec.model_validate(raw)
    except ValidationError as error:
        found += faults.explain(file, raw, error)
    try:
        found += (Fault(file, key, problem) for key, problem in checks.check(raw, folder))
        for language in Language:
            if isinstance(table := raw.get(language), dict):
                project = project or definition_of(language).find_project(table, file)
    except SpecError as error:
        found += error.faults
    except (OSError, UnicodeError) as error:
        found.append(Fault(file, "", f"a file of the case cannot be read: {error}"))
    if found or spec is None:
        raise SpecError(found)
    return Case(Path(os.path.abspath(folder)), spec, project)  # noqa: PTH100 - resolve() would rename a linked case
