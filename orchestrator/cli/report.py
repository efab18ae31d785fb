from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import matrix, options
from orchestrator.cli.output import STDOUT, check_writable, emit
from orchestrator.engine.engine import strict_by_default
from orchestrator.report import comparison, overview, sweep, sweep_pages, terminal, words
from orchestrator.report.diagnosis import sentences
from orchestrator.report.html import html
from orchestrator.report.junit import junit
from orchestrator.report.summary import summary
from orchestrator.store.merge import Merged, merge
from orchestrator.store.results_file import read_results
from orchestrator.store.sweep import Sweep, joined
from orchestrator.support.errors import UsageError

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="The JSON of runs, sweeps and other commands."),
]
Html = Annotated[
    str | None, typer.Option("--html", metavar="FILE", help="Write one self-contained page.")
]
Markdown = Annotated[
    str | None, typer.Option("--markdown", metavar="FILE", help="Write Markdown; - is stdout.")
]
JUnit = Annotated[str | None, typer.Option("--junit", metavar="FILE", help="Write JUnit XML.")]


def _json(merged: Merged) -> str:
    """The shards of one comparison give what `compare` would have written."""
    others = merged.results or merged.bisections or merged.diagnoses or merged.triages
    if len(merged.comparisons) == 1 and not others:
        whole = merged.comparisons[0].model_copy(update={"incomplete": merged.incomplete})
        return whole.model_dump_json()
    return merged.model_dump_json()


def _as_one_sweep(merged: Merged, *, has_other_options: bool) -> Sweep:
    others = (merged.results, merged.bisections, merged.diagnoses, merged.triages)
    if any(others) or merged.comparisons:
        raise UsageError("a sweep has a page of its own; pass its files apart from the others")
    if has_other_options:
        raise UsageError("--junit and --baseline do not go with a sweep's files")
    return joined(merged.sweeps).model_copy(update={"incomplete": merged.incomplete})


def write_sweep(
    answer: Sweep, json_file: str | None, markdown_file: str | None, html_file: str | None
) -> None:
    if json_file:
        emit(json_file, answer.model_dump_json(indent=1))
    if markdown_file:
        emit(markdown_file, sweep_pages.markdown(answer))
    if html_file:
        emit(html_file, sweep_pages.html(answer))


def _print(merged: Merged, *, grids: bool, stderr: bool) -> None:
    console = terminal.make_console(stderr=stderr)
    for file in merged.bisections:
        answer = " ".join(file.summary)
        terminal.say(console, words.one_line(f"{file.case}, over {file.over}: {answer}"))
    for diagnosis in merged.diagnoses:
        terminal.say(console, words.one_line(f"{diagnosis.case}: {' '.join(sentences(diagnosis))}"))
    for compared in merged.comparisons:
        comparison.print_table(console, compared)
    if grids:
        overview.print_grids(console, merged.results)
    if merged.has_a_run:
        overview.print_summary(console, merged)


def command(
    files: Files,
    html_file: Html = None,
    markdown_file: Markdown = None,
    junit_file: JUnit = None,
    json_file: options.JsonFile = None,
    baseline: matrix.Baseline = None,
    strict: options.Strict = None,
) -> None:
    """Merge results, and write reports from them. Exits as the whole run would have, or 2 if part
    of it is missing."""
    targets = [html_file, markdown_file, junit_file, json_file]
    check_writable(*targets, inputs=[*files, baseline])
    merged = merge(files)
    if merged.sweeps:
        whole = _as_one_sweep(merged, has_other_options=bool(junit_file or baseline))
        write_sweep(whole, json_file, markdown_file, html_file)
        sweep.print_summary(terminal.make_console(stderr=STDOUT in targets), whole)
    else:
        if baseline:
            merged = merged.against(read_results(baseline).results)
        for target, render in zip(targets, (html, summary, junit, _json), strict=True):
            if target is not None:
                emit(target, render(merged))
        _print(merged, grids=not any(targets), stderr=STDOUT in targets)
    if merged.incomplete:
        lines = [f"the results are incomplete: {gap}" for gap in merged.incomplete]
        raise UsageError("\n".join(lines))
    if strict is None:
        strict = strict_by_default()
    raise typer.Exit(merged.exit_code(strict=strict))
