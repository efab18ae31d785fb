"""The values that pass between resolving, installing and running."""

import platform
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

from packaging.specifiers import SpecifierSet
from packaging.version import Version
from rich.filesize import decimal

from orchestrator.languages.side import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import minor_of, nearest, parse_version
from orchestrator.versions.sources import GitRef, Source, Unpublished, parse_source

PLATFORM = f"{sys.platform}-{platform.machine()}"


@dataclass(frozen=True)
class Provenance:
    """Which build a package or a runtime is, where its version does not say."""

    origin: str
    """The path or the address that it was taken from."""
    sha256: str
    """The hash of its content."""
    commit: str = ""
    dirty: bool = False
    """Whether it has changes that its commit lacks."""


@dataclass(frozen=True)
class Build:
    """An unpublished package, as it was when it was taken into the cache."""

    provenance: Provenance
    stand_in: str
    """The version that is resolved in its place: a revision or a file in the cache."""
    file: str = ""
    """What is installed, if that is not the stand-in."""


@dataclass(frozen=True)
class Runtime:
    """A language's interpreter or compiler, which has been seen to start."""

    language: Language
    version: str
    source: str
    executable: str
    build: str
    """How the build describes itself."""
    openssl: str = ""
    """The version that it is linked with, if it can embed another language."""
    env: Mapping[str, str] = field(default_factory=dict)
    """What it needs in order to start."""
    provenance: Provenance | None = None
    """For one that is no release."""
    launcher: str = ""
    """A program that the user named, and that starts `executable`."""

    @property
    def content(self) -> tuple[str, ...]:
        """A runtime's identity in cache keys, since it may be rebuilt in the same place."""
        return (self.provenance.sha256,) if self.provenance else ()


@dataclass(frozen=True)
class Download:
    """Something that has yet to be fetched."""

    what: str
    size: int | None = None
    """In bytes; None if its source does not say beforehand."""
    estimated: bool = False

    def __str__(self) -> str:
        if self.size is None:
            return f"{self.what}, of unknown size"
        return f"{self.what}, {'about ' if self.estimated else ''}{decimal(self.size)}"


@dataclass(frozen=True)
class Release:
    version: str
    yanked: bool = False
    built_for: frozenset[str] = frozenset()
    """The runtime's series for which it is published ready-built, on this platform."""
    is_compiled: bool = False
    """Whether it is published for each platform apart, so that its source needs a compiler."""
    has_source: bool = True
    needs: SpecifierSet = field(default_factory=SpecifierSet)
    """The runtime's versions that it says it runs on."""

    def fits(self, runtime: str, *, from_source: bool = True) -> bool:
        """False if its metadata shows that it cannot be installed for a version of the runtime."""
        is_offered = (self.has_source and from_source) or minor_of(runtime) in self.built_for
        version = parse_version(runtime)  # a build of a runtime may have any name
        return is_offered and (version is None or self.needs.contains(version.base_version))

    @property
    def final(self) -> bool:
        return not Version(self.version).is_prerelease


@dataclass(frozen=True)
class Resolution:
    """Every package at one version, in the language's lock format."""

    lock: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    as_of: date | None = None
    project: str = ""
    commits: Mapping[str, GitRef | Unpublished] = field(default_factory=dict)
    """For each package that is no release, what asks for it again."""
    builds: Mapping[str, Build] = field(default_factory=dict)
    """The builds of the unpublished packages."""

    @property
    def refs(self) -> list[GitRef]:
        """The revisions that installing it clones."""
        stand_ins = (parse_source(build.stand_in) for build in self.builds.values())
        sources: list[Source] = [*self.commits.values(), *stand_ins]
        return [source for source in sources if isinstance(source, GitRef)]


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
    sourced: Mapping[str, GitRef] = field(default_factory=dict)
    """The dependencies that its revisions take from a repository, and not from the index."""


def not_a_release(name: str) -> EnvError:
    """The error for an untrusted case's lock that holds something other than a release."""
    problem = f"the lock takes {name} from elsewhere than a release, and the case is untrusted"
    return EnvError(Cause.UNAVAILABLE, f"{problem}; read it, and then pass --trust")


def no_such_release(name: str, version: str, available: Iterable[str]) -> EnvError:
    problem = f"{name} {version} does not exist"
    if close := nearest(version, available):
        problem += f"; the nearest are {', '.join(close)}"
    return EnvError(Cause.UNAVAILABLE, problem)


def no_known_repository(name: str) -> EnvError:
    problem = f"{name} does not say where its repository is; name it, as in {name}=git+URL@REV"
    return EnvError(Cause.UNAVAILABLE, problem)
