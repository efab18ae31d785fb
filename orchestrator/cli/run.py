import typer

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.output import STDOUT
from orchestrator.engine.engine import strict_by_default
from orchestrator.report import terminal
from orchestrator.spec.catalog import select
from orchestrator.spec.cells import pinned_cells
from orchestrator.store.result import exit_code
from orchestrator.vocabulary import Deps


def command(
    names: options.CaseNames = None,
    root: options.Root = None,
    tags: options.Tags = None,
    variants: options.Variants = None,
    moves: options.Moves = None,
    deps: options.DepsMode = Deps.ERA,
    repeat: options.Repeat = None,
    jobs: options.Jobs = None,
    strict: options.Strict = None,
    json_file: options.JsonFile = None,
) -> None:
    """Run every variant at its pins. Cases tagged slow run only when named or asked for by tag."""
    cases = select(names or (), tags or (), root, slow=False)
    cells = pinned_cells(cases, variants or (), options.parse_moves(moves), deps, repeat)
    results = execute(cells, jobs, json_file)
    console = terminal.make_console(stderr=json_file == STDOUT)
    terminal.print_results(console, results)
    terminal.print_details(console, results)
    raise typer.Exit(exit_code(results, strict=strict_by_default() if strict is None else strict))
