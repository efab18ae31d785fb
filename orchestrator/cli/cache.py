from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

import typer
from rich.filesize import decimal

from orchestrator.envs import pruning
from orchestrator.report import terminal
from orchestrator.spec.values import parse_duration, parse_size
from orchestrator.support.errors import UsageError
from orchestrator.support.files import home

T = TypeVar("T")

Action = Annotated[
    Literal["show", "prune"], typer.Argument(help="Show the sizes, or remove entries.")
]
MaxSize = Annotated[
    str | None, typer.Option("--max-size", metavar="SIZE", help="Prune down to this, such as 5GiB.")
]
OlderThan = Annotated[
    str | None,
    typer.Option("--older-than", metavar="AGE", help="Prune what is unused for, say, 30d."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")]


def _limit(option: str, text: str | None, parse: Callable[[str], T]) -> T | int | None:
    try:
        return None if text is None else 0 if text == "0" else parse(text)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None


def _show() -> None:
    everything, table = pruning.entries(home()), terminal.make_table("kind", "entries", "size")
    for kind in pruning.KINDS:
        if chosen := [entry for entry in everything if entry.kind == kind]:
            terminal.add_row(table, kind, str(len(chosen)), decimal(pruning.size_of(chosen)))
    console = terminal.make_console()
    console.print(table)
    terminal.say(
        console, f"{decimal(pruning.size_of(everything))} in {home()}, counting shared files once"
    )


def command(
    action: Action = "show",
    max_size: MaxSize = None,
    older_than: OlderThan = None,
    dry_run: DryRun = False,
) -> None:
    """Show the cache's size, or prune it. What a running command uses, and the history, are never removed."""
    size, age = (
        _limit("--max-size", max_size, parse_size),
        _limit("--older-than", older_than, parse_duration),
    )
    if (action == "prune") != (size is not None or age is not None):
        raise UsageError("to prune, use `repro cache prune` with --max-size, --older-than or both")
    if action == "show":
        return _show()
    try:
        done = pruning.prune(home(), size, age, dry_run=dry_run)
    except OSError as error:
        raise UsageError(f"the cache in {home()} cannot be pruned: {error}") from None
    for entry in done.removed:
        print(f"{'would remove' if dry_run else 'removed'} {entry.name}")
    for entry in done.in_use:
        print(f"kept {entry.name}: it is in use")
    print(f"{decimal(done.freed)} {'would be ' * dry_run}freed, {decimal(done.left)} left")
    return None
