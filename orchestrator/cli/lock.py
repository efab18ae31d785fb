import contextlib
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.engine.engine import Engine
from orchestrator.features.lock import lock_case
from orchestrator.report import terminal
from orchestrator.report.progress import Progress
from orchestrator.spec.case import Case, load_case
from orchestrator.spec.catalog import case_folders, select
from orchestrator.support.errors import EnvError, SpecError, UsageError
from orchestrator.support.vocabulary import Exit, Language

Runtimes = Annotated[
    list[str] | None,
    typer.Option(
        "--with", metavar="julia|python=VERSION", help="Lock for another runtime version."
    ),
]


def _neighbours(case: Case) -> list[Case]:
    found = []
    for folder in case_folders(case.folder.parent) if case.project else ():
        with contextlib.suppress(SpecError):
            found.append(load_case(folder))
    return found


def command(
    names: options.CaseNames = None,
    root: options.Root = None,
    tags: options.Tags = None,
    moves: Runtimes = None,
) -> None:
    """Write or renew locks, which hold every dependency at one version and hash."""
    runtimes = options.parse_moves(moves)
    if runtimes.keys() - set(Language):
        raise UsageError(
            "a lock records the case's own pins, so --with may only name julia or python here"
        )
    cases, console, code = select(names or (), tags or (), root), terminal.make_console(), Exit.OK
    lines = []
    with Progress() as progress, Engine(observer=progress) as engine:
        for case in cases:
            try:
                with engine.task(case.name) as task:
                    written = list(
                        lock_case(case, runtimes, _neighbours(case), engine.builder, task)
                    )
                lines += [f"{case.name}: wrote {path}" for path in written] or [
                    f"{case.name}: no packages to lock"
                ]
            except EnvError as error:
                lines.append(
                    f"{case.name}: not locked ({error.cause}): {error}\n{error.output[-2000:]}".rstrip()
                )
                code = Exit.UNTESTED
            except OSError as error:
                raise UsageError(f"cannot write the lock of {case.name}: {error}") from None
    terminal.say(console, "\n".join(lines))
    raise typer.Exit(code)
