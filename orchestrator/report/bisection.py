"""A bisect's answer, for the terminal and for a bug report."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from orchestrator.report import terminal, words
from orchestrator.report.markdown import escape
from orchestrator.store.bisection import BisectFile, Stretch
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.releases import short

_HEADINGS = ("verdict", "how it is known", "signature")
_PROBES_NAMED = 6


def _probed(stretch: Stretch) -> str:
    """A few versions by name, and more by their number."""
    if len(stretch.probed) > _PROBES_NAMED:
        return str(len(stretch.probed))
    return ", ".join(map(short, stretch.probed))


def _basis(stretch: Stretch) -> str:
    unprobed = stretch.count - len(stretch.probed)
    parts = []
    if stretch.verdict is Verdict.UNTESTED:
        unobtainable = len(stretch.unobtainable)
        passed_over = unprobed - unobtainable
        if stretch.probed:
            parts.append(f"tried {_probed(stretch)}")
        if unobtainable:
            parts.append(f"{unobtainable} not to be had")
        if passed_over:
            parts.append(f"{passed_over} not probed")
    else:
        parts.append(f"probed {_probed(stretch)}")
        if unprobed:
            parts.append(f"{unprobed} inferred")
    return "; ".join(parts)


def _rows(answer: BisectFile) -> Iterator[tuple[str, Verdict, str, str]]:
    for stretch in answer.timeline:
        span = short(stretch.first)
        if stretch.count > 1:
            span += f" to {short(stretch.last)}"
        yield span, stretch.verdict, _basis(stretch), clip(stretch.signature or "", 100)


def _sentences(answer: BisectFile) -> list[str]:
    sentences = [*answer.summary, *answer.notes]
    confidences = [each.confidence for each in answer.boundaries if each.confidence is not None]
    if confidences and answer.repeats > 1:
        sentences.append(f"Confidence at the boundaries: {min(confidences):.1%}.")
    return sentences


def print_answer(console: Console, answer: BisectFile) -> None:
    if answer.timeline:
        table = terminal.make_table(answer.over, *_HEADINGS)
        for span, verdict, basis, signature in _rows(answer):
            styled = Text(str(verdict), terminal.STYLES[verdict])
            terminal.add_row(table, span, styled, basis, signature)
        console.print(table)
    else:
        terminal.print_results(console, answer.probes)
        terminal.print_untested(console, answer.probes)
    console.print()
    for index, sentence in enumerate(_sentences(answer)):
        style = "bold" if index < len(answer.summary) else ""
        terminal.say(console, words.one_line(sentence), style)
    probes = words.plural(len(answer.probes), "probe")
    terminal.say(console, f"{probes}. Again: {answer.command}", "dim")


def _markdown_row(cells: Iterable[str]) -> str:
    escaped = [escape(str(cell)) for cell in cells]
    return f"| {' | '.join(escaped)} |"


def markdown(file: BisectFile) -> str:
    lines = [f"### {escape(file.title or file.case)}: bisect over {escape(file.over)}", ""]
    lines += [f"- {escape(sentence)}" for sentence in _sentences(file)]
    if file.timeline:
        lines += ["", _markdown_row([file.over, *_HEADINGS]), "|---|---|---|---|"]
        lines += [_markdown_row(row) for row in _rows(file)]
    lines += ["", "To repeat it:", "", f"    {words.one_line(file.command)}", ""]
    return "\n".join(lines)
