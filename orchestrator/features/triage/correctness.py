"""What a reproduced case needs to call a version right: a reference, and enough runs."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from orchestrator.claims.draft import Declared
from orchestrator.claims.quotations import places_of
from orchestrator.engine.policy import REUSE
from orchestrator.engine.repeats import measure, rate_of
from orchestrator.features.triage import comparing
from orchestrator.features.triage.references.reference import Reference
from orchestrator.features.triage.repairs.step import Situation
from orchestrator.features.triage.trials import Trial
from orchestrator.spec.models import Correct
from orchestrator.spec.values import MAX_REPEAT
from orchestrator.store.bisection import BisectFile, Change
from orchestrator.store.findings import release_named
from orchestrator.support.vocabulary import Outcome, Verdict


def with_a_reference(hit: Situation) -> Trial:
    """A run of the case with the first reference that serves, or else the hit itself."""
    bug = hit.draft.bug
    assert bug
    if bug.reference or (bug.correct and bug.correct.error):
        return hit.trial
    if bug.symptom.outcome is not Outcome.WRONG_RESULT and hit.draft.expected_output.strip():
        correct = Correct(prints=hit.draft.expected_output)
        quoting = replace(bug, correct=correct, right_by="the output in the report")
        return _confirmed(hit, quoting) or hit.trial
    return _by_the_first(comparing.witnesses(hit), hit) or hit.trial


def with_enough_runs(hit: Situation) -> Trial:
    """A flaky case gets as many runs as it takes to say that its bug has gone."""
    draft, runner = hit.draft, hit.runner
    if draft.repeat == 1:
        return hit.trial
    run = partial(runner.engine.run_one, policy=REUSE)
    rate = rate_of(measure(run, runner.cell(draft), hit.trial.result))
    repeat = min(max(draft.repeat, rate.per_probe), MAX_REPEAT)
    return replace(hit.trial, draft=replace(draft, repeat=repeat, repeated_for=str(rate)))


def with_the_good_side(hit: Situation, bisections: Iterable[BisectFile]) -> Trial | None:
    """The same, with the last version before a failure came in. A later one could be a bad fix."""
    bug = hit.draft.bug
    if bug is None or bug.correct or bug.reference or bug.symptom.outcome is Outcome.WRONG_RESULT:
        return None
    references = (
        Reference("good-version", release_named(each.over, boundary.sides[0]), moves=probe.moves)
        for each in bisections
        for boundary in each.of_kind(Change.INTRODUCED)
        if not boundary.cleared and (probe := each.probe_at(boundary.sides[0]))
    )
    first = next(references, None)
    witness = comparing.witness_of(first, hit) if first else None
    return _by_the_first([witness], hit) if witness else None


def with_the_reference_quoted(hit: Situation) -> Trial | None:
    """The same, with what its reference prints as a quotation, for versions that break that."""
    bug = hit.draft.bug
    if not (bug and bug.reference and bug.correct and bug.correct.same_as):
        return None
    if bug.symptom.outcome is Outcome.WRONG_RESULT and not bug.symptom.prints:
        return None  # a right result in another layout would pass for the bug
    result = hit.runner.probe(hit.draft, bug.reference.name).result
    if result.verdict is not Verdict.CORRECT or result.stdout_is_cut:
        return None
    return _confirmed(
        hit, replace(bug, correct=comparing.quoting(bug.correct, result), reference=None)
    )


def _by_the_first(witnesses: Iterable[comparing.Witness], hit: Situation) -> Trial | None:
    result, bug = hit.trial.result, hit.draft.bug
    assert bug
    own = result if result.outcome is Outcome.WRONG_RESULT else None
    for witness in witnesses:
        if own and comparing.agrees(own, witness):  # it has the bug too
            continue
        correct = comparing.right_by(witness, own)
        if correct and not _contradicts_the_report(witness, bug):
            return _confirmed(hit, comparing.with_witness(bug, witness, correct))
    return None


def _contradicts_the_report(witness: comparing.Witness, bug: Declared) -> bool:
    quoted = bug.correct and bug.correct.prints
    return bool(quoted) and not places_of([quoted or ""], witness.result.stdout)


def _confirmed(hit: Situation, bug: Declared) -> Trial | None:
    trial = hit.runner.confirm(replace(hit.draft, bug=bug))
    return trial if trial.result.verdict is Verdict.REPRODUCED else None
