"""The reference that a cell is compared with, after the cell's program has been changed."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.spec.cells import Cell, Reference
from orchestrator.spec.scripts import apply_edits, read_script
from orchestrator.support.errors import EnvError
from orchestrator.support.vocabulary import COMPARED, Cause


def reference_of(cell: Cell, name: str | None) -> Cell | None:
    """The cell of a reference; None if `cell` has none of that name.

    It follows a replaced `source`, `script` or `case.folder`. A reference that shares the cell's
    script runs the new source, with its own `replace` made in that. One with its own script finds
    the new files beside it. Its environment, flags and limits stay as they were.

    Raises EnvError if its edits no longer fit, or its script is gone.
    """
    for reference in cell.references:
        if reference.cell.variant == name:
            return _following(reference, cell)
    return None


def sure_to_be_needed(cell: Cell) -> list[Cell]:
    """The references without which the bug cannot show. A crash's are built only if it has gone."""
    is_compared = any(symptom.outcome in COMPARED for symptom in cell.bug)
    return [reference.cell for reference in cell.references if is_compared]


def _following(reference: Reference, cell: Cell) -> Cell:
    followed = replace(reference.cell, case=cell.case)
    is_edited = (cell.script, cell.source) != reference.made_for
    if followed.script == reference.made_for[0]:
        if not is_edited:
            return followed
        return replace(followed, script=cell.script, source=_edited(reference, cell.source))
    if is_edited:
        followed = replace(followed, overlay=((cell.script, cell.source),))
    if cell.case.folder == reference.cell.case.folder:
        return followed
    try:
        source = read_script(cell.case.folder / followed.script)
    except OSError as error:
        problem = f"the script of its reference {followed.variant!r} cannot be read"
        raise EnvError(Cause.REFERENCE_FAILED, f"{problem}: {error.strerror}") from None
    return replace(followed, source=_edited(reference, source))


def _applied(source: str, edits: Sequence[tuple[str, str]]) -> str:
    for old, _ in edits:
        if source.count(old) != 1:
            raise ValueError(f"{old!r} does not occur exactly once")
    return apply_edits(source, dict(edits))


def edited(source: str, edits: Sequence[tuple[str, str]]) -> str | None:
    """The source after a reference's `replace`, or None if that does not fit."""
    try:
        return _applied(source, edits)
    except ValueError:
        return None


def _edited(reference: Reference, source: str) -> str:
    try:
        return _applied(source, reference.edits)
    except ValueError as error:
        problem = f"the `replace` of its reference {reference.cell.variant!r} no longer fits"
        raise EnvError(Cause.REFERENCE_FAILED, f"{problem}: {error}") from None
