"""The Markdown report, for a bug report or a CI step summary. What matters comes first, since the end may be cut."""

from collections.abc import Iterable, Iterator, Sequence

from orchestrator.report import bisection, changes, words
from orchestrator.report.duplicates import likely_duplicates
from orchestrator.report.grid import grids, square_text
from orchestrator.report.markdown import escape, fenced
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
    top = f"\n{heading}\n\n{_row(columns)}{'|---' * len(columns)}|\n"
    for row in rows:
        yield top + _row(row)
        top = ""


def _headline(merged: Merged) -> Iterator[str]:
    for gap in merged.incomplete:
        yield f"> **Incomplete:** {_text(gap)}\n\n"
    if merged.results or not merged.bisections:
        yield f"**{words.tally(merged.results)}**\n"
    if merged.changes is not None:
        yield f"\n**{changes.tally(merged.changes)}**\n"


def _news(merged: Merged) -> Iterator[str]:
    changed = (
        (
            changes.kind_name(c.kind),
            changes.label(c),
            changes.before(c),
            changes.after(c),
            changes.versions(c),
        )
        for c in merged.changes or ()
    )
    yield from _table(
        "## Changes", ("change", "cell", "was", "now", "versions that moved"), changed
    )
    unexpected = (
        (r.label, words.surprise(r), r.signature or "") for r in merged.results if r.unexpected
    )
    yield from _table("## Unexpected", ("cell", "what happened", "signature"), unexpected)
    reasons: dict[tuple[str, str], int] = {}
    for result in merged.results:
        if result.verdict is Verdict.UNTESTED:
            key = result.case, result.detail or words.what_happened(result)
            reasons[key] = reasons.get(key, 0) + 1
    untested = ((case, str(count), reason) for (case, reason), count in reasons.items())
    yield from _table("## Untested", ("case", "cells", "why"), untested)


def _grids(results: Sequence[Result]) -> Iterator[str]:
    for grid in grids(results):
        rows = (
            (
                row.label,
                *(", ".join(map(square_text, square)) or "not run" for square in row.squares),
            )
            for row in grid.rows
        )
        yield from _table(
            f"## {_text(grid.case)}\n\n{_text(grid.title)}", ("versions", *grid.columns), rows
        )


def _evidence(results: Sequence[Result]) -> Iterator[str]:
    """One cell for each way in which a case fails."""
    shown: dict[tuple[str, str | None], Result] = {}
    for result in sorted(results, key=lambda each: not each.unexpected):
        if result.verdict in (Verdict.REPRODUCED, Verdict.DIFFERENT):
            shown.setdefault((result.case, result.signature), result)
    top = "\n## Evidence\n"
    for result in shown.values():
        where = filter(
            None,
            (
                words.pinned(result),
                f"as of {result.as_of}" if result.as_of else "",
                result.platform,
            ),
        )
        lines = [clip(line, _LONGEST) for line in result.evidence[:20] or [result.signature or ""]]
        transcript = "\n".join([f"$ {result.rerun}", *lines] if result.rerun else lines)
        yield (
            f"{top}\n### {_text(result.label)}\n\n{words.standing(result)}: {words.what_happened(result)}. "
            f"With {_text(', '.join(where))}.\n\n{fenced(transcript)}\n"
        )
        top = ""


def _pieces(merged: Merged) -> Iterator[str]:
    yield from _headline(merged)
    yield from _news(merged)
    for file in merged.bisections:
        yield f"\n{bisection.markdown(file).strip()}\n"
    shared = (
        (signature, ", ".join(cases)) for signature, cases in likely_duplicates(merged.results)
    )
    yield from _table("## Likely duplicates", ("signature", "cases"), shared)
    yield from _grids(merged.results)
    yield from _evidence(merged.results)


def summary(merged: Merged) -> str:
    kept, room = [], LIMIT - len(_CUT)
    for piece in _pieces(merged):
        room -= len(piece.encode())
        if room < 0:
            kept.append(_CUT)
            break
        kept.append(piece)
    return "".join(kept).lstrip()
