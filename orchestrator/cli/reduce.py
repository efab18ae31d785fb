import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.cli.output import STDOUT, check_writable, emit
from orchestrator.engine.engine import Engine
from orchestrator.features.reduce.reduction import Reduced, reduce
from orchestrator.report import terminal
from orchestrator.report.reduction import QuietProgress, describe
from orchestrator.report.words import plural
from orchestrator.spec.cells import Cell
from orchestrator.spec.models import BASE
from orchestrator.support.errors import Interrupted, UsageError
from orchestrator.support.vocabulary import Deps

Out = Annotated[
    str | None,
    typer.Option(
        "--out", metavar="FILE", help="Where the script goes; CASE.reduced.py or .jl by default."
    ),
]
MaxTime = Annotated[
    str | None,
    typer.Option(
        "--max-time", metavar="TIME", help="Stop with the best so far after this: 90, 10m, 1h."
    ),
]
CorrectWith = Annotated[
    list[str] | None,
    typer.Option(
        "--correct-with",
        metavar="NAME=VERSION",
        help="Keep only cuts that are still correct on this.",
    ),
]


def _default_out(cell: Cell) -> str:
    out = f"{cell.case_name}.reduced{Path(cell.script).suffix}"
    if os.path.lexists(out):
        raise UsageError(
            f"{out} exists already; name it with --out to replace it, or name another file"
        )
    return out


def _check_targets(cell: Cell, out: str, json_file: str | None) -> None:
    check_writable(out, json_file)
    paths = [Path(target).resolve() for target in (out, json_file) if target and target != STDOUT]
    if len(set(paths)) < len(paths):
        raise UsageError("--out and --json name the same file")
    case = cell.case
    own = [case.file, *(case.folder / file for file in case.files())]
    own += case.project.folder.iterdir() if case.project else ()
    for path in filter(Path.exists, paths):
        if any(each.exists() and path.samefile(each) for each in own):
            raise UsageError(
                f"{path} is one of the case's own files, which reduce never changes; name another"
            )


def command(
    name: options.CaseName,
    out: Out = None,
    root: options.Root = None,
    variant: options.Variant = BASE,
    moves: options.Moves = None,
    deps: options.DepsMode = Deps.ERA,
    correct_with: CorrectWith = None,
    max_time: MaxTime = None,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = False,
    json_file: options.JsonFile = None,
) -> None:
    """Shrink a script, and its packages, while it fails in the same way."""
    cell = options.one_cell(name, root, variant, moves, deps)
    fixed = options.parse_moves(correct_with)
    target = out or _default_out(cell)
    _check_targets(cell, target, json_file)

    def save(source: str, runs: int) -> None:
        if target != STDOUT:
            emit(target, source, errors="surrogateescape")
        lines = plural(len(source.splitlines()), "line")
        print(f"... {lines} after {plural(runs, 'run')}", file=sys.stderr)

    try:
        with QuietProgress() as progress, Engine(jobs, progress, sandbox=sandbox) as engine:
            reduced = reduce(engine, cell, correct_with=fixed, max_time=max_time, on_better=save)
    except Interrupted as interruption:
        _show(interruption.so_far, target, json_file)
        raise
    _show(reduced, target, json_file)


def _show(reduced: Reduced, target: str, json_file: str | None) -> None:
    if target == STDOUT:
        emit(STDOUT, reduced.script)
    emit(json_file, reduced.model_dump_json(indent=1))
    console = terminal.make_console(stderr=STDOUT in (target, json_file))
    terminal.say(console, "\n".join(describe(reduced, "stdout" if target == STDOUT else target)))
