"""The values that pass between resolving, installing and running, and what a language must provide."""

import platform
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Protocol

from packaging.version import Version
from rich.filesize import decimal

from orchestrator.spec.locks import Lock
from orchestrator.spec.request import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import nearest

PLATFORM = f"{sys.platform}-{platform.machine()}"


@dataclass(frozen=True)
class Runtime:
    """A Python or a Julia that has been seen to start."""

    language: Language
    version: str
    source: str
    executable: str
    build: str
    """How the build describes itself."""
    openssl: str = ""
    """Python only: the version that it is linked with."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What it needs in order to start."""


@dataclass(frozen=True)
class Download:
    """Something that has yet to be fetched."""

    what: str
    size: int | None = None
    """In bytes; None if its source does not say beforehand."""

    def __str__(self) -> str:
        return f"{self.what}, {'of unknown size' if self.size is None else decimal(self.size)}"


@dataclass(frozen=True)
class Release:
    version: str
    yanked: bool = False

    @property
    def final(self) -> bool:
        return not Version(self.version).is_prerelease


@dataclass(frozen=True)
class Resolution:
    """Every package at one version: a requirements file with hashes, or a Manifest and its Project."""

    lock: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    as_of: date | None = None
    project: str = ""
    commits: Mapping[str, str] = field(default_factory=dict)
    """`git+URL@SHA` for each package that comes from a repository."""


@dataclass(frozen=True)
class Plan:
    """One attempt at resolving. Its pins name no `latest`, and their revisions are commits."""

    side: Side
    runtime: Runtime
    pins: tuple[Pin, ...]
    as_of: date
    held: Resolution | None = None
    """Versions to keep wherever they still fit."""
    openssl: str = ""
    """The OpenSSL of the Python that will embed this Julia."""


class Ecosystem(Protocol):
    """A language's packages."""

    def identity(self) -> object:
        """Which index or registry this is, so that its resolutions are not taken for another's."""

    def check_reachable(self, side: Side, task: Task) -> None:
        """Fail now if the packages cannot be had, rather than after a runtime has been downloaded."""

    def releases(self, name: str, task: Task) -> list[Release]:
        """Oldest first."""

    def released(self, name: str, version: str, task: Task) -> date: ...

    def resolve(self, plan: Plan, task: Task) -> Resolution: ...

    def read_lock(self, side: Side, lock: Lock) -> Resolution: ...

    def download_size(
        self, resolution: Callable[[], Resolution | None], runtime: str, task: Task
    ) -> int | None:
        """The most bytes that installing for this version of the runtime could download, if that can be known."""

    def install(self, side: Side, runtime: Runtime, resolution: Resolution, task: Task) -> Path:
        """The environment's folder in the cache."""


def no_such_release(name: str, version: str, available: Iterable[str]) -> EnvError:
    close = ", ".join(nearest(version, available))
    return EnvError(
        Cause.UNAVAILABLE,
        f"{name} {version} does not exist" + (f"; the nearest are {close}" if close else ""),
    )
