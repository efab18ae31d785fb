from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import options
from orchestrator.cli.importing import AsOf
from orchestrator.cli.output import STDOUT, check_writable, emit
from orchestrator.cli.report import Html, Markdown
from orchestrator.features.triage.triage import DEFAULT_TIME, TriageOptions, triage
from orchestrator.report import terminal
from orchestrator.report import triage as sentences
from orchestrator.report.html import html
from orchestrator.report.reply import reply
from orchestrator.report.triage_progress import TriageProgress
from orchestrator.report.words import one_line, safe_to_show
from orchestrator.store.merge import of_triage
from orchestrator.store.triage import Stage, Status, TriageFile
from orchestrator.support.errors import Interrupted

Report = Annotated[
    str,
    typer.Argument(metavar="REPORT", help="A file, a GitHub issue's URL or a case; - is stdin."),
]
Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The case's name; the report's by default."),
]
Until = Annotated[
    Stage,
    typer.Option("--until", metavar="STAGE", help=f"Stop after one of: {', '.join(Stage)}."),
]
MaxTime = Annotated[
    str, typer.Option("--max-time", metavar="TIME", help="For all stages together: 90, 10m, 1h.")
]
NoSandbox = Annotated[
    bool, typer.Option("--no-sandbox", help="Run the report's code with your own rights.")
]
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Follow the report's repositories, and build with the network."),
]
Claims = Annotated[
    list[Path] | None,
    typer.Option("--claim", metavar="FILE", help="Try this claim, and not the rules' reading."),
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        envvar="REPRO_MODEL",
        help="Send the report to this language model, if the rules do not reproduce it.",
    ),
]
Repo = Annotated[
    str | None,
    typer.Option(
        "--repo", metavar="PATH", help="The culprit's git repository, to name the commit."
    ),
]
Tests = Annotated[
    list[str] | None,
    typer.Option(
        "--test",
        metavar="SELECTOR",
        help="A pytest id or a Julia test file. REPORT is then the project's folder.",
    ),
]


def _summary(answer: TriageFile) -> Iterator[str]:
    yield one_line(f"{sentences.HEADLINES[answer.status]}. {sentences.opening(answer)}")
    yield from (safe_to_show(f"| {line}") for line in sentences.evidence(answer).splitlines())
    yield from (one_line(f"- {each}") for each in sentences.findings(answer))
    yield from (one_line(f"- {each}") for each in sentences.private_findings(answer))
    yield from (one_line(f"- Ask: {each}") for each in answer.questions)
    yield from (one_line(f"- Changed: {each}") for each in answer.changes)
    if answer.script and answer.status is Status.REPRODUCED:
        yield f"\n{sentences.script_label(answer)}:\n\n{safe_to_show(answer.script)}"
        if answer.command:
            yield one_line(f"Without this tool: {answer.command}")
    if answer.folder:
        yield one_line(f"The case is in {answer.folder}")


def command(
    report: Report,
    name: Name = None,
    root: options.Root = None,
    as_of: AsOf = None,
    claims: Claims = None,
    model: Model = None,
    repo: Repo = None,
    tests: Tests = None,
    until: Until = Stage.DIAGNOSE,
    max_time: MaxTime = DEFAULT_TIME,
    no_sandbox: NoSandbox = False,
    trust: Trust = False,
    jobs: options.Jobs = None,
    json_file: options.JsonFile = None,
    markdown_file: Markdown = None,
    html_file: Html = None,
) -> None:
    """From a pasted report to a reply: reproduce, try the newest, bisect, reduce and diagnose."""
    asked = TriageOptions(
        report,
        name,
        root,
        as_of,
        until,
        max_time,
        not no_sandbox,
        trust,
        jobs,
        claims=tuple(claims or ()),
        model=model,
        repo=repo,
        tests=tuple(tests or ()),
    )
    targets, case = (json_file, markdown_file, html_file), asked.case
    is_a_file = case is None and report != STDOUT and "://" not in report
    inputs = [*([Path(report)] if is_a_file else []), *asked.claims]
    check_writable(*targets, inputs=inputs, cases=[case] if case else [])

    def show(answer: TriageFile) -> None:
        emit(json_file, answer.model_dump_json(indent=1))
        emit(markdown_file, reply(answer))
        if html_file:
            emit(html_file, html(of_triage(answer)))
        terminal.say(terminal.make_console(stderr=STDOUT in targets), "\n".join(_summary(answer)))

    try:
        with TriageProgress() as progress:
            answer = triage(asked, progress)
    except Interrupted as interruption:
        show(interruption.so_far)
        raise
    show(answer)
    raise typer.Exit(answer.exit_code)
