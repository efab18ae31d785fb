"""Asking for a cell's environment without some of the packages that it names."""

from dataclasses import replace
from importlib.metadata import distributions

from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.python.ecosystem import site_packages
from orchestrator.spec.cells import Cell
from orchestrator.spec.request import JULIACALL, Request, Side
from orchestrator.support.vocabulary import Language
from orchestrator.syntax.outline import modules, outline
from orchestrator.versions.names import name_key, version_of
from orchestrator.versions.pins import Pin

Named = tuple[Language, Pin]


def named(request: Request) -> list[Named]:
    return [(side.language, pin) for side in request.sides for pin in side.pins]


def _providers(part: Part, wanted: set[str]) -> set[str]:
    """The Python packages that hold some of these modules."""
    return {
        name_key(each.name)
        for each in distributions(path=site_packages(part.folder))
        if any(name_key(file.parts[0].partition(".")[0]) in wanted for file in each.files or ())
    }


def unimported(cell: Cell, environment: Environment) -> list[Named]:
    """The packages that may be able to go. Trying one that the script imports would only waste a build."""
    imports = {name_key(name) for name in modules(outline(cell.source, cell.language))}
    if cell.language is Language.PYTHON and environment.python:
        imports |= _providers(environment.python, imports)
    return [
        (language, pin)
        for language, pin in named(cell.request)
        if not (language is cell.language and pin.key in imports)
        and not (environment.embedded and pin.key == JULIACALL)
    ]


def without(request: Request, environment: Environment, dropped: frozenset[Named]) -> Request:
    """The packages that stay keep their versions, and their dependencies keep the date."""

    def thinned(side: Side | None, part: Part | None) -> Side | None:
        if (
            side is None
            or part is None
            or not any(language is side.language for language, _ in dropped)
        ):
            return side
        kept = [pin for pin in side.pins if (side.language, pin) not in dropped]
        return Side(
            side.language,
            side.runtime,
            tuple(_held(pin, part) for pin in kept),
            as_of=part.resolution.as_of,
        )

    return replace(
        request,
        python=thinned(request.python, environment.python),
        julia=thinned(request.julia, environment.julia),
    )


def _held(pin: Pin, part: Part) -> Pin:
    version = version_of(pin.name, part.resolution.commits) or version_of(pin.name, part.versions)
    return replace(pin, version=version, within="") if version else pin
