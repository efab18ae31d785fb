"""The Markdown report, for a bug report or a CI step summary.

What matters comes first, since the end may be cut.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.report import bisection, changes, comparison, suites, words
from orchestrator.report.grid import Row, grids, square_text
from orchestrator.report.markdown import escape, fenced, fitted
from orchestrator.store.baseline import CellChange
from orchestrator.store.comparison import Comparison
from orchestrator.store.duplicates import likely_duplicates
from orchestrator.store.merge import Merged
from orchestrator.store.result import Result
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Verdict

LIMIT = 65_000
"""Bytes. GitHub takes 65,536 characters in an issue or a comment, and 1 MiB in a step summary."""
_LONGEST = 400
_CUT = "\n**Cut short here, to fit GitHub's size limit.** `repro report --html` shows everything.\n"


def _text(text: str) -> str:
    return escape(clip(text, _LONGEST))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |\n"


def _table(heading: str, columns: Sequence[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """A piece for each row. The heading goes with the first, so that it never stands alone."""
    top = f"\n{_row(columns)}{'|---' * len(columns)}|\n"
    if heading:
        top = f"\n{heading}\n{top}"
    for row in rows:
        yield top + _row(row)
        top = ""


def _headline(merged: Merged) -> Iterator[str]:
    for gap in merged.incomplete:
        yield f"> **Incomplete:** {_text(gap)}\n\n"
    if merged.results or not (merged.bisections or merged.comparisons):
        yield f"**{words.tally(merged.results)}**\n"
    if merged.changes is not None:
        yield f"\n**{changes.tally(merged.changes)}**\n"


def _change_row(change: CellChange) -> list[str]:
    return [
        changes.kind_name(change.kind),
        changes.label(change),
        changes.before(change),
        changes.after(change),
        changes.versions(change),
    ]


def _changes(changed: Sequence[CellChange]) -> Iterator[str]:
    columns = ("change", "cell", "was", "now", "versions that moved")
    return _table("## Changes", columns, map(_change_row, changed))


def _unexpected(results: Sequence[Result]) -> Iterator[str]:
    rows = (
        (result.label, words.surprise(result), words.symptom(result))
        for result in results
        if result.unexpected and not words.is_gone(result)
    )
    return _table("## Unexpected", ("cell", "what happened", "signature"), rows)


def _gone(results: Sequence[Result]) -> Iterator[str]:
    rows = ((each.label, words.surprise(each)) for each in results if words.is_gone(each))
    return _table("## Gone", ("cell", "what happened"), rows)


def _untested(results: Sequence[Result]) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    for result in results:
        if result.verdict is Verdict.UNTESTED:
            reason = words.why_untested(result)
            counts[result.case, reason] += 1
    rows = ((case, str(count), reason) for (case, reason), count in counts.items())
    return _table("## Untested", ("case", "cells", "why"), rows)


def _duplicates(results: Sequence[Result]) -> Iterator[str]:
    rows = ((signature, ", ".join(cases)) for signature, cases in likely_duplicates(results))
    return _table("## Likely duplicates", ("signature", "cases"), rows)


def _grid_row(row: Row) -> Iterator[str]:
    yield row.label
    for square in row.squares:
        if square:
            yield ", ".join(map(square_text, square))
        else:
            yield "not run"


def _grids(results: Sequence[Result]) -> Iterator[str]:
    for grid in grids(results):
        heading = f"## {_text(grid.case)}\n\n{_text(grid.title)}"
        yield from _table(heading, ("versions", *grid.columns), map(_grid_row, grid.rows))


def _environment(result: Result) -> str:
    parts = []
    if pinned := words.pinned(result):
        parts.append(pinned)
    if result.as_of:
        parts.append(f"as of {result.as_of}")
    if result.platform:
        parts.append(result.platform)
    return ", ".join(parts)


def _transcript(result: Result) -> str:
    lines = []
    if result.rerun:
        lines.append(f"$ {result.rerun}")
    if evidence := words.evidence(result):
        lines += [clip(line, _LONGEST) for line in evidence[:20]]
    else:
        lines.append(clip(result.signature or "", _LONGEST))
    lines += [clip(line, _LONGEST) for line in suites.failures(result)]
    return "\n".join(lines)


def _evidence(results: Sequence[Result]) -> Iterator[str]:
    """One cell for each way in which a case fails."""
    shown: dict[tuple[str, str | None], Result] = {}
    for result in sorted(results, key=lambda each: not each.unexpected):
        if result.verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT):
            shown.setdefault((result.case, result.signature), result)
    top = "\n## Evidence\n"
    for result in shown.values():
        yield (
            f"{top}\n### {_text(result.label)}\n\n"
            f"{words.standing(result)}: {words.what_happened(result)}. "
            f"With {_text(_environment(result))}.\n\n"
            f"{fenced(_transcript(result))}\n"
        )
        top = ""


def _comparison(answer: Comparison) -> Iterator[str]:
    yield f"\n## {_text(comparison.heading(answer))}\n\n**{comparison.tally(answer)}**\n"
    for remark in comparison.remarks(answer):
        yield f"\n{_text(remark)}\n"
    yield from _table("", comparison.COLUMNS, (row.texts for row in comparison.rows(answer)))


def _pieces(merged: Merged) -> Iterator[str]:
    yield from _headline(merged)
    for answer in merged.comparisons:
        yield from _comparison(answer)
    yield from _changes(merged.changes or ())
    yield from _unexpected(merged.results)
    yield from _gone(merged.results)
    yield from _untested(merged.results)
    for file in merged.bisections:
        yield f"\n{bisection.markdown(file).strip()}\n"
    yield from _duplicates(merged.results)
    yield from _grids(merged.results)
    yield from _evidence(merged.results)


def summary(merged: Merged) -> str:
    return fitted(_pieces(merged), LIMIT, _CUT)
