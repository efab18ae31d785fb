import shlex
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.envs.cache import Cache
from orchestrator.features.intake.draft import Draft, make_draft
from orchestrator.features.intake.files import folder_for, render, write_case
from orchestrator.features.intake.slugs import decode_slugs
from orchestrator.features.intake.source import read_report
from orchestrator.report.words import one_line, plural
from orchestrator.support import files
from orchestrator.support.errors import UsageError
from orchestrator.support.task import Task
from orchestrator.versions.dates import clean_date

Source = Annotated[
    str,
    typer.Argument(metavar="[FILE]", help="A report, or a GitHub issue's URL; - or none is stdin."),
]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="The new case's name.")]
AsOf = Annotated[
    str | None,
    typer.Option("--as-of", metavar="DATE", help="The report's date, such as 2025-02-02."),
]


def _summary(draft: Draft, folder: Path, root: Path | None) -> Iterator[str]:
    versions = ", ".join(
        guess.requirement or f"{guess.name} {guess.version}"
        for guess in (draft.runtime, *draft.packages)
    )
    yield f"drafted {folder}" + (
        f", with {plural(len(draft.variants), 'variant')}" if draft.variants else ""
    )
    yield f"versions: {versions}" + (f", as of {draft.as_of}" if draft.as_of else "")
    if draft.companions:
        yield f"not pinned, though the report has: {', '.join(f'{g.name} {g.version}' for g in draft.companions)}"
    if draft.bug:
        yield f"bug: {draft.bug.outcome}, from {draft.bug.evidence}"
    yield from (f"not found: {each}" for each in draft.missing)
    run = shlex.join(["repro", "run", str(folder) if root else folder.name])
    yield f"Nothing has been run. Read the scripts and the guesses in case.toml, and then: {run}"


def command(
    name: Name, source: Source = "-", as_of: AsOf = None, root: options.Root = None
) -> None:
    """Draft a case from a bug report. None of its code is run."""
    folder = folder_for(name, root or Path("cases"))
    try:
        day = None if as_of is None else clean_date(as_of)
    except ValueError as error:
        raise UsageError(f"--as-of: {error}") from None
    task = Task(say=lambda doing: print(f"... {doing}", file=sys.stderr))
    if source == "-" and sys.stdin.isatty():
        task.say("paste the report, and end it with Ctrl-D")
    draft = make_draft(
        read_report(source, task), partial(decode_slugs, cache=Cache(files.home()), task=task), day
    )
    write_case(folder, render(draft, name))
    print("\n".join(map(one_line, _summary(draft, folder, root))))
