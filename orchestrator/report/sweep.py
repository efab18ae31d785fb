"""A sweep's answer in words, for its pages and the terminal.

Text between backticks is code. All of it may come from a stranger, and none of it is escaped.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console

from orchestrator.report import triage, words
from orchestrator.report.progress import Progress
from orchestrator.report.public import public
from orchestrator.report.reply import reply
from orchestrator.report.terminal import say
from orchestrator.store.findings import code, prints_something_else, quoted
from orchestrator.store.sweep import State, Sweep, SweptIssue, Wording
from orchestrator.store.triage import Status, TriageFile
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Outcome

_LONGEST_FINDING = 700
_MOST_LINES = 20
_WITHOUT_A_MESSAGE = (Outcome.WRONG_RESULT, Outcome.PERFORMANCE, Outcome.TIMEOUT)

NAMES = {state: state.replace("_", " ") for state in State}


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    about: str
    states: tuple[State, ...]


SECTIONS = (
    Section(
        "closable",
        "Can be closed",
        "These reproduce at their own versions, and no longer. The result of one that is fixed was"
        " checked against a reference, and that of one that is gone was not.",
        (State.FIXED, State.GONE),
    ),
    Section(
        "changed",
        "Changed",
        "These reproduce at their own versions, and now do something else. It may be right.",
        (State.CHANGED,),
    ),
    Section("open", "Still there", "These reproduce, then and now.", (State.STILL_THERE,)),
    Section(
        "reporter",
        "Needs its reporter",
        "These could not be judged, or were not reproduced.",
        (State.NOT_REPRODUCED, State.UNJUDGED, State.UNTESTED),
    ),
    Section("pending", "Pending", "The next sweep goes on with these.", (State.PENDING,)),
)


def describe(answer: TriageFile) -> Wording:
    text, answer = reply(answer), public(answer, [answer])
    finding = clip(" ".join(filter(None, _finding(answer))), _LONGEST_FINDING)
    return Wording(finding=finding, questions=answer.questions, reply=text)


def _finding(answer: TriageFile) -> Iterator[str]:
    if answer.status is not Status.REPRODUCED:
        yield triage.opening(answer)
    elif answer.result and answer.result.outcome not in _WITHOUT_A_MESSAGE:
        yield f"The bug: {quoted(answer.result)}."
    elif not (answer.latest and prints_something_else(answer.latest)):  # that shows both
        shown = " ↵ ".join(triage.evidence(answer).strip().splitlines())
        yield f"The bug: {code(shown)}." if shown else triage.opening(answer)
    if answer.latest and (answer.build or not answer.fix):
        yield triage.of_latest(answer, answer.latest)
    if answer.culprit:
        yield triage.of_culprit(answer, answer.culprit)
    yield from triage.course(answer)
    yield from answer.notes


def sections(answer: Sweep) -> Iterator[tuple[Section, list[SweptIssue]]]:
    """Those that have any issue."""
    for section in SECTIONS:
        issues = [each for state in section.states for each in answer.issues if each.state is state]
        if issues:
            yield section, issues


def label(id_: str) -> str:
    return f"#{id_}" if id_.isdigit() else id_


def heading(answer: Sweep) -> str:
    shard = f", shard {answer.shard.index}/{answer.shard.count}" if answer.shard else ""
    return f"Open issues of {answer.source}{shard}"


def tally(answer: Sweep) -> str:
    counts = Counter(each.state for each in answer.issues)
    parts = [f"{counts[state]} {NAMES[state]}" for state in State if counts[state]]
    return ": ".join(filter(None, [words.plural(len(answer.issues), "issue"), ", ".join(parts)]))


def remarks(answer: Sweep) -> Iterator[str]:
    yield from (f"Incomplete: {gap}." for gap in answer.incomplete)
    if answer.build:
        yield f"Issues that use {', '.join(answer.build)} were tried with a build of it."
    if unfinished := sum(not each.finished for each in answer.issues):
        stopped = "was interrupted" if answer.interrupted else "has not finished"
        yield f"The sweep {stopped}, with {unfinished} to go. The same command goes on from here."
    yield from answer.notes


def state_of(issue: SweptIssue) -> str:
    is_provisional = not issue.finished and issue.state is not State.PENDING
    return NAMES[issue.state] + ", for now" * is_provisional


def fixed_in(issue: SweptIssue) -> str:
    release = words.named(issue.fixed_in) + " or earlier" * issue.or_earlier
    if issue.on_the_build and issue.state in (State.FIXED, State.GONE):
        return release or "the build"
    return release


def change_of(issue: SweptIssue) -> str:
    now = " in ".join(filter(None, [NAMES[issue.state], fixed_in(issue)]))
    return f"was {NAMES[issue.was]}, and is {now}" if issue.was else f"is new, and {now}"


def export_command(issue: SweptIssue) -> str | None:
    """What makes a regression test of a fixed issue's case."""
    fix = " ".join(f"--correct-with {name}={version}" for name, version in issue.fixed_in.items())
    return f"repro export {issue.case} --as-test --out tests {fix}" if fix and issue.case else None


def print_summary(console: Console, answer: Sweep) -> None:
    def some(title: str, lines: list[str]) -> Iterator[str]:
        yield from [title] if lines else []
        yield from (f"- {line}" for line in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield f"- and {len(lines) - _MOST_LINES} more"

    closable = [
        f"{label(each.id)} {each.title}: {' in '.join(filter(None, [each.state, fixed_in(each)]))}"
        for each in answer.issues
        if each.state in SECTIONS[0].states
    ]
    news = [f"{label(each.id)} {change_of(each)}" for each in answer.news]
    lines = [*some("Since the last sweep:", news), *some(f"{SECTIONS[0].heading}:", closable)]
    for line in (*lines, f"{tally(answer)}.", *remarks(answer)):
        say(console, words.one_line(line))


class SweepProgress(Progress):
    def note(self, message: str) -> None:
        say(self._console, words.one_line(message))
