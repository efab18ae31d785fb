"""A version as a case writes it -> a runtime that starts."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from packaging.version import Version

from orchestrator.envs.cache import Cache, Facts, Task
from orchestrator.envs.model import Runtime, today
from orchestrator.envs.once import Once
from orchestrator.envs.runtimes import installed
from orchestrator.envs.runtimes.conda import CondaForge
from orchestrator.envs.runtimes.official import Official
from orchestrator.envs.runtimes.probe import probe
from orchestrator.errors import EnvError, UsageError, did_you_mean
from orchestrator.files import digest
from orchestrator.spec.versions import LATEST, OLDEST_RUNTIME, nearest, parse_version
from orchestrator.vocabulary import Cause, Language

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

    def obtain(self, language: Language, version: str, offer: Any, folder: Path, task: Task) -> Path:
        """Put the runtime in `folder`, and return its executable."""


def source_order() -> tuple[str, ...]:
    names = [name.strip().lower() for name in os.environ.get("REPRO_RUNTIME_SOURCES", "").split(",") if name.strip()]
    for name in names:
        if name not in SOURCES:
            hint = did_you_mean(name, SOURCES)
            raise UsageError(f"REPRO_RUNTIME_SOURCES: {name!r} is not one of {', '.join(SOURCES)}{hint}")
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
        self._sources: dict[str, Source] = {each.name: each for each in (Official(cache), CondaForge(cache))}
        self._listings = Once[tuple[str, Language, tuple[int, ...]], dict[str, Any]]()

    def listing(self, source: str, language: Language, task: Task, series: tuple[int, ...] = ()) -> dict[str, Any]:
        """What one source offers, by version: of `series` at least. It is asked once for each command."""

        def ask() -> dict[str, Any]:
            if source == installed.NAME:
                found = installed.runtimes(language, self._cache, task, series)
                offers = {each.version: each for each in reversed(found)}
            else:
                task.say(f"listing {source} builds of {language}")
                offers = self._sources[source].listing(language, task)
            parsed = {text: parse_version(text) for text in offers}
            return {text: offers[text] for text, v in parsed.items() if v and v.release >= OLDEST_RUNTIME[language]}

        return self._listings.get((source, language, series), ask)

    def offered(self, language: Language, task: Task) -> tuple[dict[str, list[str]], dict[str, EnvError]]:
        """The versions of each source, downloaded ones included; and why the others could not be listed."""
        versions, failures = {}, {}
        for source in self.order:
            try:
                versions[source] = list(self.listing(source, language, task))
            except EnvError as error:
                failures[source] = error
                versions[source] = [runtime.version for runtime in self._from(source, language, LATEST, task)]
        return versions, failures

    def _key(self, source: str, language: Language, version: str) -> str:
        return f"{language}-{version}-{source}"

    def _from(self, source: str, language: Language, wanted: str, task: Task) -> list[Runtime]:
        """What one source has already put on this machine."""
        if source == installed.NAME:
            series = Version(wanted).release[:2] if language is Language.PYTHON and wanted != LATEST else ()
            listed = self.listing(source, language, task, series)
            return [each for version, each in listed.items() if _fits(wanted, version)]
        keys = (folder.name for folder in (self._cache.home / KIND).glob(self._key(source, language, "*")))
        fitting = (key for key in keys if (facts := self._cache.ready(KIND, key)) and _fits(wanted, facts["version"]))
        return [Runtime(language, source=source, **facts) for key in fitting if (facts := self._cache.whole(KIND, key))]

    def at_hand(self, language: Language, wanted: str, task: Task) -> list[Runtime]:
        """The runtimes that fit and need no download."""
        return [runtime for source in self.order for runtime in self._from(source, language, wanted, task)]

    def find(
        self,
        language: Language,
        wanted: str,
        task: Task,
        *,
        accept: Callable[[Runtime], bool] = lambda _: True,
        before_download: Callable[[], None] = lambda: None,
    ) -> Runtime:
        at_hand = list(filter(accept, self.at_hand(language, wanted, task)))
        if not _is_series(wanted):
            return at_hand[0] if at_hand else self._obtain(language, wanted, task, accept, before_download)
        own = [runtime for runtime in at_hand if runtime.source == installed.NAME == self.order[0]]
        if own and language is Language.PYTHON and wanted != LATEST:
            return max(own, key=lambda runtime: Version(runtime.version))  # as uv does
        # Which release of a series is the newest is asked once a day, so that a warm run needs no network.
        key = digest(language, wanted, self.order, [each.identity() for each in self._sources.values()])
        note = self._cache.recall(KIND, key) or {}
        if wanted != LATEST and note.get("day") == str(today()) and note.get("version") in [r.version for r in at_hand]:
            return max(at_hand, key=lambda runtime: Version(runtime.version))
        runtime = self._obtain(language, wanted, task, accept, before_download)
        self._cache.remember(KIND, key, {"day": str(today()), "version": runtime.version})
        return runtime

    def _obtain(
        self, language: Language, wanted: str, task: Task, accept: Callable[[Runtime], bool], check: Callable[[], None]
    ) -> Runtime:
        check()
        versions, failures = self.offered(language, task)
        offers = [(version, source) for source in self.order for version in versions[source] if _fits(wanted, version)]
        downloads = 0
        for version, source in sorted(offers, key=lambda offer: Version(offer[0]), reverse=True):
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
        raise _not_found(language, wanted, failures, (each for listed in versions.values() for each in listed))

    def _download(self, source: str, language: Language, version: str, task: Task) -> Runtime:
        def build(folder: Path) -> Facts:
            offer = self.listing(source, language, task)[version]
            task.say(f"downloading {language} {version} ({source})")
            executable = self._sources[source].obtain(language, version, offer, folder, task)
            try:
                facts = probe(language, executable, {}, self._cache, task)
            except EnvError:
                # conda-forge's Julia 1.8.2 and 1.8.3 load the system's libstdc++, which is too old for them.
                if not (library := folder / "lib" / "libstdc++.so.6").exists():
                    raise
                preload = {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": str(_alone(library))}
                facts = probe(language, executable, preload, self._cache, task)
            if parse_version(facts["version"]) != Version(version):
                raise EnvError(Cause.BROKEN, f"its {version} turns out to be {facts['version']}")
            return {**facts, "version": version}

        _, facts = self._cache.ensure(KIND, self._key(source, language, version), build, task, _essentials)
        return Runtime(language, source=source, **facts)


def _essentials(folder: Path) -> Iterable[Path]:
    """The programs and libraries. Checking all of a runtime's ten thousand files would slow every run."""
    patterns = ("bin/julia", "bin/python3*", "lib/*.so*", "lib/julia/*", "lib/python3*/*.py")
    return (
        path for root in ("", "*/") for pattern in patterns for path in folder.glob(root + pattern) if path.is_file()
    )


def _alone(library: Path) -> Path:
    """A folder that holds only this library. LD_PRELOAD cannot name a path with a space in it."""
    folder = library.parent / "preload"
    folder.mkdir()
    (folder / library.name).symlink_to(library)
    return folder


def _not_found(language: Language, wanted: str, failures: dict[str, EnvError], listed: Iterable[str]) -> EnvError:
    causes = {error.cause for error in failures.values()}
    # A build that was found and is no good is a harder fact than a source that did not answer.
    cause = next((each for each in (Cause.BROKEN, Cause.UNREACHABLE) if each in causes), Cause.UNAVAILABLE)
    reasons = [f"{source}: {error}" for source, error in failures.items()]
    others = (version for version in listed if not _fits(wanted, version) and not Version(version).is_prerelease)
    if wanted != LATEST and (close := nearest(wanted, others)):
        reasons.append(f"the nearest to be had are {', '.join(close)}")
    remedy = f"Install it and put it on PATH, or try another with --with {language}=VERSION"
    message = f"{language} {wanted} cannot be had ({'; '.join(reasons) or 'no source offers it'}). {remedy}"
    return EnvError(cause, message, "\n".join(error.output for error in failures.values()))
