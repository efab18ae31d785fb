"""The answer of a reduction, as it is stored. The keys are public."""

from datetime import date
from enum import Enum

from pydantic import Field

from orchestrator.store.result import Costs, Record
from orchestrator.support.vocabulary import Outcome


class NotHeld(str, Enum):
    """What a reduction had no way to check."""

    VALID_USE = "valid_use"  # that the script would run without the bug
    RIGHT_RESULT = "right_result"  # that its result would be right without the bug
    SAME_PROGRAM = "same_program"  # that the reference computes what a rewritten script does
    REFERENCE = "reference"  # the case's reference, which could not be used
    COST = "cost"  # the last cuts, which had no full comparison


class Reduced(Record):
    format: int = 1
    case: str
    variant: str
    outcome: Outcome | None
    signature: str | None
    runs: int
    """Those of the original and of references included, and those of its controls not."""
    warm_runs: int = 0
    """Those of them that were in a warm process, and so only screened a cut."""
    complete: bool
    """False if the time ran out, or the command was interrupted."""
    lines_before: int
    """Those of the case's other source files and of the inlined packages included."""
    lines_after: int
    script: str
    packages: dict[str, str]
    dropped: tuple[str, ...]
    as_of: date | None
    inlined: tuple[str, ...] = ()
    not_inlined: dict[str, str] = Field(default_factory=dict)
    """Why a package that was to be inlined is still needed."""
    licences: dict[str, str] = Field(default_factory=dict)
    """For each package that code was taken from."""
    sources: dict[str, str] = Field(default_factory=dict)
    """The files that the script still needs, by their paths from the case's folder."""
    workaround: str | None = None
    """The script of `correct_as`, with the same cuts."""
    reference_scripts: dict[str, str] = Field(default_factory=dict)
    """For each reference that has a script of its own: that script, with the same cuts."""
    not_held: tuple[NotHeld, ...] = ()
    got: str | None = None
    want: str | None = None
    ratio: float | None = None
    ratio_interval: tuple[float, float] | None = None
    costs: Costs | None = None
    """These five are as in a result, and are those of the reduced script."""
    files: tuple[str, ...] = ()
    """What the command wrote, the script first."""
