"""Loading one case from its folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from orchestrator.languages import definition_of
from orchestrator.languages.side import Project
from orchestrator.spec import checks, faults
from orchestrator.spec.models import BASE, CaseSpec, Variant
from orchestrator.support.errors import Fault, SpecError
from orchestrator.support.toml import read_toml
from orchestrator.support.vocabulary import Language
from orchestrator.versions.pins import Pin

CASE_FILE = "case.toml"


@dataclass(frozen=True)
class Case:
    folder: Path
    spec: CaseSpec
    project: Project | None = None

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

    def pins(self, language: Language) -> tuple[Pin, ...]:
        """The packages that the case names in one language, those of its project included."""
        table = self.spec.table_of(language)
        return table.pins(self.project_of(language)) if table else ()

    def project_of(self, language: Language) -> Project | None:
        table = self.spec.table_of(language)
        return self.project if table and table.names_project() else None

    def files(self) -> Iterator[Path]:
        """The files that a script may use, relative to the folder.

        Links that leave the cases folder are left out.
        """
        boundary = self.folder.resolve().parent
        for parent, folders, names in os.walk(self.folder):
            folders[:] = sorted(
                name for name in folders if name != "__pycache__" and not name.startswith(".")
            )
            for path in (Path(parent, name) for name in sorted(names)):
                if path != self.file and path.is_file() and path.resolve().is_relative_to(boundary):
                    yield path.relative_to(self.folder)


def load_case(folder: Path) -> Case:
    """Read and check a case, or raise a SpecError that lists all its faults."""
    file = folder / CASE_FILE
    _, raw = read_toml(file)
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
