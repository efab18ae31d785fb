"""What a bisect moves: a package, a runtime, the date, or a repository's commits."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from packaging.version import Version

from orchestrator.envs.builder import Builder
from orchestrator.envs.git import Commit, Repository
from orchestrator.support.errors import EnvError, UsageError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.dates import DATE, clean_date, today
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import LATEST, parse_version
from orchestrator.versions.sources import GitRef, clean_version

_JULIA_SERIES = {(1, 6): 7, (1, 7): 3, (1, 8): 5, (1, 9): 4, (1, 10): 11, (1, 11): 9, (1, 12): 5}
"""The last patch release that is known to exist. Without the official list, a gap would pass for no gap at all."""
_MOST_DAYS = 20 * 366


@dataclass(frozen=True)
class Axis:
    name: str
    versions: tuple[str, ...]
    """Oldest first."""
    pin: str
    unobtainable: frozenset[str] = frozenset()
    """Versions that exist, and that no source offers."""
    setting: Callable[[str], str] = str
    """A version as `--with` takes it."""
    subjects: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Limits:
    """`--from` and `--to`, both included. A series such as 1.10 includes all of its releases."""

    low: str | None = None
    high: str | None = None

    def _version(self, option: str, text: str | None) -> Version | None:
        try:
            return (
                None
                if text is None or clean_version(text) == LATEST
                else Version(clean_version(text))
            )
        except ValueError:
            raise UsageError(f"{option}: {text!r} is not a version") from None

    def admit(self, version: str) -> bool:
        low, high, have = (
            self._version("--from", self.low),
            self._version("--to", self.high),
            Version(version),
        )
        in_series = (
            high is not None
            and not high.is_prerelease
            and have.release[: len(high.release)] == high.release
        )
        return (low is None or have >= low) and (
            high is None or have <= high or (in_series and not high.local)
        )

    def days(self) -> tuple[date | None, date | None]:
        try:
            return clean_date(self.low) if self.low else None, clean_date(
                self.high
            ) if self.high else None
        except ValueError as error:
            raise UsageError(f"--from and --to are dates here: {error}") from None

    def refusal(self, name: str, pin: str) -> UsageError:
        span = f"{self.low or 'the oldest'} to {self.high or 'the newest'}"
        return UsageError(
            f"the range {span} leaves out the pin, {name} {pin}; a bisect starts there. "
            f"To start elsewhere, pass --with {name}=VERSION"
        )


def _ordered(name: str, pin: str, others: Iterable[str], limits: Limits) -> tuple[str, ...]:
    if not limits.admit(pin):
        raise limits.refusal(name, pin)
    by_version = {
        Version(text): text
        for text in (*others, pin)
        if text == pin or not Version(text).is_prerelease
    }
    return tuple(text for _, text in sorted(by_version.items()) if limits.admit(text))


def releases_of(name: str, language: Language, builder: Builder, task: Task) -> list[str]:
    try:
        return [release.version for release in builder.ecosystems[language].releases(name, task)]
    except EnvError as error:
        if error.cause is Cause.UNAVAILABLE and "has no package" in str(error):
            raise UsageError(f"--over {name}: {error}") from None
        raise


def package_axis(name: str, pin: str, releases: Iterable[str], limits: Limits) -> Axis:
    return Axis(name, _ordered(name, pin, releases, limits), pin)


def runtime_axis(
    language: Language, pin: str, limits: Limits, builder: Builder, task: Task
) -> Axis:
    by_source, failures = builder.runtimes.offered(language, task)
    offered = {pin, *(version for versions in by_source.values() for version in versions)}
    complete = "official" in by_source and "official" not in failures
    last = dict(_JULIA_SERIES) if language is Language.JULIA and not complete else {}
    for version in (each for each in map(Version, offered) if not each.is_prerelease):
        last[version.major, version.minor] = max(
            version.micro, last.get((version.major, version.minor), 0)
        )
    existing = {
        f"{major}.{minor}.{patch}"
        for (major, minor), top in last.items()
        for patch in range(top + 1)
    }
    notes = tuple(
        f"The {source} builds could not be listed, so newer releases may exist: {e}."
        for source, e in failures.items()
    )
    return Axis(
        str(language),
        _ordered(str(language), pin, existing, limits),
        pin,
        frozenset(existing - offered),
        notes=notes,
    )


def date_axis(pin: date, newest_pin: date | None, limits: Limits) -> Axis:
    """By default from the release of the newest pinned package, or a year back without one, until today."""
    low, high = limits.days()
    first = low or min(pin, newest_pin or pin - timedelta(days=365))
    last = min(high or today(), today())
    if not first <= min(pin, today()) <= last:
        raise limits.refusal(DATE, str(pin))
    first = max(first, last - timedelta(days=_MOST_DAYS))
    days = tuple(str(first + timedelta(days=n)) for n in range((last - first).days + 1))
    return Axis(DATE, days, str(min(pin, today())))


def tagged(repository: Repository, name: str, version: str, task: Task) -> Commit | None:
    """A release's commit, by the usual ways to spell its tag."""
    repository.update(task)
    for tag in repository.read("tag", "--list", task=task).decode(errors="replace").split():
        for prefix, number in ((tag[:n], tag[n:]) for n in range(len(tag)) if tag[n].isdigit()):
            owner = name_key(prefix.removesuffix("v").rstrip("-_/@"))
            if owner in (name_key(name), "", "release") and parse_version(number) == Version(
                version
            ):
                found = repository.commit(f"refs/tags/{tag}", task)
                # In a repository of several packages, a bare tag is the top package's.
                if owner == name_key(name) or not repository.read(
                    "tag", "--list", f"{name}-v{version}", task=task
                ):
                    return found
    return None


def commit_axis(
    name: str, ref: GitRef, repository: Repository, first: Commit, last: Commit, task: Task
) -> Axis:
    """The first-parent line that ends at `last`, from where it leaves `first`'s history. The pin is its start."""
    line = repository.log(f"{first.sha}..{last.sha}", task=task)[::-1]
    # `first` may be on a release branch. Only a commit's own parent can show that the commit made a change.
    start = repository.log("-2", line[0].sha, task=task)[1:] if line else [last]
    commits = {commit.sha: commit.subject for commit in (*start, *line)}
    versions = tuple(commits)
    return Axis(
        name,
        versions,
        versions[0],
        setting=lambda sha: str(GitRef(ref.url, sha, ref.subdir)),
        subjects=commits,
    )
