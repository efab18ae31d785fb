from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import matrix, options
from orchestrator.cli.output import STDOUT, check_writable
from orchestrator.cli.report import Html, Markdown, write_sweep
from orchestrator.cli.triage import Model, NoSandbox
from orchestrator.features.sweep.reports import files_in
from orchestrator.features.sweep.sweep import SweepOptions, save_threads, sweep
from orchestrator.report import terminal, words
from orchestrator.report.sweep import SweepProgress, describe, print_summary
from orchestrator.store.sweep import Sweep, read_sweep
from orchestrator.support.errors import Interrupted, UsageError
from orchestrator.support.vocabulary import Exit
from orchestrator.versions.dates import day_of

Source = Annotated[
    str,
    typer.Argument(metavar="OWNER/REPO|FOLDER", help="A repository on GitHub, or saved reports."),
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="L", help="Only issues that have each of these labels."),
]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="DATE", help="Only issues opened or updated since this day."),
]
Build = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="NAME=BUILD", help="Try this, and not the newest release."),
]
Baseline = Annotated[
    Path | None,
    typer.Option("--baseline", metavar="FILE", help="The last sweep's JSON, from another machine."),
]
Save = Annotated[
    Path | None,
    typer.Option("--save", metavar="DIR", help="Only save the issues, to sweep that folder later."),
]


def _only_if_a_file(target: str | None) -> str | None:
    """A stream can take only the last page."""
    if target is None or target == STDOUT:
        return None
    return target if Path(target).is_file() or not Path(target).exists() else None


def _save(asked: SweepOptions, folder: Path) -> Exit:
    with SweepProgress() as progress:
        reports = save_threads(asked, folder, progress)
        for each in (each for each in reports if each.problem):
            progress.note(f"{each.id} was not saved: {each.problem}")
    count = words.plural(sum(not each.problem for each in reports), "issue")
    terminal.say(terminal.make_console(), words.one_line(f"Saved {count} in {folder}"))
    is_worth_repeating = any(each.problem and not each.is_unreadable for each in reports)
    return Exit.UNTESTED if is_worth_repeating else Exit.OK


def command(
    source: Source,
    labels: Labels = None,
    since: Since = None,
    builds: Build = None,
    model: Model = None,
    root: options.Root = None,
    max_time: options.MaxTime = None,
    shard: matrix.OneShard = None,
    baseline: Baseline = None,
    save: Save = None,
    no_sandbox: NoSandbox = False,
    jobs: options.Jobs = None,
    json_file: options.JsonFile = None,
    markdown_file: Markdown = None,
    html_file: Html = None,
) -> None:
    """Triage every open issue, and say which are already fixed. It never posts or closes any."""
    asked = SweepOptions(
        source,
        labels=tuple(labels or ()),
        since=day_of(since, "--since"),
        builds=options.parse_moves(builds),
        model=model,
        root=root,
        max_time=max_time,
        shard=shard,
        jobs=jobs,
        sandbox=not no_sandbox,
        baseline=read_sweep(baseline) if baseline else None,
    )
    targets = (json_file, markdown_file, html_file)
    if save:
        if any((*targets, builds, shard, baseline)):
            raise UsageError("--save runs nothing; give the other options to the folder's sweep")
        check_writable(save / "1.json")
        raise typer.Exit(_save(asked, save))
    reports = files_in(Path(source)) if Path(source).is_dir() else []
    check_writable(*targets, inputs=[*reports, baseline])
    check_writable((root or Path("cases")) / ".case")

    def show(answer: Sweep) -> None:
        write_sweep(answer, *targets)
        print_summary(terminal.make_console(stderr=STDOUT in targets), answer)

    def show_so_far(answer: Sweep) -> None:
        write_sweep(answer, *map(_only_if_a_file, targets))

    try:
        with SweepProgress() as progress:
            answer = sweep(asked, describe, progress, show_so_far)
    except Interrupted as interruption:
        show(interruption.so_far)
        raise
    show(answer)
