"""What an axis provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from orchestrator.algorithms.ancestry import Ancestry
from orchestrator.envs.environment import Environment
from orchestrator.envs.installer import Installer
from orchestrator.features.bisect.question import Question
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language


@dataclass(frozen=True)
class MovedPackage:
    language: Language
    name: str
    """As its index or registry spells it."""
    argument: str
    """As `--with` takes it."""


@dataclass(frozen=True)
class Line:
    """An axis's versions, with the pin among them."""

    name: str
    versions: tuple[str, ...]
    """Oldest first."""
    pin: str
    package: MovedPackage | None = None
    """The one that is moved, if that is not a runtime or the date."""
    of_releases: bool = False
    """Whether the versions are the package's releases, which have dates and tags."""
    unobtainable: frozenset[str] = frozenset()
    """Versions that exist, and that no source offers, or none for the pin's runtime."""
    setting: Callable[[str], str] = str
    """A version as `--with` takes it."""
    subjects: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    passed_over: tuple[str, ...] = ()
    """The newer pre-releases that `--pre` would add."""
    branching: Ancestry | None = None
    """Without it, each version descends from the one before."""

    @cached_property
    def ancestry(self) -> Ancestry:
        return self.branching or Ancestry.of(self.versions, lambda lower, higher: False)

    def move_to(self, version: str) -> dict[str, str]:
        name = self.package.argument if self.package else self.name
        return {name: self.setting(version)}


class Axis(Protocol):
    def claims(self, question: Question, environment: Environment | None) -> bool:
        """Whether a question is about this axis. It is first asked without an environment."""

    def check(self, question: Question, installer: Installer, task: Task) -> None:
        """Refuse what can be refused without that environment, which may take minutes to build."""

    def line(
        self, question: Question, environment: Environment, installer: Installer, task: Task
    ) -> Line: ...
