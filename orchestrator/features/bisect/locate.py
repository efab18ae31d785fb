"""A question -> the axis to search, with the pin's place on it."""

from dataclasses import replace
from datetime import date

from orchestrator.envs.builder import Builder
from orchestrator.envs.environment import Environment
from orchestrator.envs.git import Commit
from orchestrator.features.bisect import axis as axes
from orchestrator.features.bisect.axis import Axis
from orchestrator.features.bisect.question import Question
from orchestrator.spec.request import language_of
from orchestrator.support.errors import UsageError, did_you_mean
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from orchestrator.versions.names import name_key, version_of
from orchestrator.versions.releases import parse_version
from orchestrator.versions.sources import parse_git


def refuse_early(question: Question, builder: Builder, task: Task) -> None:
    """What can be refused without the pin's environment, which may take minutes to build."""
    if question.by_date:
        question.limits.days()
        return
    if not question.runtime and not question.repo:
        name = question.over.rpartition(":")[2]
        try:
            axes.releases_of(name, language_of(question.case, question.over), builder, task)
        except UsageError as error:
            hint = (
                ""
                if "did you mean" in str(error)
                else did_you_mean(name, question.cell().request.asked)
            )
            raise UsageError(f"{error}{hint}") from None
    asked = version_of(question.over, question.cell().request.asked) or ""
    exact = parse_version(asked) and (not question.runtime or asked.count(".") == 2)
    if exact and not question.repo and not question.limits.admit(asked):
        raise question.limits.refusal(question.over, asked)


def newest_release(
    question: Question, builder: Builder, task: Task, **more: tuple[Language, str]
) -> date | None:
    """When the newest of the pinned packages, and of `more`, was released."""
    pins = {
        pin.name: (side.language, pin.version)
        for side in question.cell().request.sides
        for pin in side.pins
        if pin.exact
    }
    days = (
        builder.ecosystems[language].released(name, version, task)
        for name, (language, version) in (pins | more).items()
    )
    return max(days, default=None)


def package_in(environment: Environment, over: str) -> tuple[Language, str]:
    """The language and the true spelling of a package in the pin's environment."""
    prefix, _, name = over.rpartition(":")
    for part in environment.parts:
        for other in part.versions if prefix in ("", part.runtime.language) else ():
            if name_key(other) == name_key(name):
                return part.runtime.language, other
    raise UsageError(
        f"--over {over}: the case's environment has no such package{did_you_mean(name, environment.versions)}"
    )


def find_axis(question: Question, environment: Environment, builder: Builder, task: Task) -> Axis:
    limits, versions = question.limits, environment.versions
    if question.runtime:
        return axes.runtime_axis(
            question.runtime, versions[question.runtime], limits, builder, task
        )
    if question.by_date:
        day = environment.as_of
        if day is None:
            raise UsageError(
                "--over date: the case's Manifest records no date; start from one with --with date=DAY"
            )
        return axes.date_axis(day, newest_release(question, builder, task), limits)
    language, name = package_in(environment, question.over)
    commit = next(
        (
            part.resolution.commits[name]
            for part in environment.parts
            if name in part.resolution.commits
        ),
        None,
    )
    # A hash of digits alone would pass for a version.
    revisions = any(
        text and (not parse_version(text) or (len(text) > 6 and "." not in text))
        for text in (limits.low, limits.high)
    )
    if commit or (question.repo and revisions):
        return _commits(question, name, versions[name], commit, builder, task)
    return axes.package_axis(
        name, versions[name], axes.releases_of(name, language, builder, task), limits
    )


def _commits(
    question: Question, name: str, version: str, commit: str | None, builder: Builder, task: Task
) -> Axis:
    """For a pin that is itself a commit, or a range that is given in revisions."""
    ref = question.ref if question.repo else parse_git(commit or "")
    repository, limits = builder.repository(ref.url), question.limits

    def revision(text: str) -> Commit:
        found = repository.find(text, task) if not text.startswith("-") else None
        if found := found or (
            axes.tagged(repository, name, text, task) if parse_version(text) else None
        ):
            return found
        raise UsageError(f"{ref.url} has no revision or tag {text!r}")

    pin, last = (
        revision(parse_git(commit).rev if commit else version),
        revision(limits.high or "HEAD"),
    )
    first = revision(limits.low) if limits.low else repository.log(last.sha, task=task)[-1]
    axis = axes.commit_axis(name, ref, repository, first, last, task)
    if pin.sha not in axis.versions:
        raise limits.refusal(name, pin.sha[:12])
    return replace(axis, pin=pin.sha)
