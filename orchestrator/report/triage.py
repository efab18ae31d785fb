"""A triage's answer in sentences, for the reply, the terminal and the page.

Text between backticks is code. All of it may come from a stranger, and none of it is escaped.
"""

from collections.abc import Iterator, Sequence

from orchestrator.report import conclusion, diagnosis, suites
from orchestrator.report.reduction import caveats
from orchestrator.report.words import comparison, named
from orchestrator.store.bisection import BisectFile, Change
from orchestrator.store.findings import (
    NOT_CHECKED,
    code,
    listed,
    message,
    prints_something_else,
    quoted,
)
from orchestrator.store.result import Result
from orchestrator.store.triage import Culprit, Status, TriageFile
from orchestrator.support.vocabulary import Cause, Outcome, Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.releases import short

HEADLINES = {
    Status.REPRODUCED: "Reproduced",
    Status.NOT_REPRODUCED: "Not reproduced",
    Status.UNJUDGED: "More information is needed",
    Status.UNTESTED: "Not tested",
}
_HAPPENED = {
    Outcome.TIMEOUT: "it does not end",
    Outcome.OUT_OF_MEMORY: "it runs out of memory",
    Outcome.LLVM_VERIFICATION: "the verifier rejects the IR",
    Outcome.COMPILER_CRASH: "the compiler crashes",
    Outcome.GC_SEGFAULT: "it crashes in the garbage collector",
    Outcome.SEGFAULT: "it segfaults",
    Outcome.ABORT: "it aborts",
    Outcome.EXPECTED_ERROR: "it gives the error that is due",
    Outcome.ERROR: "it raises an error",
    Outcome.WRONG_RESULT: "it gives the wrong result",
    Outcome.PERFORMANCE: "it costs too much",
    Outcome.PASS: "it runs to its end",
}
_MOST_OTHERS = 6
_LONGEST_OUTPUT = 1500
_RAN_TO_ITS_END = (Outcome.PASS, Outcome.WRONG_RESULT, Outcome.PERFORMANCE)


def _where(result: Result, culprit: Culprit | None = None) -> str:
    """The versions that the case names, and the culprit's."""
    names = [*result.direct, *([culprit.package] if culprit else [])]
    return named({name: result.versions[name] for name in names if name in result.versions})


def of_culprit(answer: TriageFile, culprit: Culprit) -> str:
    name, good, bad = culprit.package, short(culprit.last_good), short(culprit.first_bad)
    release = named({name: bad})
    if culprit.untested:
        release = f"one of {named({name: listed([*map(short, culprit.untested), bad], 4)})}"
    if culprit.commit == culprit.first_bad:
        release = f"{name} {conclusion.commit(culprit.first_bad, culprit)}"
    elif culprit.commit:
        release += f", {conclusion.commit(culprit.commit, culprit)}"
    boundaries = (each for file in answer.bisect or () for each in file.of_kind(Change.INTRODUCED))
    sides = (culprit.last_good, culprit.first_bad)
    cost = next((conclusion.cost(each) for each in boundaries if each.sides == sides), "")
    if culprit.dependency and culprit.cap:
        avoided = f"{good} does not have the bug{cost}, so {code(culprit.cap)} avoids it"
        return f"The culprit is a dependency, {release}: {avoided}."
    return f"The culprit is {release}: {good} does not have the bug{cost}."


def _happened(status: Status, result: Result) -> str:
    """Only a run that shows the bug is said to give a wrong result, or to cost too much."""
    assert result.outcome
    if status is not Status.REPRODUCED and result.outcome in _RAN_TO_ITS_END:
        return _HAPPENED[Outcome.PASS] + ("" if result.stdout.strip() else ", and prints nothing")
    happened = _HAPPENED[result.outcome]
    if result.outcome is Outcome.TIMEOUT:
        happened += f" within {result.seconds:.0f} s"
    if status is Status.NOT_REPRODUCED and result.outcome is not Outcome.EXPECTED_ERROR:
        return f"{happened}, which is not the reported failure"
    if result.hits and result.runs > 1:
        return f"{happened}, though only in run {result.runs}"
    return happened


def opening(answer: TriageFile) -> str:
    """What follows the headline."""
    result, culprit = answer.result, answer.culprit
    if result is None:
        return ""
    if result.outcome not in _HAPPENED:
        return f"No environment could be built: {code(result.detail or '')}"
    if result.cause is Cause.NO_TEST_RAN:
        return f"With {_where(result)}, {result.detail}."
    happened = suites.tally(result) or _happened(answer.status, result)
    run = f"With {_where(result, culprit)}, on {result.platform}, {happened}."
    return f"{of_culprit(answer, culprit)} {run}" if culprit else run


def _output(result: Result) -> str:
    output = result.stdout.rstrip()
    if len(output) <= _LONGEST_OUTPUT:
        return output
    end = output[-_LONGEST_OUTPUT:]
    return "...\n" + (end.partition("\n")[2] or end)


def evidence(answer: TriageFile) -> str:
    """What shows the bug. Without one, all that the program did, for the reporter to compare."""
    result = answer.result
    if result is None or result.outcome in (None, Outcome.ENV_ERROR):
        return ""
    if result.tests and result.outcome is Outcome.PASS:
        return ""
    failure = "" if result.outcome in (*_RAN_TO_ITS_END, Outcome.TIMEOUT) else message(result)
    if answer.status is not Status.REPRODUCED:
        costs = comparison(result) if result.costs else ""
        return "\n".join(filter(None, [_output(result), failure, costs]))
    if result.outcome is Outcome.WRONG_RESULT and result.want is None:
        return ("" if result.signature else _output(result)) or "\n".join(result.evidence)
    return comparison(result).replace("`", "") or failure


def _of_a_build(answer: TriageFile, latest: Result) -> str:
    with_it = (
        f"With the build of {listed(list(answer.build))} ({_where(latest, answer.culprit)}) it"
    )
    if latest.verdict is Verdict.UNTESTED:
        return f"{with_it} could not be tested: {code(latest.detail or '')}"
    if latest.verdict is Verdict.REPRODUCED:
        return f"{with_it} is still there."
    if latest.verdict is Verdict.CORRECT and latest.checked:
        return f"{with_it} is gone."
    return f"{with_it} {_in_its_place(latest)}"


def _in_its_place(latest: Result) -> str:
    """What a version without the bug does, where that is not known to be right."""
    if latest.verdict is Verdict.CORRECT:
        return f"no longer fails; {NOT_CHECKED}."
    if prints_something_else(latest):
        return f"{comparison(latest)}. Is that right?"
    if latest.outcome is Outcome.WRONG_RESULT:
        return f"is wrong in another way: {comparison(latest)}."
    return f"fails in another way: {quoted(latest)}"


def of_latest(answer: TriageFile, latest: Result) -> str:
    if answer.build:
        return _of_a_build(answer, latest)
    pin, newest = answer.result, _where(latest, answer.culprit)
    if latest.verdict is Verdict.UNTESTED:
        return f"The newest releases could not be tested together: {code(latest.detail or '')}"
    if latest.verdict is Verdict.REPRODUCED:
        if pin and newest == _where(pin, answer.culprit):
            return "Those are the newest releases."
        together = " that go together" if answer.caps else ""
        return f"It is still there with the newest releases{together}: {newest}."
    if latest.verdict is Verdict.CORRECT and answer.is_held_back:
        return f"The newest releases ({newest}) avoid it, since they keep the older dependency."
    if latest.verdict is Verdict.CORRECT and latest.checked:
        return f"It is gone with the newest releases: {newest}."
    return f"With the newest releases ({newest}) it {_in_its_place(latest)}"


def _of_other_readings(answer: TriageFile) -> Iterator[str]:
    """The versions on which the bug was looked for in vain, and those that could not be had."""
    own = _where(answer.result) if answer.result else ""
    tried = [each for each in answer.tried if not each.by_model]
    ran = {named(each.versions) for each in tried if each.outcome in _HAPPENED}
    clear = (each for each in tried if each.verdict is not Verdict.UNTESTED)
    unbuilt = (each for each in tried if each.outcome is Outcome.ENV_ERROR)
    groups = {
        "These could not be installed here": [
            versions for each in unbuilt if (versions := named(each.versions)) not in ran
        ]
    }
    if answer.status is Status.NOT_REPRODUCED:
        groups["It was not seen with these either"] = [named(each.versions) for each in clear]
    for label, group in groups.items():
        if others := [each for each in dict.fromkeys(group) if each != own]:
            more = ", and others" if len(others) > _MOST_OTHERS else ""
            yield f"{label}: {'; '.join(others[:_MOST_OTHERS])}{more}."


def course(answer: TriageFile) -> Iterator[str]:
    """One account of when the bug came and went, from all the bisects together."""
    bisects = answer.bisect or ()
    finished = [each for each in bisects if each.timeline and not each.interrupted]
    if not answer.culprit:
        introducing = [each for each in finished if each.of_kind(Change.INTRODUCED)]
        yield from map(conclusion.came, introducing[-1:] or finished[:1])
    of_versions = [each for each in finished if each.over != DATE]
    ending = [each for each in of_versions if each.has_an_end]
    newest = None if answer.build else answer.latest
    yield from (conclusion.went(each, newest) for each in ending or of_versions[:1])
    yield from (sentence for each in finished for sentence in conclusion.other_commits(each))
    for each in bisects:
        if each.interrupted or not (each.timeline or finished):
            yield " ".join(conclusion.conclusion(each))


def _gaps(bisect: BisectFile, later: Sequence[BisectFile]) -> Iterator[str]:
    yield from conclusion.not_tested(bisect, later)
    yield from (each.detail for each in bisect.boundaries if each.detail)
    for each in bisect.of_kind(Change.INTRODUCED):
        if each.releases and each.untested:
            span = f"after commit {short(each.before)} and by {short(each.after)}"
            yield f"It came {span}; those between could not be tested."


def findings(answer: TriageFile) -> Iterator[str]:
    bisects = answer.bisect or ()
    if answer.model and answer.model.proposed:
        yield "A language model proposed this program. The changes say how it differs from yours."
    yield from course(answer)
    asked = list(dict.fromkeys(question for each in bisects for question in each.questions))
    if answer.latest and not (asked and prints_something_else(answer.latest)):
        yield of_latest(answer, answer.latest)
    yield from asked
    if answer.diagnosis and answer.diagnosis.found_anything:
        yield from (each.replace("`", "") for each in diagnosis.leads(answer.diagnosis))
    if answer.reference:
        what = "cost" if answer.result and answer.result.costs else "result"
        yield f"The right {what} is taken from {answer.reference}."
    yield from _of_other_readings(answer)
    for place, each in enumerate(bisects, start=1):
        yield from _gaps(each, bisects[place:])
    if answer.reduced:
        yield from caveats(answer.reduced)
    for workaround in answer.workarounds:
        lines = workaround.description.split("\n")
        more = f" (the variant {code(workaround.variant)} has all of it)" if len(lines) > 2 else ""
        yield f"This avoids it, as the report says: {code(lines[-1])}{more}."
    yield from answer.notes
    if answer.interrupted:
        yield "The triage was interrupted."


def private_findings(answer: TriageFile) -> Iterator[str]:
    """Those about the user's other cases, which are for the terminal alone."""
    if answer.duplicates:
        yield f"The same signature was seen in {', '.join(map(code, answer.duplicates))}."


def script_label(answer: TriageFile) -> str:
    return "The smallest script found" if answer.reduced else "The script that was run"
