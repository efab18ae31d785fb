"""What a case asks of one language."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from orchestrator.support.vocabulary import Deps, Language
from orchestrator.versions.pins import Pin, is_open


@dataclass(frozen=True)
class Project:
    """A folder that names packages in the language's own format, and that cases may share."""

    folder: Path
    text: str
    preferences: str
    pins: tuple[Pin, ...]


@dataclass(frozen=True)
class Suite:
    """Whose own tests a case runs: a project's in a folder, or a package's."""

    folder: Path | None = None
    package: str = ""
    extras: tuple[str, ...] | None = None
    """The extras and groups that the tests need. None leaves it to their names."""


@dataclass(frozen=True)
class Side:
    """One language's part of a request."""

    language: Language
    runtime: str
    own: tuple[Pin, ...] = ()
    """The packages that the case names."""
    moves: tuple[Pin, ...] = ()
    """Packages that are moved or added. A move to the case's own version is left out."""
    as_of: date | None = None
    on: date | None = None
    """A date from `with`, which overrules both `as_of` and `deps`."""
    deps: Deps = Deps.ERA
    project: Project | None = None
    folder: Path | None = None
    """The case's folder, where its locks are."""
    confined: bool = False
    """Whether its packages' own code runs only in the sandbox, even while they are installed."""
    trusted: bool = True
    """If not, no code of its packages runs with the network or a secret while they are built."""
    own_checkouts: bool = True
    """If not, the same holds for the builds of its checkouts, which someone else can edit."""
    nightly_index: str = ""
    """Where the case says that its packages' nightlies are."""
    suite: Suite | None = None
    """The project whose test dependencies are added to the pins when the side is built."""

    @property
    def pins(self) -> tuple[Pin, ...]:
        """The case's own packages, as moved, and then those that are added."""
        moves = {pin.key: pin for pin in self.moves}
        kept = [pin.moved_to(moves[pin.key]) if pin.key in moves else pin for pin in self.own]
        named = {pin.key for pin in self.own}
        added = [pin for pin in self.moves if pin.key not in named]
        return (*kept, *added)

    @property
    def moved(self) -> bool:
        """Whether a version was changed. Adding a package at `*` changes none."""
        named = {pin.key for pin in self.own}
        return any(pin.key in named or not is_open(pin) for pin in self.moves)
