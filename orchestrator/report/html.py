"""One self-contained page.

Its grids are plain HTML; a script adds the filters and each cell's details.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime

from markupsafe import Markup

from orchestrator.report import changes, comparison, plots, triage, words
from orchestrator.report.bisection import probes_by_stretch, what_it_shows
from orchestrator.report.diagnosis import fragment
from orchestrator.report.grid import comparisons, grids, square_text
from orchestrator.report.public import public
from orchestrator.report.templating import render
from orchestrator.store.baseline import cell_key
from orchestrator.store.bisection import BisectFile
from orchestrator.store.comparison import Comparison
from orchestrator.store.duplicates import likely_duplicates
from orchestrator.store.merge import Merged
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.releases import short

_CHUNK = 200
"""Cells to a block of details. A click parses one block, and loading the page parses none."""


def _verdict(result: Result) -> str:
    text = words.standing(result)
    if result.unexpected:
        text += f": {words.surprise(result)}"
    return text


def _runtimes(result: Result) -> str:
    parts = [f"{name} {each.version} ({each.source})" for name, each in result.runtimes.items()]
    if result.platform:
        parts.append(result.platform)
    return ", ".join(parts)


def _run(result: Result) -> str | None:
    if not result.runs:
        return None
    text = f"{result.seconds:.1f} s"
    if result.exit_code is not None:
        text = f"exit code {result.exit_code}, {text}"
    if result.reused:
        text += ", reused"
    return text


def _details(result: Result) -> dict[str, str]:
    """The text for each `data-field` of the dialog."""
    versions = (
        f"{name} {result.commits.get(name, version)}" for name, version in result.versions.items()
    )
    fields = {
        "label": result.label,
        "verdict": _verdict(result),
        "happened": words.what_happened(result),
        "signature": result.signature,
        "compared": words.comparison(result),
        "detail": result.detail,
        "pinned": words.pinned(result),
        "asof": str(result.as_of) if result.as_of else None,
        "runtimes": _runtimes(result),
        "run": _run(result),
        "evidence": "\n".join(result.evidence),
        "rerun": result.rerun,
        "versions": "\n".join(versions),
        "log": result.excerpt,
    }
    return {name: words.safe_to_show(text) for name, text in fields.items() if text}


def _chunks(cells: Sequence[Result]) -> Iterator[Markup]:
    for start in range(0, len(cells), _CHUNK):
        details = [_details(cell) for cell in cells[start : start + _CHUNK]]
        text = json.dumps(details, ensure_ascii=False)
        yield Markup(text.replace("<", "\\u003c"))  # only a "<" can end a script element


def _unjudged(file: BisectFile) -> BisectFile:
    return file.model_copy(update={"probes": tuple(probe.as_probe() for probe in file.probes)})


def _as_probes(answer: Comparison) -> Comparison:
    """The two sides are held against each other, and not against what their case expects."""
    cases = []
    for case in answer.cases:
        before, after = (tuple(map(Result.as_probe, side)) for side in (case.before, case.after))
        cases.append(case.model_copy(update={"before": before, "after": after}))
    suites = (
        each.model_copy(update={"before": each.before.as_probe(), "after": each.after.as_probe()})
        for each in answer.suites
    )
    return answer.holding(cases, suites)


def _last_finished(cells: Sequence[Result]) -> datetime | None:
    times = (cell.finished for cell in cells if cell.finished)
    return max(times, key=datetime.timestamp, default=None)


def html(merged: Merged) -> str:
    if merged.triages:
        merged = public(merged, merged.triages)
    merged = merged.model_copy(update={"bisections": tuple(map(_unjudged, merged.bisections))})
    merged = merged.model_copy(update={"comparisons": tuple(map(_as_probes, merged.comparisons))})
    cells = list(merged.results)
    for file in merged.bisections:
        cells += file.probes
    for answer in merged.comparisons:
        cells += comparison.results_of(answer)
    numbers = {id(cell): number for number, cell in enumerate(cells)}
    changed = {cell_key(change): changes.kind_name(change.kind) for change in merged.changes or ()}
    case_grids = grids(merged.results)
    return render(
        "page",
        merged=merged,
        grids=case_grids,
        diagnoses=[fragment(diagnosis) for diagnosis in merged.diagnoses],
        anchors={grid.case: f"case-{number}" for number, grid in enumerate(case_grids)},
        duplicates=likely_duplicates(merged.results),
        finished=_last_finished(cells),
        chunks=_chunks(cells),
        chunk_size=_CHUNK,
        number=lambda cell: numbers[id(cell)],
        change_of=lambda cell: changed.get(cell_key(cell)) if changed else None,
        timeline=probes_by_stretch,
        shows=what_it_shows,
        plots=plots,
        short=short,
        square_text=square_text,
        comparisons=comparisons,
        comparison=comparison,
        verdicts=list(Verdict),
        words=words,
        triage=triage,
        changes=changes,
    )
