"""Running the references of a trial's program, and holding its output against theirs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.claims import quotations
from orchestrator.claims.claim import Guess, Settings
from orchestrator.claims.draft import Declared, DraftVariant
from orchestrator.classify.expected import tolerance_of
from orchestrator.classify.incidental import masked
from orchestrator.classify.numbers import VALUE
from orchestrator.classify.values import first_difference
from orchestrator.features.triage.references import REFERENCES
from orchestrator.features.triage.references.reference import Experiment, Reference
from orchestrator.features.triage.repairs.step import Situation
from orchestrator.spec.models import Correct, Symptom
from orchestrator.store.result import Result
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Outcome, Verdict
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import parse_version

Moves = Mapping[str, str]

_NO_RESULT = ("time", "path", "id", "duration")
_MOST_VERSIONS = 3
_SLOWER, _LEAST_TIMEOUT = 10, 60
"""A reference may take that many times as long as the program, or else that many seconds."""
_ANY_VALUE = re.compile(rf"{VALUE.pattern}|\b(?:true|false)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Witness:
    """A reference that ran, and printed the same result twice."""

    variant: DraftVariant
    correct: Correct
    """The `same_as` that names it."""
    result: Result

    @property
    def is_another_version(self) -> bool:
        return bool(self.variant.moves) and self.variant.source is None

    @property
    def prints_versions(self) -> bool:
        """Then another version can never print the same."""
        moved = (self.result.versions.get(each.name, each.version) for each in self.variant.moves)
        return any(version in self.result.stdout for version in moved)


def result_lines(result: Result) -> str:
    """A run's stdout, without its timings, addresses and versions."""
    versions = [each for each in result.versions.values() if each.count(".") > 1]
    lines = (masked(line, _NO_RESULT) for line in result.stdout.splitlines(keepends=True))
    return "".join(line for line in lines if not any(each in line for each in versions))


def variant_of(reference: Reference) -> DraftVariant:
    return DraftVariant(
        reference.name,
        (f"The reference: {reference.why}.",),
        source=reference.script,
        moves=tuple(Guess(name, version) for name, version in reference.moves.items()),
        settings=Settings(reference.flags or (), reference.env),
        edits=reference.replace,
        files=reference.files,
        why=reference.why,
    )


def moves_to(situation: Situation, named: Sequence[tuple[str, str]]) -> list[Moves]:
    """What runs the program on each of some versions, if that can be had and is another one."""
    draft, available = situation.draft, situation.available
    moves: list[Moves] = []
    for name, written in named:
        version = available.standing_for(name, written)
        if version and version != version_of(name, situation.trial.result.versions):
            runtime = available.moved(draft, name, version, "").runtime
            also = {} if runtime == draft.runtime else {runtime.name: runtime.version}
            moves.append({name: version, **also})
    return [each for n, each in enumerate(moves) if each not in moves[:n]][:_MOST_VERSIONS]


def said_to_work(situation: Situation) -> list[Moves]:
    """The newest of each package first, as it differs least."""
    draft = situation.draft
    named = (draft.subject, *(each.name for each in (*draft.packages, draft.runtime)))
    good = [
        (name, str(version))
        for name in dict.fromkeys(named)
        for version in sorted(filter(None, map(parse_version, draft.good_versions(name))))[::-1]
    ]
    return moves_to(situation, good)


def proposals(situation: Situation) -> Iterator[Reference]:
    draft, origin = situation.draft, situation.candidate.origin
    experiment = Experiment(
        draft.language,
        draft.source,
        situation.trial.result.versions,
        draft.settings.flags,
        draft.settings.env,
        good_versions=said_to_work(situation),
        others=[each for each in situation.claims if each is not origin and not each.added],
    )
    return (reference for propose in REFERENCES for reference in propose(experiment))


def witness_of(reference: Reference, situation: Situation) -> Witness | None:
    """None if the reference fails, varies or prints no result."""
    variant, own = variant_of(reference), situation.trial.result
    keys = {"same_as": reference.name, "rtol": reference.rtol, "atol": reference.atol}
    correct = Correct.model_validate({key: value for key, value in keys.items() if value})
    bug = Declared(Symptom(outcome=Outcome.WRONG_RESULT), "", correct, variant)
    timeout = max(_LEAST_TIMEOUT, _SLOWER * own.seconds if own.exit_code is not None else 0)
    draft = replace(situation.draft, bug=bug, timeout=timeout, repeat=1, variants=())
    try:
        result = situation.runner.probe(draft, variant.name).result
    except UsageError:  # such as an option that an embedded Julia does not take
        return None
    is_fit = result.verdict is Verdict.CORRECT and result_lines(result).strip()
    return Witness(variant, correct, result) if is_fit else None


def witnesses(situation: Situation) -> Iterator[Witness]:
    return filter(None, (witness_of(each, situation) for each in proposals(situation)))


def agrees(result: Result, witness: Witness) -> bool:
    theirs, tolerance = result_lines(witness.result), tolerance_of(witness.correct)
    return first_difference(result_lines(result), theirs, tolerance) is None


def quoting(correct: Correct, result: Result) -> Correct:
    """The same `[correct]`, with what its reference printed in place of that reference."""
    return correct.model_copy(update={"same_as": None, "prints": result_lines(result)})


def right_by(witness: Witness, result: Result | None) -> Correct | None:
    """The `[correct]` that a witness gives. None if it only has another form than the program.

    `result` is the program's own run, if that ended well. A program without its compiler may print
    other types, which a fix would not. Its values are then put into the program's own lines.
    """
    theirs = result_lines(witness.result)
    quoted = quoting(witness.correct, witness.result)
    if witness.is_another_version:
        return quoted if witness.prints_versions else witness.correct
    if result is None:
        return witness.correct
    ours = result_lines(result)
    if _form(ours) == _form(theirs):
        return witness.correct
    values = quotations.values_in(ours), quotations.values_in(theirs)
    is_alike = quotations.all_agree(*values, tolerance_of(witness.correct))
    if is_alike or len(values[0]) != len(values[1]):
        return None
    corrected = quotations.with_values(ours, {(0, len(ours)): theirs})
    return quoted.model_copy(update={"prints": corrected})


def _form(text: str) -> str:
    return "".join(_ANY_VALUE.sub("0", text).split())


def with_witness(bug: Declared, witness: Witness, correct: Correct) -> Declared:
    reference = witness.variant if correct.same_as else None
    return replace(bug, correct=correct, reference=reference, right_by=witness.variant.why)
