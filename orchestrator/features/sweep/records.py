"""What earlier sweeps found of each issue, and whether it still holds."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version
from pydantic import ValidationError

from orchestrator.engine.engine import Engine
from orchestrator.envs.checkout import read_checkout
from orchestrator.envs.hashes import sha256_of
from orchestrator.features.sweep.reports import Report
from orchestrator.features.triage.triage import TriageOptions
from orchestrator.spec.case import CASE_FILE
from orchestrator.spec.moves import runtime_named
from orchestrator.store.sweep import Basis, State, Sweep, SweptIssue
from orchestrator.support.errors import EnvError, NoSuchPackage
from orchestrator.support.files import digest
from orchestrator.support.once import Once
from orchestrator.support.vocabulary import Language
from orchestrator.versions.releases import LATEST, parse_version
from orchestrator.versions.sources import is_path

_NOTES = "sweeps"


def _last_state(issue: SweptIssue | None) -> State | None:
    if issue is None:
        return None
    return issue.state if issue.finished else issue.was


class Records:
    """A sweep with a build has records of its own, and starts from those of one without."""

    def __init__(
        self, engine: Engine, source: str, asked: TriageOptions, baseline: Sweep | None
    ) -> None:
        self._engine, self._cache, self._asked = engine, engine.installer.cache, asked
        self._root = asked.root or Path("cases")
        self._places = list(dict.fromkeys([digest(source, asked.builds), digest(source, {})]))
        self._baseline = {each.id: each for each in baseline.issues} if baseline else None
        self._options = (version("repro-orchestrator"), asked.model, asked.sandbox)
        self._listings = Once[str, str]()
        self.unlisted: set[str] = set()
        """The packages whose releases could not be listed, so that a new one may be missed."""
        self._build = digest(
            {name: self._content(name, each) for name, each in asked.builds.items()}
        )
        self.has_any = baseline is not None

    def save(self, issue: SweptIssue) -> None:
        with self._cache.disk_errors():
            key = digest(self._places[0], issue.id)
            self._cache.remember(_NOTES, key, issue.model_dump(mode="json"))

    def stamped(self, issue: SweptIssue, releases: Mapping[str, str]) -> SweptIssue:
        """With the case, the build and the releases that its answer now rests on."""
        assert issue.basis
        basis = {
            "case": self._case_files(issue.case),
            "build": self._build if issue.case else "",
            "releases": releases or issue.basis.releases,
        }
        return issue.model_copy(update={"basis": issue.basis.model_copy(update=basis)})

    def _stored(self, id_: str) -> SweptIssue | None:
        for place in self._places:
            with suppress(ValidationError):
                return SweptIssue.model_validate(self._cache.recall(_NOTES, digest(place, id_)))
        return None

    def pending(self, report: Report) -> SweptIssue:
        """An issue with no answer yet, though with its earlier state and its case."""
        earlier = self._stored(report.id)
        last = earlier if self._baseline is None else self._baseline.get(report.id)
        self.has_any |= last is not None
        earlier = earlier or last
        case = earlier.case if earlier else None
        return SweptIssue(
            id=report.id,
            title=report.title,
            url=report.url,
            was=_last_state(last),
            case=case if case and (self._root / case / CASE_FILE).is_file() else None,
            basis=earlier.basis if earlier else None,
        )

    def as_it_stands(self, report: Report) -> SweptIssue:
        """For a report that has been read: as much of its earlier answer as still holds."""
        issue, thread = self.pending(report), digest(report.text, self._options)
        earlier = self._stored(report.id) or (self._baseline or {}).get(report.id)
        if earlier is None or earlier.basis is None or earlier.basis.thread != thread:
            identity = issue.basis.identity if issue.basis else report.identity
            return issue.model_copy(update={"basis": Basis(thread=thread, identity=identity)})
        if self._holds(earlier, earlier.basis):
            return earlier.model_copy(update={"was": issue.was, "title": issue.title})
        turns = 0 if earlier.finished else earlier.basis.turns
        return issue.model_copy(update={"basis": earlier.basis.model_copy(update={"turns": turns})})

    def _holds(self, issue: SweptIssue, basis: Basis) -> bool:
        if basis.failed or issue.state is State.PENDING:
            return False
        if issue.case and (basis.case, basis.build) != (self._case_files(issue.case), self._build):
            return False
        now = self.releases(basis.releases)
        return all(now[name] in (then, "") for name, then in basis.releases.items())

    def _case_files(self, name: str | None) -> str:
        """A digest; empty if there is no such case."""
        if name is None:
            return ""
        folder = self._root / name
        files = {str(each.relative_to(folder)): each for each in folder.rglob("*")}
        hashes = {path: sha256_of(file) for path, file in files.items() if file.is_file()}
        return digest(hashes) if hashes else ""

    def _content(self, name: str, build: str) -> str:
        """Only building tells what a branch or a nightly holds, so it never passes for the same."""
        if build == LATEST or parse_version(build):
            return build
        if not is_path(build) or runtime_named(name):
            return uuid.uuid4().hex
        if Path(build).is_file():
            return sha256_of(Path(build))
        with self._engine.task(name) as task:
            return read_checkout(Path(build), self._cache, task, confined=True).provenance.sha256

    def releases(self, names: Iterable[str]) -> Mapping[str, str]:
        """A digest for each runtime or `language:package`; empty if they cannot be listed."""
        digests = dict.fromkeys(names, "")
        for name in digests:
            try:
                digests[name] = self._listings.get(name, partial(self._listing, name))
            except EnvError:
                self.unlisted.add(name.rpartition(":")[2])
        return digests

    def _listing(self, name: str) -> str:
        language, _, package = name.partition(":")
        installer = self._engine.installer
        with self._engine.task(package or language) as task:
            if not package:
                by_source, _ = installer.runtimes.offered(Language(language), task)
                offered = {each for versions in by_source.values() for each in versions}
                final = (each for each in map(Version, offered) if not each.is_prerelease)
                return digest(max(final, default=None))
            try:
                releases = installer.ecosystem(Language(language)).releases(package, task)
            except NoSuchPackage:  # such as one of Julia's standard library
                releases = []
        sound = [each for each in releases if not each.yanked]
        return digest([each.version for each in sound if each.final] or len(sound))
