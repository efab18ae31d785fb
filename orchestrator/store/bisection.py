"""The answer of a bisect, as it is stored. The keys are public."""

from orchestrator.store.result import Record, Result
from orchestrator.store.results_file import FORMAT
from orchestrator.vocabulary import Deps, Verdict, Word


class Change(Word):
    INTRODUCED = "introduced"
    FIXED = "fixed"
    CHANGED = "changed"
    """One side fails in another way, which says nothing of this bug."""
    SYMPTOM = "symptom"
    """The bug is on both sides, and shows differently."""


class Boundary(Record):
    before: str
    after: str
    before_verdict: Verdict
    after_verdict: Verdict
    untested: tuple[str, ...] = ()
    """The versions between the two."""
    also_changed: dict[str, tuple[str | None, str | None]] = {}
    kind: Change = Change.CHANGED
    culprit: str | None = None
    """The one version that made the change, if the bisect can name one."""
    confidence: float | None = None
    """For a flaky bug: how sure it is that the side without a hit lacks the bug."""


class Stretch(Record):
    """Neighbouring versions with one verdict. Those that are not in `probed` are inferred."""

    first: str
    last: str
    count: int
    verdict: Verdict
    probed: tuple[str, ...] = ()
    signature: str | None = None


class BisectFile(Record):
    format: int = FORMAT
    case: str
    over: str
    probes: tuple[Result, ...]
    boundaries: tuple[Boundary, ...]
    symptom_changes: tuple[Boundary, ...] = ()
    timeline: tuple[Stretch, ...] = ()
    """Oldest first."""
    summary: tuple[str, ...] = ()
    """The answer in sentences."""
    notes: tuple[str, ...] = ()
    title: str = ""
    variant: str = "base"
    pin: str = ""
    deps: Deps = Deps.ERA
    rate: float | None = None
    """For a flaky bug: the share of runs that hit it at the pin."""
    repeats: int = 1
    command: str = ""
    interrupted: bool = False
