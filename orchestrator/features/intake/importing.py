"""`import`: a report -> a new case. None of its code is run."""

from datetime import date
from functools import partial
from pathlib import Path

from orchestrator.envs.cache import Cache
from orchestrator.features.intake.draft import Draft, make_draft
from orchestrator.features.intake.files import folder_for, render, write_case
from orchestrator.features.intake.slugs import decode_slugs
from orchestrator.features.intake.source import read_report
from orchestrator.support import files
from orchestrator.support.errors import UsageError
from orchestrator.support.task import Task
from orchestrator.versions.dates import clean_date


def import_report(
    source: str, name: str, root: Path | None, as_of: date | str | None, task: Task
) -> tuple[Path, Draft]:
    """`source` is a file, `-` or an issue's URL. Returns the case's folder, and the guesses."""
    folder = folder_for(name, root or Path("cases"))
    try:
        day = None if as_of is None else clean_date(as_of)
    except ValueError as error:
        raise UsageError(f"--as-of: {error}") from None
    decode = partial(decode_slugs, cache=Cache(files.home()), task=task)
    draft = make_draft(read_report(source, task), decode, day)
    write_case(folder, render(draft, name))
    return folder, draft
