"""Whether a run that ended well has printed a wrong result.

It has if it prints what the reporter showed, or departs from something that is right. What is right
comes from a reference's run or from a quoted value, and never from the wording of a sentence.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from orchestrator.claims import quotations
from orchestrator.claims.claim import QuotedOutput
from orchestrator.claims.draft import Declared, Draft
from orchestrator.classify.numbers import AS_WRITTEN, VALUE
from orchestrator.classify.values import contains
from orchestrator.classify.variation import variation
from orchestrator.features.triage import comparing
from orchestrator.features.triage.judge import Doubt, Finding
from orchestrator.features.triage.repairs.step import Situation
from orchestrator.features.triage.transcript import aligned
from orchestrator.features.triage.trials import Trial
from orchestrator.spec.models import Correct, Symptom
from orchestrator.support.vocabulary import Outcome

_WRONG = Symptom(outcome=Outcome.WRONG_RESULT)
_VARYING = Symptom(outcome=Outcome.WRONG_RESULT, varies=True)
_CHANCE = re.compile(r"(?i)rand|sampl|shots|uuid|time|now\(|thread|\bid\(|hash|pointer")
"""Code whose result may rightly differ between runs."""
_PADDING = re.compile(r"(?<! ) +$", re.MULTILINE)
_MOST_LINES = 40


def _printing(lines: str, why: str) -> Declared:
    quoted = "\n".join(lines.strip("\n").split("\n")[-_MOST_LINES:])
    return Declared(Symptom(outcome=Outcome.WRONG_RESULT, prints=quoted), why)


def wrong_result_in(situation: Situation) -> Finding:
    trial = situation.trial
    if trial.result.outcome is not Outcome.PASS:
        return None
    if shown := next(_as_shown(situation), None):
        return _with_the_due_error(shown, trial)
    if _prints_what_is_right(trial):
        return None
    if trial.draft.due_error and not trial.draft.printed and not trial.draft.added:
        return _with_the_due_error(Declared(_WRONG, "it raises nothing"), trial)
    return _departure(situation)


def _with_the_due_error(bug: Declared, trial: Trial) -> Declared:
    due = trial.draft.due_error
    if bug.correct or not due:
        return bug
    return replace(bug, correct=Correct(error=re.escape(due)), right_by="the error in the report")


def _as_shown(situation: Situation) -> Iterator[Declared]:
    """The bug, for each output of the report that the run has printed."""
    trial, stdout = situation.trial, situation.trial.result.stdout
    for quoted in trial.draft.printed:
        output = aligned(quoted, situation)
        if output is None:
            if quotations.places_of(quoted.values, stdout, None):
                return
            continue
        lines = quotations.as_pasted(output.values, stdout)
        spans = quotations.places_of(output.values, stdout)
        if not lines and spans and _may_be_laid_out_anew(output, trial):
            lines = quotations.lines_at(spans, stdout)
        if lines:
            yield _with_its_correction(_printing(lines, "as the report shows it"), output, trial)
        elif quotations.places_of(output.values, stdout, None):
            return  # it has other values there, and a later quotation may be of what works


def _may_be_laid_out_anew(output: QuotedOutput, trial: Trial) -> bool:
    """False if the layout or the last digits may be the very point of the report."""
    stdout, pasted = trial.result.stdout, "\n".join(output.values)
    rivals = [*trial.draft.right, "\n".join(output.right)]
    if any(each.strip() and contains(stdout, each) for each in rivals if _alike(each, pasted)):
        return False
    if not all(quotations.has_the_formula(value, stdout) for value in output.values):
        return False
    if not output.pasted:
        return True
    only_spaces_differ = "".join(pasted.split()) in "".join(stdout.split())
    has_its_digits = quotations.places_of(output.values, stdout, AS_WRITTEN)
    return bool(quotations.values_in(pasted) and has_its_digits) and not only_spaces_differ


def _alike(one: str, other: str) -> bool:
    tokens = quotations.tokens_of(one), quotations.tokens_of(other)
    return quotations.all_agree(*tokens, quotations.ON_ANOTHER_MACHINE)


def _with_its_correction(bug: Declared, output: QuotedOutput, trial: Trial) -> Declared:
    """The bug's own lines with the values that the report calls right, if it is plain where."""
    wrong = bug.symptom.prints or ""
    spans = quotations.places_of(output.values, wrong)
    for values in _corrections(output, trial) if spans else ():
        places = zip(spans or (), output.values, values, strict=True)
        right = quotations.with_values(wrong, {at: new for at, old, new in places if new != old})
        if not contains(wrong, right):
            return replace(bug, correct=Correct(prints=right), right_by="the value in the report")
    if (whole := trial.draft.expected_output) and not contains(trial.result.stdout, whole):
        return replace(bug, correct=Correct(prints=whole), right_by="the output in the report")
    return bug


def _corrections(output: QuotedOutput, trial: Trial) -> Iterator[tuple[str, ...]]:
    """Each way in which the report says that these values should be."""
    if output.right:
        yield output.right
    for right in trial.draft.right:
        lines = tuple(right.strip("\n").split("\n"))
        differing = [n for n, each in enumerate(output.values) if not _alike(each, right)]
        if VALUE.fullmatch(right.strip()) and _has_only_arrays(output):
            continue  # it may be any one of their numbers
        if len(lines) == len(output.values):
            yield lines
        elif len(differing) == 1:
            yield tuple(right if n in differing else each for n, each in enumerate(output.values))


def _has_only_arrays(output: QuotedOutput) -> bool:
    return all(len(quotations.values_in(each)) > 1 for each in output.values)


def _prints_what_is_right(trial: Trial) -> bool:
    """A lone value in a sentence counts only if the run prints no other."""
    stdout = trial.result.stdout
    is_lone = len([line for line in stdout.split("\n") if quotations.values_in(line)]) <= 1
    corrected = (each.right for each in trial.draft.printed if each.right)
    quoted = ([each] for each in trial.draft.right if is_lone or "\n" in each.strip())
    return any(quotations.places_of(values, stdout) for values in (*corrected, *quoted))


def _departure(situation: Situation) -> Finding:
    """The run has printed neither the reporter's output nor what they call right."""
    trial, draft = situation.trial, situation.draft
    stdout, ours = trial.result.stdout, comparing.result_lines(trial.result)
    doubt = Doubt(
        _question(draft, stdout), searches_on=bool(draft.printed or draft.right or draft.works_on)
    )
    if not ours.strip():
        return doubt
    quotes_garbage = any(map(quotations.has_garbage, (v for e in draft.printed for v in e.values)))
    again = situation.runner.attempt(draft, again=True).result.stdout
    varies = bool(variation(stdout, again))
    has_its_form = any(_has_the_form(each, stdout) for each in draft.printed)
    has_its_values = any(quotations.places_of(each.values, stdout) for each in draft.printed)
    is_cleared = has_its_form and not (varies or quotes_garbage or has_its_values)
    is_deterministic = not _CHANCE.search(draft.source)
    for witness in comparing.witnesses(situation) if draft.complains_of_a_result else ():
        is_deterministic = True
        if comparing.agrees(trial.result, witness):
            is_cleared |= witness.is_another_version
        # Much else may change between two versions, so the reporter's own values count for more.
        elif not (witness.is_another_version and is_cleared):
            correct = comparing.right_by(witness, trial.result)
            is_quotable = not (varies or quotes_garbage)
            if correct and (correct.same_as or is_quotable):
                why = f"it departs from {witness.variant.why}"
                bug = _printing(ours, why) if is_quotable else Declared(_WRONG, why)
                return comparing.with_witness(bug, witness, correct)
    is_garbage = varies and (has_its_form or quotes_garbage) and is_deterministic
    if is_garbage and draft.complains_of_a_result:
        return Declared(_VARYING, "two runs print different values")
    if not draft.printed and not varies and (quoted := _by_a_quoted_value(ours, trial)):
        return quoted
    return None if is_cleared else doubt


def _question(draft: Draft, stdout: str) -> str:
    if draft.printed and not stdout.strip():
        return "Here the program prints nothing. Could you post the lines that give your output?"
    pasted = ("\n".join(each.values) for each in draft.printed)
    if any(contains(stdout, _PADDING.sub("", e)) and not contains(stdout, e) for e in pasted):
        return "Your output differs only by spaces at the ends of its lines. Are those the bug?"
    if draft.printed:
        return "That is not the output that you show. Is it right?"
    if draft.right:
        return "What does the program print for you?"
    return (
        "What does the program print for you, and what should it?"
        " A value, or a version that gives the right one, would do."
    )


def _has_the_form(output: QuotedOutput, stdout: str) -> bool:
    """Whether the run printed a pasted output's words, perhaps with other values."""
    return output.pasted and bool(quotations.places_of(output.values, stdout, None))


def _by_a_quoted_value(ours: str, trial: Trial) -> Declared | None:
    """With none of the reporter's output to go by, the value must have the form of all of ours."""
    own = quotations.values_in(ours)
    for right in trial.draft.right:
        if own and len(quotations.values_in(right)) == len(own):
            corrected = quotations.with_values(ours, {(0, len(ours)): right})
            bug = _printing(ours, "it is not the value that the report calls right")
            if not contains(ours, corrected):
                correct = Correct(prints=corrected)
                return replace(bug, correct=correct, right_by="the value in the report")
    return None
