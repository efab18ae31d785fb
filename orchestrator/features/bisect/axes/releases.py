"""A package's releases."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from functools import cache

from packaging.version import Version

from orchestrator.algorithms.ancestry import Ancestry
from orchestrator.envs.environment import Environment
from orchestrator.envs.installer import Installer
from orchestrator.envs.model import Release
from orchestrator.features.bisect.axes.axis import Line, MovedPackage
from orchestrator.features.bisect.axes.packages import find_package
from orchestrator.features.bisect.question import Question
from orchestrator.languages.side import Side
from orchestrator.spec.request import language_of
from orchestrator.support.errors import EnvError, NoSuchPackage, UsageError, did_you_mean
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import parse_version

LOOK_BACK = timedelta(days=4 * 365)
"""How far before the pin triage looks for a version without the bug."""
_ALWAYS_RECENT = 2
"""This many releases before the pin are looked at, however old they are."""


def claims(question: Question, environment: Environment | None) -> bool:
    return True


def check(question: Question, installer: Installer, task: Task) -> None:
    request = question.cell().request
    if question.repo or any(map(_may_use_git, request.sides)):
        return  # the package may turn out to come from a repository, and to have no releases
    asked = request.asked
    name, language = question.over.rpartition(":")[2], language_of(question.case, question.over)
    _releases(name, language, installer, task, similar=asked)
    version = version_of(question.over, asked) or ""
    if parse_version(version) and not question.limits.admit(version):
        raise question.limits.refusal(question.over, version)


def line(question: Question, environment: Environment, installer: Installer, task: Task) -> Line:
    package = find_package(question, environment)
    pin = environment.versions[package.name]
    releases = _releases(package.name, package.language, installer, task)
    listed = [each.version for each in releases]
    versions = question.limits.select(package.name, pin, listed)
    runtime = environment.versions[package.language]
    # A brief search compiles no release, unless the pin itself had to be compiled.
    from_source = not question.brief or not any(
        each.version == pin and each.is_compiled and each.fits(runtime, from_source=False)
        for each in releases
    )
    unfit = {each.version for each in releases if not each.fits(runtime, from_source=from_source)}
    return Line(
        package.name,
        versions,
        pin,
        package,
        of_releases=True,
        unobtainable=frozenset(unfit.intersection(versions) - {pin}),
        passed_over=question.limits.passed_over(versions, listed),
        branching=_ancestry(versions, _dates(package, installer, task)),
    )


def _dates(package: MovedPackage, installer: Installer, task: Task) -> Callable[[str], date | None]:
    @cache
    def released(version: str) -> date | None:
        try:
            return installer.ecosystem(package.language).released(package.name, version, task)
        except EnvError as error:
            if error.cause is not Cause.UNAVAILABLE:
                raise
            return None

    return released


def oldest_recent(line: Line, installer: Installer, task: Task) -> str | None:
    """The release to which a brief search goes back, if there are older ones."""
    assert line.package
    released = _dates(line.package, installer, task)
    older = line.versions[: max(line.versions.index(line.pin) - _ALWAYS_RECENT, 0)]
    day = released(line.pin) if older else None
    if day is None:
        return None
    first = bisect_left(older, day - LOOK_BACK, key=lambda each: released(each) or day)
    return line.versions[first] if first else None


def _ancestry(versions: Sequence[str], released: Callable[[str], date | None]) -> Ancestry:
    """By the releases' dates. One that has no date is taken to have come in order."""

    def came_later(lower: str, higher: str) -> bool:
        if _is_earlier_patch(Version(lower), Version(higher)):
            return False  # a date can cost downloads
        day, other_day = released(lower), released(higher)
        return day is not None and other_day is not None and day > other_day

    return Ancestry.of(versions, came_later)


def _is_earlier_patch(lower: Version, higher: Version) -> bool:
    """Patches come in order, but a rebuild of one may come at any time."""
    is_plain = str(lower) == lower.base_version and len(lower.release) <= 3
    return is_plain and (lower.major, lower.minor) == (higher.major, higher.minor)


def _may_use_git(side: Side) -> bool:
    """A project has sources of its own, and so may a package that comes from a repository."""
    return side.project is not None or any(
        pin.in_repository or pin.unpublished for pin in side.pins
    )


def _releases(
    name: str, language: Language, installer: Installer, task: Task, similar: Iterable[str] = ()
) -> Sequence[Release]:
    """`similar` are the names to suggest, where the index suggests none."""
    try:
        return installer.ecosystem(language).releases(name, task)
    except NoSuchPackage as error:
        hint = "" if error.hint else did_you_mean(name, similar)
        raise UsageError(f"--over {name}: {error}{hint}") from None
