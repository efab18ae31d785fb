"""`import`: a report -> a new case. None of its code is run."""

import os
from datetime import date
from functools import partial
from pathlib import Path

from orchestrator.claims.case_files import check_case_name, render, write_case
from orchestrator.claims.claim import Claim
from orchestrator.claims.draft import Draft
from orchestrator.envs.cache import Cache
from orchestrator.features.intake.drafting import best_guess
from orchestrator.features.intake.reading import Readings, read
from orchestrator.features.intake.slugs import decode_slugs
from orchestrator.features.intake.source import read_report
from orchestrator.features.intake.thread import Thread
from orchestrator.support import files
from orchestrator.support.errors import UsageError
from orchestrator.support.task import Task
from orchestrator.versions.dates import day_of


def readings_of(
    thread: Thread, day: date | None, task: Task, given: Claim | None = None
) -> Readings:
    """With the versions that its stack traces name, for which the Julia registry is asked."""
    return read(thread, partial(decode_slugs, cache=Cache(files.home()), task=task), day, given)


def import_report(
    source: str, name: str, root: Path | None, as_of: date | str | None, task: Task
) -> tuple[Path, Draft]:
    """`source` is a file, `-` or an issue's URL. Returns the case's folder, and the guesses."""
    check_case_name(name)
    folder = (root or Path("cases")) / name
    if os.path.lexists(folder):
        raise UsageError(
            f"{folder} exists already, and import overwrites nothing; choose another --name"
        )
    day = day_of(as_of, "--as-of")
    draft = best_guess(readings_of(read_report(source, task), day, task))
    write_case(folder, render(draft, name))
    return folder, draft
