import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.cli.output import STDOUT, check_writable, emit
from orchestrator.engine.deadline import deadline_after
from orchestrator.engine.engine import Engine
from orchestrator.envs.cache import Cache
from orchestrator.features.reduce.goal import Goal
from orchestrator.features.reduce.output import OutputFolder
from orchestrator.features.reduce.reduction import reduce
from orchestrator.report import terminal
from orchestrator.report.reduction import QuietProgress, describe
from orchestrator.report.words import plural
from orchestrator.spec.cells import Cell
from orchestrator.spec.models import BASE
from orchestrator.store.reduction import Reduced
from orchestrator.support.errors import Interrupted, UsageError
from orchestrator.support.files import home
from orchestrator.support.vocabulary import Deps, Exit
from orchestrator.syntax.program import ProgramFiles

Out = Annotated[
    str | None,
    typer.Option(
        "--out", metavar="FILE", help="Where the script goes; CASE.reduced.py or .jl by default."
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
CorrectAs = Annotated[
    str | None,
    typer.Option(
        "--correct-as",
        metavar="VARIANT",
        help="Keep only cuts that leave this workaround correct.",
    ),
]
Inline = Annotated[
    list[str] | None,
    typer.Option(
        "--inline",
        metavar="PACKAGE",
        help="Take this package's source in and cut it too, to end without the package.",
    ),
]
NoWarm = Annotated[bool, typer.Option("--no-warm", help="Run every candidate in a new process.")]


def _default_name(cell: Cell) -> str:
    return f"{cell.case_name}.reduced{Path(cell.script).suffix}"


def _default_out(goal: Goal) -> str:
    out = _default_name(goal.cell)
    if os.path.lexists(out) and not _is_unfinished(Path(out), goal):
        raise UsageError(
            f"{out} exists already; name it with --out to replace it, or name another file"
        )
    return out


def _is_unfinished(path: Path, goal: Goal) -> bool:
    """Whether a file is just as this same reduction left it when it was stopped."""
    saved = goal.checkpoint(Cache(home())).load()
    if saved is None or not path.is_file():
        return False
    script = saved.best.credited(saved.best.program).source
    return path.read_text("utf-8", "surrogateescape").rstrip("\n") == script.rstrip("\n")


def command(
    name: options.CaseName,
    out: Out = None,
    root: options.Root = None,
    variant: options.Variant = BASE,
    moves: options.Moves = None,
    deps: options.DepsMode = Deps.ERA,
    correct_with: CorrectWith = None,
    correct_as: CorrectAs = None,
    inline: Inline = None,
    no_warm: NoWarm = False,
    max_time: options.MaxTime = None,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = False,
    trust: options.Trust = None,
    json_file: options.JsonFile = None,
) -> None:
    """Shrink a script, and its packages, while it fails in the same way."""
    cell = options.one_cell(name, root, variant, moves, deps)
    fixed = options.parse_moves(correct_with)
    goal = Goal.of(cell, fixed, correct_as, inline or ())
    target = out or _default_out(goal)
    check_writable(target, json_file, cases=[cell.case])
    output = _Output(target, json_file, Path(_default_name(cell) if target == STDOUT else target))
    if goal.inline or goal.original.program.others:
        output.folder.check()
    try:
        with (
            QuietProgress() as progress,
            Engine(jobs, progress, sandbox=sandbox, trusted=trust) as engine,
            engine.scope(deadline_after(max_time)) as limited,
        ):
            reduced = reduce(
                limited,
                cell,
                correct_with=fixed,
                correct_as=correct_as,
                inline=goal.inline,
                warm=not no_warm,
                on_program=output.save,
            )
    except Interrupted as interruption:
        output.show(interruption.so_far)
        raise
    output.show(reduced)
    if reduced.not_inlined:
        raise typer.Exit(Exit.UNEXPECTED)


class _Output:
    def __init__(self, target: str, json_file: str | None, script: Path) -> None:
        self._target = target
        self._json_file = json_file
        self.folder = OutputFolder(script)
        self._latest: ProgramFiles | None = None

    def _write(self, program: ProgramFiles) -> list[Path]:
        if self._target == STDOUT:
            return self.folder.write(program) if program.others else []
        several = self.folder.write(program)
        emit(self._target, program.source, errors="surrogateescape")
        return several or [Path(self._target).absolute()]

    def save(self, program: ProgramFiles, runs: int) -> None:
        self._latest = program
        if self._target != STDOUT:
            self._write(program)
        files = f" in {len(program.files)} files" if program.others else ""
        print(
            f"... {plural(program.lines, 'line')}{files} after {plural(runs, 'run')}",
            file=sys.stderr,
        )

    def show(self, reduced: Reduced) -> None:
        # Written again, since an interrupt may have come in the middle of the last time.
        files = self._write(self._latest) if self._latest else []
        reduced = reduced.model_copy(update={"files": tuple(map(str, files))})
        if self._target == STDOUT:
            emit(STDOUT, reduced.script)
        emit(self._json_file, reduced.model_dump_json(indent=1))
        console = terminal.make_console(stderr=STDOUT in (self._target, self._json_file))
        out = "stdout" if self._target == STDOUT else self._target
        terminal.say(console, "\n".join(describe(reduced, out, self.folder.path)))
