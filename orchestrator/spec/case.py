"""Loading one case from its folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from orchestrator.spec import checks, faults
from orchestrator.spec.models import BASE, CaseSpec, Variant
from orchestrator.spec.project import Project, find_project, read_toml
from orchestrator.spec.versions import make_pin, parse_requirement
from orchestrator.support.errors import Fault, SpecError
from orchestrator.support.vocabulary import Language
from orchestrator.versions.pins import Pin

CASE_FILE = "case.toml"
_UNCHANGED = Variant.model_construct()
"""Validating it would build a second validator, on every run."""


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
        return {BASE: _UNCHANGED, **self.spec.variants}

    @property
    def languages(self) -> tuple[Language, ...]:
        return tuple(language for language in Language if getattr(self.spec, language))

    def pins(self, language: Language) -> tuple[Pin, ...]:
        """The packages that the case names in one language, those of its Julia project included."""
        if language is Language.PYTHON:
            return (
                tuple(map(parse_requirement, self.spec.python.packages)) if self.spec.python else ()
            )
        packages = self.spec.julia.packages if self.spec.julia else {}
        pins = {pin.key: pin for pin in (self.project.pins if self.project else ())}
        for pin in (make_pin(language, name, version) for name, version in packages.items()):
            pins[pin.key] = pins.get(pin.key, pin).moved_to(pin)
        return tuple(pins.values())

    def files(self) -> Iterator[Path]:
        """The files that a script may use, relative to the folder. Links that leave the cases folder are left out."""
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
        julia = raw.get("julia")
        if isinstance(julia, dict) and isinstance(julia.get("project"), str):
            project = find_project(julia["project"], file)
    except SpecError as error:
        found += error.faults
    except (OSError, UnicodeError) as error:
        found.append(Fault(file, "", f"a file of the case cannot be read: {error}"))
    if found or spec is None:
        raise SpecError(found)
    return Case(Path(os.path.abspath(folder)), spec, project)  # noqa: PTH100 - resolve() would rename a linked case
