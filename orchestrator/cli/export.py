from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.engine.engine import Engine
from orchestrator.features.export.exporting import REPORT, export
from orchestrator.report import terminal
from orchestrator.report.export import render
from orchestrator.report.progress import Progress
from orchestrator.spec.models import BASE
from orchestrator.store.result import exit_code
from orchestrator.support.vocabulary import Deps

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or an empty folder.")]


def command(
    name: options.CaseName,
    out: Out,
    root: options.Root = None,
    variant: options.Variant = BASE,
    moves: options.Moves = None,
    deps: options.DepsMode = Deps.ERA,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = False,
) -> None:
    """Write a reproducer and a report that need nothing of this tool."""
    main = options.one_cell(name, root, variant, moves, deps)
    with Progress() as progress, Engine(jobs, progress, sandbox=sandbox) as engine:
        exported = export(engine, main, options.parse_moves(moves), out, render)
    results, console = [each.result for each in exported], terminal.make_console()
    terminal.print_details(console, results)
    terminal.say(console, f"wrote {out}; {out / REPORT} says how to run it")
    raise typer.Exit(exit_code(results, strict=True))
