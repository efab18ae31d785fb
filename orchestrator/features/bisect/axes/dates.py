"""The day as of which the packages that are not pinned are resolved."""

from datetime import date, timedelta

from orchestrator.envs.environment import Environment
from orchestrator.envs.installer import Installer
from orchestrator.features.bisect.axes.axis import Line
from orchestrator.features.bisect.question import Question
from orchestrator.support.errors import UsageError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from orchestrator.versions.dates import DATE, today

_MOST_DAYS = 20 * 366


def claims(question: Question, environment: Environment | None) -> bool:
    return question.by_date


def check(question: Question, installer: Installer, task: Task) -> None:
    question.refuse_repo()
    if not any(side.pins for side in question.cell().request.sides):
        raise UsageError(f"--over date: {question.case.name} has no packages for a date to move")
    question.limits.days()


def line(question: Question, environment: Environment, installer: Installer, task: Task) -> Line:
    """By default from the newest pinned release, or a year back without one, until today."""
    pin = environment.as_of
    if pin is None:
        remedy = "start from one with --with date=DAY"
        raise UsageError(f"--over date: the case's Manifest records no date; {remedy}")
    low, high = question.limits.days()
    newest_pin = newest_release(question, installer, task)
    first = low or min(pin, newest_pin or pin - timedelta(days=365))
    last = min(high or today(), today())
    start = min(pin, today())
    if not first <= start <= last:
        raise question.limits.refusal(DATE, str(pin))
    first = max(first, last - timedelta(days=_MOST_DAYS))
    days = (first + timedelta(days=number) for number in range((last - first).days + 1))
    return Line(DATE, tuple(map(str, days)), str(start))


def newest_release(
    question: Question, installer: Installer, task: Task, also: Line | None = None
) -> date | None:
    """When the newest of the pinned packages was released. `also` adds the pin of its package."""
    pinned: dict[str, tuple[Language, str]] = {}
    for side in question.cell().request.sides:
        pinned |= {pin.name: (side.language, pin.version) for pin in side.pins if pin.exact}
    if also and also.package:
        pinned[also.package.name] = also.package.language, also.pin
    days = [
        installer.ecosystem(language).released(name, version, task)
        for name, (language, version) in pinned.items()
    ]
    return max(days, default=None)
