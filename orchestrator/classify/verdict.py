"""An observation and a cell -> what the run says about this bug."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.classify.outcome import Observation
from orchestrator.classify.output import Output
from orchestrator.spec.cells import Cell
from orchestrator.spec.models import Symptom
from orchestrator.support.vocabulary import Expect, Outcome, Verdict
from orchestrator.versions.releases import ranges_hold


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    symptom: int | None = None
    """Which `[bug]` symptom matched, counting from 0."""
    known: bool = False
    """Whether a `[[known]]` entry names this different failure."""


def patterns_of(cell: Cell) -> set[str]:
    """The regexes that must be watched for while the cell runs."""
    patterns = {symptom.match for symptom in (*cell.bug, *cell.case.spec.known)}
    if cell.correct:
        patterns |= {cell.correct.error, cell.correct.stdout}
    return {pattern for pattern in patterns if pattern}


def judge(cell: Cell, seen: Observation, output: Output, versions: Mapping[str, str]) -> Judgement:
    def shows(symptom: Symptom) -> bool:
        if symptom.outcome is not seen.outcome:
            return False
        return symptom.match is None or output.matched(symptom.match)

    if seen.outcome in (Outcome.PASS, Outcome.EXPECTED_ERROR):
        return Judgement(Verdict.CORRECT)
    if cell.control:
        return Judgement(Verdict.UNTESTED)
    for index, symptom in enumerate(cell.bug):
        if shows(symptom):
            return Judgement(Verdict.REPRODUCED, index)
    for entry in cell.case.spec.known:
        if shows(entry) and ranges_hold(entry.versions, versions):
            return Judgement(Verdict.DIFFERENT, known=True)
    return Judgement(Verdict.DIFFERENT)


def is_as_expected(judgement: Judgement, expected: Expect) -> bool:
    wanted = Verdict.REPRODUCED if expected is Expect.BUG else Verdict.CORRECT
    return judgement.known or judgement.verdict is wanted
