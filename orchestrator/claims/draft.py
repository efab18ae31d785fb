"""A draft: a claim, with all else that its case needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from orchestrator.claims.claim import Claim, Guess, Settings
from orchestrator.claims.seen import FailureKind, Seen
from orchestrator.spec.models import Correct, Symptom
from orchestrator.support.vocabulary import Outcome
from orchestrator.versions.names import name_key

FLAKY_RUNS = 10


@dataclass(frozen=True)
class Declared:
    """A `[bug]`, and the `[correct]` that goes with it."""

    symptom: Symptom
    why: str = field(compare=False)
    correct: Correct | None = None
    reference: "DraftVariant | None" = None
    """The variant that `same_as` or `than` names."""
    right_by: str = field(default="", compare=False)
    """Where what is right comes from, such as "finite differences"."""


@dataclass(frozen=True)
class DraftVariant:
    name: str
    notes: tuple[str, ...]
    source: str | None = None
    """None for the case's own script."""
    moves: tuple[Guess, ...] = ()
    settings: Settings = field(default_factory=Settings)
    bug: Declared | None = None
    works: bool = False
    numbers: tuple[float, ...] = ()
    """Those that a workaround was seen to print last."""
    edits: Mapping[str, str] = field(default_factory=dict, hash=False)
    files: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Further files that it needs, by their paths."""
    why: str = ""
    """For a reference: what it is."""


@dataclass(frozen=True)
class Watch:
    """What a nightly matrix needs, to tell when the bug goes or comes back."""

    newest: Mapping[str, str] = field(default_factory=dict)
    """The moves to the newest releases."""
    affects: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Draft(Claim):
    """Two are equal if they would run alike."""

    bug: Declared | None = None
    repeat: int = 1
    timeout: float | None = None
    sandbox: bool = False
    variants: tuple[DraftVariant, ...] = ()

    watch: Watch = field(default_factory=Watch, compare=False)
    title: str | None = field(default=None, compare=False)
    url: str | None = field(default=None, compare=False)
    repeated_for: str = field(default="", compare=False)
    companions: tuple[Guess, ...] = field(default=(), compare=False)
    """Packages that are not pinned, though the report gives their versions."""
    missing: tuple[str, ...] = field(default=(), compare=False)
    """What could not be found, or used."""
    added: tuple[str, ...] = field(default=(), compare=False)
    """The program's lines that its reader wrote."""
    report: str = field(default="", compare=False, repr=False)
    """The text that those lines are held to."""
    by_model: bool = field(default=False, compare=False)
    """Then it is always confined and untrusted, and it counts only if it shows the bug."""
    guessed: bool = field(default=False, compare=False)
    """Whether the search has left the versions that the report gives."""
    substituted: bool = field(default=False, compare=False)
    """Whether a version that the report gives could not be had, or an import had to be guessed."""

    def with_source(self, source: str) -> "Draft":
        return replace(self, files={**self.files, self.script: source})

    def with_packages(self, names: Iterable[str], why: str) -> "Draft":
        """Each at the version that the report gives, or else as of its date."""
        have = {name_key(guess.name) for guess in self.packages}
        added = (
            next(iter(self.versions_of(name)), Guess(name, why=(f"{why}; the date decides",)))
            for name in names
            if name_key(name) not in have
        )
        return replace(self, packages=(*self.packages, *added))


def declared(seen: Seen | None) -> Declared | None:
    symptom = seen.symptom if seen else None
    return Declared(symptom, f"guessed from {seen.evidence}") if seen and symptom else None


def _of_a_wrong_result(claim: Claim) -> Declared | None:
    """Only where the report pastes the wrong output. A retold value may not be a whole line."""
    pasted = next((each for each in claim.printed if each.pasted), None)
    if pasted is None:
        return None
    symptom = Symptom(outcome=Outcome.WRONG_RESULT, prints="\n".join(pasted.values))
    right = "\n".join(pasted.right) or claim.expected_output
    correct = Correct(prints=right) if right.strip() else None
    return Declared(symptom, "guessed from the report's output", correct)


def declared_by(claim: Claim) -> Declared | None:
    """The bug as far as the report alone declares it."""
    for seen in claim.seen:
        is_a_value = seen.kind is FailureKind.WRONG_RESULT
        if bug := _of_a_wrong_result(claim) if is_a_value else declared(seen):
            return bug
    return None
