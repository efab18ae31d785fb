"""Asking for a cell's environment without some of the packages that it names."""

from dataclasses import replace

from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.installer import Installer
from orchestrator.languages.juliacall import JULIACALL
from orchestrator.languages.side import Side
from orchestrator.spec.cells import Cell
from orchestrator.spec.request import Request
from orchestrator.support.vocabulary import Language
from orchestrator.syntax.outline import modules, outline
from orchestrator.versions.names import name_key, version_of
from orchestrator.versions.pins import Pin

Named = tuple[Language, Pin]


def named(request: Request) -> list[Named]:
    return [(side.language, pin) for side in request.sides for pin in side.pins]


def unimported(cell: Cell, environment: Environment, installer: Installer) -> list[Named]:
    """The packages that may be able to go.

    Trying one that the script imports would waste a build.
    """
    statements = outline(cell.source, cell.language)
    imports = {name_key(name) for name in modules(statements)}
    ecosystem = installer.ecosystem(cell.language)
    imports |= ecosystem.providers(environment.part(cell.language), imports)

    def needed(language: Language, pin: Pin) -> bool:
        if environment.embedded and pin.key == JULIACALL:
            return True
        return language is cell.language and pin.key in imports

    return [each for each in named(cell.request) if not needed(*each)]


def without(request: Request, environment: Environment, dropped: frozenset[Named]) -> Request:
    """The packages that stay keep their versions, and their dependencies keep the date."""

    def thinned(side: Side) -> Side:
        kept = [pin for pin in side.pins if (side.language, pin) not in dropped]
        if len(kept) == len(side.pins):
            return side
        part = environment.part(side.language)
        pins = tuple(_held(pin, part) for pin in kept)
        return Side(side.language, side.runtime, pins, as_of=part.resolution.as_of)

    return replace(request, sides=tuple(map(thinned, request.sides)))


def _held(pin: Pin, part: Part) -> Pin:
    commits = {name: str(ref) for name, ref in part.resolution.commits.items()}
    version = version_of(pin.name, commits) or version_of(pin.name, part.versions)
    return replace(pin, version=version, within="") if version else pin
