"""One issue's turn: a triage within a time limit, and what its answer says of the issue."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from orchestrator.claims.seen import FailureKind
from orchestrator.engine.deadline import deadline_after, time_limit
from orchestrator.engine.observer import Observer
from orchestrator.features.intake.source import read_report
from orchestrator.features.sweep.likeness import likeness_of
from orchestrator.features.triage.readers.report import Report
from orchestrator.features.triage.triage import TriageOptions, triage
from orchestrator.store.bisection import Change
from orchestrator.store.result import Result
from orchestrator.store.sweep import State, SweptIssue, Wording
from orchestrator.store.triage import Status, TriageFile
from orchestrator.support.errors import ReproError, TimeIsUp
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import COMPARED, Cause, Language, Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.releases import LATEST

Describe = Callable[[TriageFile], Wording]
"""Puts an answer into words. It is sent to another process, so it must be a module's function."""

_PASSING_CAUSES = (Cause.UNREACHABLE, Cause.BROKEN)


@dataclass(frozen=True)
class Turn:
    id: str
    options: TriageOptions
    describe: Describe
    alone: bool
    """Whether no other turn runs beside it."""


@dataclass(frozen=True)
class TurnResult:
    issue: SweptIssue
    """Only with what the triage has found."""
    out_of_time: bool = False
    was_building: bool = False
    """Whether the last thing that it did was to build or download, and not to run a script."""
    failed: bool = False
    needs_bisect: bool = False
    watched: tuple[str, ...] = ()
    """The runtimes and each `language:package` whose next release could change the answer."""
    needs_the_cores: bool = False
    """Then nothing was run: its bug is a cost, which cannot be measured beside another turn."""


def take(turn: Turn, observer: Observer) -> TurnResult:
    deadline = deadline_after(turn.options.max_time)
    try:
        with time_limit(deadline):
            if not turn.alone and _is_about_cost(turn.options.report):
                return TurnResult(SweptIssue(id=turn.id), needs_the_cores=True)
        answer = triage(turn.options, observer)
    except TimeIsUp:
        return out_of_time(turn)
    except Exception as error:
        return replace(stopped_by(error, turn.id, turn.describe), failed=True)
    return result_of(answer, turn.id, turn.describe)


def _is_about_cost(file: str) -> bool:
    claims = Report(read_report(file, Task()), None, Task()).own_claims
    return any(FailureKind.PERFORMANCE in claim.kinds for claim in claims)


def out_of_time(turn: Turn) -> TurnResult:
    return replace(stopped_by(TimeIsUp(), turn.id, turn.describe), out_of_time=True)


def stopped_by(error: Exception, id_: str, describe: Describe) -> TurnResult:
    problem = str(error)
    if not isinstance(error, ReproError):
        problem = f"the tool itself failed, with {type(error).__name__}: {redact(problem)}"
    note = f"It could not be triaged: {problem}."
    return result_of(TriageFile(status=Status.UNTESTED, notes=(note,)), id_, describe)


def result_of(answer: TriageFile, id_: str, describe: Describe) -> TurnResult:
    state, is_reproduced = state_of(answer), answer.status is Status.REPRODUCED
    fixed_in = _fixed_in(answer) if state in (State.FIXED, State.GONE) else {}
    issue = SweptIssue(
        id=id_,
        state=state,
        fixed_in=fixed_in,
        or_earlier=_follows_a_gap(fixed_in, answer),
        case=answer.case if is_reproduced else None,
        on_the_build=bool(answer.build),
        likeness=likeness_of(answer),
        **describe(answer).model_dump(),
    )
    outcome = answer.result.outcome if answer.result else None
    # A wrong result has no signature, so only its boundaries tell its duplicates.
    needs_boundaries = state is State.STILL_THERE and outcome in COMPARED
    has_gone = state in (State.FIXED, State.GONE, State.CHANGED)
    return TurnResult(
        issue,
        out_of_time=answer.out_of_time,
        failed=_met_a_failure(answer),
        needs_bisect=has_gone or needs_boundaries,
        watched=tuple(_watched(answer)),
    )


def _runs_of(answer: TriageFile) -> Iterator[Result]:
    yield from filter(None, (answer.result, answer.latest))
    for bisect in answer.bisect or ():
        yield from (*bisect.probes, *bisect.checks)


def state_of(answer: TriageFile) -> State:
    latest = answer.latest
    if answer.status is not Status.REPRODUCED:
        return State(answer.status.value)
    if latest is None or latest.verdict is Verdict.UNTESTED:
        return State.UNJUDGED
    # A flaky bug may have missed the newest releases, and shown in a probe of the very same.
    for run in _runs_of(answer):
        is_the_same = (run.versions, run.builds) == (latest.versions, latest.builds)
        if run.verdict is Verdict.REPRODUCED and is_the_same and run.commits == latest.commits:
            return State.STILL_THERE
    if latest.verdict is Verdict.DIFFERENT or answer.is_held_back:
        return State.CHANGED
    return State.FIXED if latest.checked else State.GONE


def _fixed_in(answer: TriageFile) -> dict[str, str]:
    if answer.fix:
        return {answer.fix.package: answer.fix.first_good}
    # The bug may have given way to another failure first.
    for bisect in (e for e in answer.bisect or () if e.over != DATE and not e.interrupted):
        for each in bisect.of_kind(Change.CHANGED):
            is_the_end = (
                each.after_verdict is Verdict.CORRECT and each.after in bisect.after_the_bug
            )
            if is_the_end and not each.cleared:
                return {bisect.over: each.after}
    return {}


def _follows_a_gap(fixed_in: Mapping[str, str], answer: TriageFile) -> bool:
    return any(
        each.untested_between_sides
        for bisect in answer.bisect or ()
        for each in bisect.boundaries
        if each.sides[1] == fixed_in.get(bisect.over)
    )


def _met_a_failure(answer: TriageFile) -> bool:
    """Whether a server let it down, so that the same triage could go otherwise."""
    is_unanswered = bool(answer.model and answer.model.requests and not answer.model.tokens)
    is_reproduced = answer.status is Status.REPRODUCED
    lacks_a_stage = is_reproduced and answer.latest is None and not answer.out_of_time
    return (
        is_unanswered
        or lacks_a_stage
        or any(each.detail for each in answer.bisect or ())
        or any(run.cause in _PASSING_CAUSES for run in _runs_of(answer))
    )


def _watched(answer: TriageFile) -> Iterator[str]:
    result, latest = answer.result, answer.latest
    if result is None:
        return
    names = dict.fromkeys([*result.direct, *(latest.versions if latest else ())])
    for name in names:
        if name not in tuple(Language):
            yield f"{answer.language}:{name}"
        elif latest and latest.moves.get(name) == LATEST:
            yield name
