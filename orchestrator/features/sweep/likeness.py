"""What two issues must share to be called likely duplicates."""

import re

from orchestrator.features.triage.likeness import words_of
from orchestrator.languages.dialect import dialects
from orchestrator.store.duplicates import has_telling_failure
from orchestrator.store.result import Result
from orchestrator.store.triage import Status, TriageFile
from orchestrator.support.files import digest
from orchestrator.support.stack import Owner
from orchestrator.support.vocabulary import COMPARED, Outcome, Verdict
from orchestrator.syntax.source import Source

_PRINTING = ("print", "println", "repr", "str", "string", "show", "display", "pprint")


def likeness_of(answer: TriageFile) -> str | None:
    """None if too little is known of the bug to tell it from another."""
    result = answer.result
    if answer.status is not Status.REPRODUCED or result is None:
        return None
    if result.outcome in COMPARED:
        return _of_a_wrong_result(answer, result)
    return _of_a_failure(result)


def _of_a_failure(result: Result) -> str | None:
    """The signature without its numbers, and the innermost function of a package."""
    inner = next((each for each in result.frames if each.package), None)
    is_placed = inner is not None and result.outcome is Outcome.ERROR
    if not (has_telling_failure(result) or is_placed):
        return None
    foreign = (each for each in result.frames if each.owner is not Owner.SCRIPT)
    place = inner or next(foreign, None)
    where = (place.package, place.function) if place else sorted(result.direct)
    return digest(result.outcome, words_of(result.signature or ""), where)


def _of_a_wrong_result(answer: TriageFile, result: Result) -> str | None:
    """The operation, and the releases at which the bug comes and goes."""
    bisect, operation = next(iter(answer.bisect or ()), None), _operation(answer)
    if bisect is None or bisect.interrupted or operation is None:
        return None
    sides = [
        each.sides
        for each in bisect.boundaries
        if Verdict.REPRODUCED in (each.before_verdict, each.after_verdict)
    ]
    return digest(result.outcome, operation, bisect.over, sides or result.got)


def _operation(answer: TriageFile) -> str | None:
    """The last function that the script calls and does not define. Those in the title go first."""
    if not (answer.script and answer.language):
        return None
    source = Source(answer.script, answer.language)
    own = {*_PRINTING, dialects()[answer.language].display[0]}
    own |= {function.called_as for function in source.functions.values()}
    in_the_title = set(re.findall(r"\w+!?", answer.title))
    calls = (call for call in source.calls if call.name not in own)
    last = max(
        calls, key=lambda call: (call.name in in_the_title, call.node.end_byte), default=None
    )
    return last.name if last else None
