"""The report's other programs and its workarounds, as variants that a run has confirmed."""

import difflib
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from orchestrator.claims.draft import Draft, DraftVariant
from orchestrator.classify.numbers import numbers_in
from orchestrator.engine.policy import REUSE
from orchestrator.engine.repeats import confirm_gone
from orchestrator.features.triage.repairs import what_it_lacks
from orchestrator.features.triage.repairs.step import Candidate, Situation
from orchestrator.features.triage.trials import Trial, TrialRunner
from orchestrator.store.triage import Workaround
from orchestrator.support.vocabulary import COMPARED, Outcome, Verdict

_MOST = 4
_MOST_REPAIRS = 2
_MOST_NUMBERS = 20


def confirmed_variants(hit: Situation) -> Iterator[DraftVariant]:
    case, runner = hit.draft, hit.runner
    run = partial(runner.engine.run_one, policy=REUSE)
    for variant in _proposed(hit):
        trial = _run(variant, case, runner)
        result = trial.result
        if variant.works:
            cell = runner.cell(trial.draft, variant.name)
            _, result = confirm_gone(run, (runner.cell(case), hit.trial.result), (cell, result))
        if result.verdict is (Verdict.CORRECT if variant.works else Verdict.REPRODUCED):
            yield _with_its_numbers(variant, trial, runner)


def workarounds_of(case: Draft) -> tuple[Workaround, ...]:
    working = (each for each in case.variants if each.works)
    return tuple(Workaround(variant=each.name, description=_how(each, case)) for each in working)


def _run(variant: DraftVariant, case: Draft, runner: TrialRunner) -> Trial:
    return runner.confirm(replace(case, variants=(variant,)), variant.name)


def _with_its_numbers(variant: DraftVariant, trial: Trial, runner: TrialRunner) -> DraftVariant:
    """A workaround that only has to exit 0 would let `reduce` cut all that it computes."""
    is_a_program = variant.works and variant.source is not None
    numbers = numbers_in(trial.result.stdout.rstrip().rpartition("\n")[2])
    if not is_a_program or trial.result.outcome is not Outcome.PASS:
        return variant
    if not 0 < len(numbers) <= _MOST_NUMBERS or not all(map(math.isfinite, numbers)):
        return variant
    held = replace(variant, numbers=tuple(numbers))
    is_steady = _run(held, trial.draft, runner).result.verdict is Verdict.CORRECT
    return held if is_steady else variant


def _proposed(hit: Situation) -> Iterator[DraftVariant]:
    case = hit.draft
    for number, settings in enumerate(case.workarounds[:_MOST], start=1):
        merged = replace(case.settings.plus(settings), why=settings.why)
        yield DraftVariant(f"settings-{number}", (), settings=merged, works=True)
    # What is right for one program says nothing of another's output, and a hang costs minutes.
    if case.bug is None or case.bug.symptom.outcome in COMPARED:
        return
    others = [
        each for each in enumerate(hit.claims, start=1) if each[1] is not hit.candidate.origin
    ]
    for number, claim in sorted(others, key=lambda other: not other[1].said_to_work)[:_MOST]:
        works = bool(claim.said_to_work)
        if claim.language is not case.language or claim.added:
            continue
        if not works and case.bug.symptom.outcome is Outcome.TIMEOUT:
            continue
        draft = _runnable(claim, hit)
        yield DraftVariant(
            name=f"workaround-{number}" if works else f"program-{number}",
            notes=(f"From the report: {claim.said_to_work}",) if works else (),
            source=draft.source,
            moves=draft.packages[len(case.packages) :],
            works=works,
        )


def _runnable(claim: Draft, hit: Situation) -> Draft:
    """Another program of the report, in the case's environment and with what it lacks."""
    own = {guess.name for guess in hit.draft.packages}
    packages = (*hit.draft.packages, *(each for each in claim.packages if each.name not in own))
    draft = replace(hit.draft.with_source(claim.source), packages=packages, bug=None)
    for _ in range(_MOST_REPAIRS):
        trial = hit.runner.attempt(draft)
        situation = replace(hit, candidate=Candidate(draft, claim, "", ""), trial=trial)
        if not trial.lacks_something or not (steps := what_it_lacks(situation)):
            break
        draft = steps[0][1].draft
    return draft


def _how(variant: DraftVariant, case: Draft) -> str:
    if variant.source is None:
        return str(variant.settings)
    changed = difflib.ndiff(case.source.splitlines(), variant.source.splitlines())
    added = (line[2:] for line in changed if line.startswith("+ "))
    return "\n".join(line for line in added if line.strip() and "`repro`" not in line)
