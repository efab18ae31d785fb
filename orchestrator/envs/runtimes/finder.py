"""A version as a case writes it -> a runtime that starts."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from packaging.version import Version

from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.model import Download, Runtime
from orchestrator.envs.runtimes import installed
from orchestrator.envs.runtimes.conda import CondaForge
from orchestrator.envs.runtimes.official import Official
from orchestrator.envs.runtimes.probe import DoesNotStart, probe
from orchestrator.spec.versions import OLDEST_RUNTIME
from orchestrator.support.errors import EnvError, UsageError, did_you_mean
from orchestrator.support.files import digest
from orchestrator.support.once import Once
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.dates import today
from orchestrator.versions.releases import LATEST, nearest, parse_version

KIND = "runtimes"
SOURCES = (installed.NAME, Official.name, CondaForge.name)
_MOST_DOWNLOADS = 4
"""How many builds of a series are tried before giving up."""


class Source(Protocol):
    """Somewhere that runtimes are downloaded from."""

    name: str

    def identity(self) -> object: ...

    def listing(self, language: Language, task: Task) -> dict[str, Any]:
        """Each version on offer, with whatever `obtain` needs to know of it."""

    def size(self, language: Language, version: str, offer: Any, task: Task) -> int | None:
        """The bytes that `obtain` would download, if the source says."""

    def obtain(
        self, language: Language, version: str, offer: Any, folder: Path, task: Task
    ) -> Path:
        """Put the runtime in `folder`, and return its executable."""


def source_order() -> tuple[str, ...]:
    names = [
        name.strip().lower()
        for name in os.environ.get("REPRO_RUNTIME_SOURCES", "").split(",")
        if name.strip()
    ]
    for name in names:
        if name not in SOURCES:
            hint = did_you_mean(name, SOURCES)
            raise UsageError(
                f"REPRO_RUNTIME_SOURCES: {name!r} is not one of {', '.join(SOURCES)}{hint}"
            )
    return tuple(dict.fromkeys(names)) or SOURCES


def _is_series(wanted: str) -> bool:
    return wanted == LATEST or len(Version(wanted).release) < 3


def _fits(wanted: str, version: str) -> bool:
    have = Version(version)
    if not _is_series(wanted):
        return have == Version(wanted)
    prefix = () if wanted == LATEST else Version(wanted).release
    return not have.is_prerelease and have.release[: len(prefix)] == prefix


class Runtimes:
    def __init__(self, cache: Cache) -> None:
        self._cache, self.order = cache, source_order()
        self._sources: dict[str, Source] = {
            each.name: each for each in (Official(cache), CondaForge(cache))
        }
        self._listings = Once[tuple[str, Language, tuple[int, ...]], dict[str, Any]]()
        self._sizes = Once[str, int | None]()
        self._started = Once[Path, Facts]()

    def listing(
        self, source: str, language: Language, task: Task, series: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        """What one source offers, by version: of `series` at least. It is asked once for each command."""

        def ask() -> dict[str, Any]:
            if source == installed.NAME:
                found = installed.runtimes(language, self._cache, task, series)
                offers = {each.version: each for each in reversed(found)}
            else:
                task.say(f"listing {source} builds of {language}")
                offers = self._sources[source].listing(language, task)
            parsed = {text: parse_version(text) for text in offers}
            return {
                text: offers[text]
                for text, v in parsed.items()
                if v and v.release >= OLDEST_RUNTIME[language]
            }

        return self._listings.get((source, language, series), ask)

    def offered(
        self, language: Language, task: Task
    ) -> tuple[dict[str, list[str]], dict[str, EnvError]]:
        """The versions of each source, downloaded ones included; and why the others could not be listed."""
        versions, failures = {}, {}
        for source in self.order:
            try:
                versions[source] = list(self.listing(source, language, task))
            except EnvError as error:
                failures[source] = error
                versions[source] = [
                    runtime.version for runtime in self._from(source, language, LATEST, task)
                ]
        return versions, failures

    def _key(self, source: str, language: Language, version: str) -> str:
        return f"{language}-{version}-{source}"

    def _from(self, source: str, language: Language, wanted: str, task: Task) -> list[Runtime]:
        """What one source has already put on this machine."""
        if source == installed.NAME:
            series = (
                Version(wanted).release[:2]
                if language is Language.PYTHON and wanted != LATEST
                else ()
            )
            listed = self.listing(source, language, task, series)
            return [each for version, each in listed.items() if _fits(wanted, version)]
        found = []
        for folder in (self._cache.home / KIND).glob(self._key(source, language, "*")):
            facts = self._cache.ready(KIND, folder.name)
            if facts and _fits(wanted, facts["version"]) and self._cache.whole(KIND, folder.name):
                with contextlib.suppress(EnvError):  # `_obtain` says why it does not start
                    found.append(self._start(source, language, facts, task))
        return found

    def _start(self, source: str, language: Language, download: Facts, task: Task) -> Runtime:
        executable = Path(download["executable"])
        facts = self._started.get(
            executable, lambda: probe(language, executable, self._cache, task, ours=True)
        )
        if parse_version(facts["version"]) != Version(download["version"]):
            raise EnvError(
                Cause.BROKEN, f"its {download['version']} turns out to be {facts['version']}"
            )
        return Runtime(language, source=source, **{**facts, "version": download["version"]})

    def at_hand(self, language: Language, wanted: str, task: Task) -> list[Runtime]:
        """The runtimes that fit and need no download."""
        return [
            runtime
            for source in self.order
            for runtime in self._from(source, language, wanted, task)
        ]

    def find(
        self,
        language: Language,
        wanted: str,
        task: Task,
        *,
        accept: Callable[[Runtime], bool] = lambda _: True,
        before_download: Callable[[], None] = lambda: None,
    ) -> Runtime:
        if runtime := self._settled(language, wanted, task, accept):
            return runtime
        runtime = self._obtain(language, wanted, task, accept, before_download)
        if _is_series(wanted):
            note = {"day": str(today()), "version": runtime.version}
            self._cache.remember(KIND, self._series_key(language, wanted), note)
        return runtime

    def _series_key(self, language: Language, wanted: str) -> str:
        return digest(
            language, wanted, self.order, [each.identity() for each in self._sources.values()]
        )

    def _settled(
        self,
        language: Language,
        wanted: str,
        task: Task,
        accept: Callable[[Runtime], bool] = lambda _: True,
    ) -> Runtime | None:
        """The runtime to use, if that is known without asking any source."""
        at_hand = list(filter(accept, self.at_hand(language, wanted, task)))
        if not _is_series(wanted):
            return next(iter(at_hand), None)
        if wanted == LATEST:
            return None
        own = [runtime for runtime in at_hand if runtime.source == installed.NAME == self.order[0]]
        if own and language is Language.PYTHON:
            return _newest(own)  # as uv does
        # Which release of a series is the newest is asked once a day, so that a warm run needs no network.
        note = self._cache.recall(KIND, self._series_key(language, wanted)) or {}
        if note.get("day") == str(today()) and any(
            each.version == note.get("version") for each in at_hand
        ):
            return _newest(at_hand)
        return None

    def forecast(self, language: Language, wanted: str, task: Task) -> Runtime | Download | None:
        """What `find` would use or else download; None if it has nothing to try."""
        if runtime := self._settled(language, wanted, task):
            return runtime
        versions, _ = self.offered(language, task)
        for version, source in self._best_first(wanted, versions)[:_MOST_DOWNLOADS]:
            if here := self._from(source, language, version, task):
                return here[0]
            if self._cache.ready(KIND, self._key(source, language, version)):
                continue  # it is here, and does not start
            download, reachable = self._sized(source, language, version, task)
            if reachable:
                return download
        return None

    def _best_first(self, wanted: str, versions: dict[str, list[str]]) -> list[tuple[str, str]]:
        """Each version that fits, with its source."""
        offers = [
            (version, source)
            for source in self.order
            for version in versions[source]
            if _fits(wanted, version)
        ]
        return sorted(offers, key=lambda offer: Version(offer[0]), reverse=True)

    def _sized(
        self, source: str, language: Language, version: str, task: Task
    ) -> tuple[Download, bool]:
        """The download, and whether its source answered."""
        what = f"{language} {version} ({source})"

        def ask() -> int | None:
            offer = self.listing(source, language, task)[version]
            return self._sources[source].size(language, version, offer, task)

        try:
            return Download(what, self._sizes.get(what, ask)), True
        except EnvError as error:
            return Download(what), error.cause is not Cause.UNREACHABLE

    def _obtain(
        self,
        language: Language,
        wanted: str,
        task: Task,
        accept: Callable[[Runtime], bool],
        check: Callable[[], None],
    ) -> Runtime:
        check()
        versions, failures = self.offered(language, task)
        downloads = 0
        for version, source in self._best_first(wanted, versions):
            runtime = next(iter(self._from(source, language, version, task)), None)
            gone = source in failures and failures[source].cause is Cause.UNREACHABLE
            if runtime is None and not gone and downloads < _MOST_DOWNLOADS:
                downloads += 1
                try:
                    runtime = self._download(source, language, version, task)
                except EnvError as error:
                    failures[source] = error
            if runtime and accept(runtime):
                return runtime
        raise _not_found(
            language, wanted, failures, (each for listed in versions.values() for each in listed)
        )

    def _download(self, source: str, language: Language, version: str, task: Task) -> Runtime:
        def build(folder: Path) -> Facts:
            offer = self.listing(source, language, task)[version]
            sized, _ = self._sized(source, language, version, task)
            task.say(f"downloading {sized}")
            executable = self._sources[source].obtain(language, version, offer, folder, task)
            if not executable.is_file():
                raise EnvError(Cause.BROKEN, f"its download has no bin/{executable.name}")
            download = {"version": version, "executable": str(executable)}
            # One that does not start is kept: the cause is on this machine, and another download would fare no better.
            with contextlib.suppress(DoesNotStart):
                self._start(source, language, download, task)
            return download

        folder, download = self._cache.ensure(
            KIND, self._key(source, language, version), build, task, _essentials
        )
        try:
            return self._start(source, language, download, task)
        except DoesNotStart as error:
            raise EnvError(error.cause, f"{error}, and is kept in {folder}", error.output) from None


def _newest(runtimes: Iterable[Runtime]) -> Runtime:
    return max(runtimes, key=lambda runtime: Version(runtime.version))


def _essentials(folder: Path) -> Iterable[Path]:
    """The programs and libraries. Checking all of a runtime's ten thousand files would slow every run."""
    patterns = ("bin/julia", "bin/python3*", "lib/*.so*", "lib/julia/*", "lib/python3*/*.py")
    return (
        path
        for root in ("", "*/")
        for pattern in patterns
        for path in folder.glob(root + pattern)
        if path.is_file()
    )


def _not_found(
    language: Language, wanted: str, failures: dict[str, EnvError], listed: Iterable[str]
) -> EnvError:
    causes = {error.cause for error in failures.values()}
    # A build that was found and is no good is a harder fact than a source that did not answer.
    cause = next(
        (each for each in (Cause.BROKEN, Cause.UNREACHABLE) if each in causes), Cause.UNAVAILABLE
    )
    reasons = [f"{source}: {error}" for source, error in failures.items()]
    others = (
        version
        for version in listed
        if not _fits(wanted, version) and not Version(version).is_prerelease
    )
    if wanted != LATEST and (close := nearest(wanted, others)):
        reasons.append(f"the nearest to be had are {', '.join(close)}")
    remedy = f"Install it and put it on PATH, or try another with --with {language}=VERSION"
    message = f"{language} {wanted} cannot be had ({'; '.join(reasons) or 'no source offers it'}). {remedy}"
    return EnvError(cause, message, "\n".join(error.output for error in failures.values()))
