"""A bisect's answer, for the terminal and for a bug report."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from orchestrator.report import terminal, words
from orchestrator.report.markdown import escape
from orchestrator.store.bisection import BisectFile, Stretch
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.releases import short

_HEADINGS = ("verdict", "how it is known", "signature")


def _basis(stretch: Stretch) -> str:
    probed = (
        ", ".join(map(short, stretch.probed))
        if len(stretch.probed) <= 6
        else str(len(stretch.probed))
    )
    rest, gone = stretch.count - len(stretch.probed), len(stretch.unobtainable)
    if stretch.verdict is not Verdict.UNTESTED:
        return f"probed {probed}" + (f"; {rest} inferred" if rest else "")
    parts = (
        (stretch.probed, f"tried {probed}"),
        (gone, f"{gone} not to be had"),
        (rest - gone, f"{rest - gone} not probed"),
    )
    return "; ".join(text for present, text in parts if present)


def _rows(answer: BisectFile) -> Iterator[tuple[str, Verdict, str, str]]:
    for stretch in answer.timeline:
        span = short(stretch.first) + (f" to {short(stretch.last)}" if stretch.count > 1 else "")
        yield span, stretch.verdict, _basis(stretch), clip(stretch.signature or "", 100)


def _sentences(answer: BisectFile) -> list[str]:
    sure = [
        each.confidence
        for each in answer.boundaries
        if each.confidence is not None and answer.repeats > 1
    ]
    return [
        *answer.summary,
        *answer.notes,
        *([f"Confidence at the boundaries: {min(sure):.1%}."] if sure else []),
    ]


def print_answer(console: Console, answer: BisectFile) -> None:
    if answer.timeline:
        table = terminal.make_table(answer.over, *_HEADINGS)
        for span, verdict, basis, signature in _rows(answer):
            terminal.add_row(
                table, span, Text(str(verdict), terminal.STYLES[verdict]), basis, signature
            )
        console.print(table)
    else:
        terminal.print_results(console, answer.probes)
        terminal.print_untested(console, answer.probes)
    console.print()
    for index, sentence in enumerate(_sentences(answer)):
        terminal.say(
            console, words.one_line(sentence), "bold" if index < len(answer.summary) else ""
        )
    terminal.say(
        console, f"{words.plural(len(answer.probes), 'probe')}. Again: {answer.command}", "dim"
    )


def markdown(file: BisectFile) -> str:
    lines = [f"### {escape(file.title or file.case)}: bisect over {escape(file.over)}", ""]
    lines += [f"- {escape(sentence)}" for sentence in _sentences(file)]
    if file.timeline:
        rows = ((file.over, *_HEADINGS), *_rows(file))
        head, *body = (f"| {' | '.join(escape(str(cell)) for cell in row)} |" for row in rows)
        lines += ["", head, "|---|---|---|---|", *body]
    return "\n".join([*lines, "", "To repeat it:", "", f"    {words.one_line(file.command)}", ""])
