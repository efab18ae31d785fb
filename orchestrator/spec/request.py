"""What a cell asks of its environment. Equal requests share one build."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from orchestrator.spec.case import Case
from orchestrator.spec.project import Project
from orchestrator.spec.versions import make_pin
from orchestrator.support.vocabulary import Deps, Language
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import ANY, parse_version

DEFAULT_PYTHON = "3.12"
"""The Python that embeds Julia when a case has no [python] table."""
JULIACALL = "juliacall"


@dataclass(frozen=True)
class Side:
    """One language's half of a request."""

    language: Language
    runtime: str
    own: tuple[Pin, ...] = ()
    """The packages that the case names."""
    moves: tuple[Pin, ...] = ()
    """Packages that are moved or added. A move to the version that the case already pins is none."""
    as_of: date | None = None
    on: date | None = None
    """A date from `with`, which overrules both `as_of` and `deps`."""
    deps: Deps = Deps.ERA
    project: Project | None = None
    folder: Path | None = None
    """The case's folder, where its locks are."""

    @property
    def pins(self) -> tuple[Pin, ...]:
        moves = {pin.key: pin for pin in self.moves}
        kept = [pin.moved_to(moves[pin.key]) if pin.key in moves else pin for pin in self.own]
        named = {pin.key for pin in self.own}
        return (*kept, *(pin for pin in self.moves if pin.key not in named))

    @property
    def moved(self) -> bool:
        """Whether a version was changed. Adding a package at `*` changes none."""
        own = {pin.key for pin in self.own}
        return any(pin.version != ANY or pin.within or pin.key in own for pin in self.moves)


@dataclass(frozen=True)
class Request:
    python: Side | None
    julia: Side | None
    embedded: bool = False
    """Whether Python starts Julia through juliacall."""

    @property
    def sides(self) -> tuple[Side, ...]:
        return tuple(side for side in (self.python, self.julia) if side)

    @property
    def uses_pkg(self) -> bool:
        return bool(self.julia and (self.julia.pins or self.embedded))

    @property
    def asked(self) -> dict[str, str]:
        """The versions that are asked for, which is all that is known until the environment is built."""
        pins = {
            pin.name: pin.version for side in self.sides for pin in side.pins if pin.version != ANY
        }
        runtimes = {str(side.language): side.runtime for side in self.sides}
        return runtimes | pins | runtimes

    def __str__(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.asked.items())


def declared_in(case: Case, name: str) -> Language | None:
    """The language in which a case names a package or runtime, if it does."""
    prefix, _, bare = name.rpartition(":")
    if prefix or bare in tuple(Language):
        return Language(prefix or bare)
    key = name_key(bare)
    if key == JULIACALL and case.spec.julia:
        return Language.PYTHON
    return next(
        (each for each in case.languages if any(pin.key == key for pin in case.pins(each))), None
    )


def language_of(case: Case, name: str) -> Language:
    """Whose package a name is: the table that names it, else the language of the case's script."""
    return declared_in(case, name) or (
        Language.JULIA if case.spec.script.endswith(".jl") else Language.PYTHON
    )


def make_request(case: Case, moves: Mapping[str, str], deps: Deps, *, embedded: bool) -> Request:
    def side(language: Language) -> Side | None:
        table = case.spec.python if language is Language.PYTHON else case.spec.julia
        if table is None and not embedded:
            return None
        own = case.pins(language)
        wanted = (
            make_pin(language, name.rpartition(":")[2], version)
            for name, version in moves.items()
            if name not in (DATE, *Language) and language_of(case, name) is language
        )
        changes = _changes(own, wanted)
        return Side(
            language,
            moves.get(language, table.version if table else DEFAULT_PYTHON),
            own,
            changes,
            table.as_of if table else None,
            date.fromisoformat(moves[DATE]) if DATE in moves else None,
            deps if changes or deps is Deps.LATEST else Deps.ERA,
            case.project if language is Language.JULIA else None,
            case.folder if own else None,
        )

    return Request(side(Language.PYTHON), side(Language.JULIA), embedded)


def _changes(own: Iterable[Pin], wanted: Iterable[Pin]) -> tuple[Pin, ...]:
    def meaning(pin: Pin) -> object:
        return pin.key, parse_version(pin.version) or pin.version, pin.within

    present = set(map(meaning, own))
    last = {pin.key: pin for pin in wanted}
    return tuple(pin for _, pin in sorted(last.items()) if meaning(pin) not in present)
