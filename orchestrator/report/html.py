"""One self-contained page. Its grids are plain HTML; a script adds the filters and each cell's details."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from orchestrator.report import changes, words
from orchestrator.report.duplicates import likely_duplicates
from orchestrator.report.grid import grids, square_text
from orchestrator.store.baseline import cell_key
from orchestrator.store.bisection import BisectFile, Stretch
from orchestrator.store.merge import Merged
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import short

_CHUNK = 200
"""Cells to a block of details. A click parses one block, and loading the page parses none."""


def _asset(name: str) -> str:
    return (
        files("orchestrator.report")
        .joinpath("templates")
        .joinpath(name)
        .read_text(encoding="utf-8")
    )


def _permit(source: str) -> str:
    """What lets exactly this script or style past the page's content security policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _details(result: Result) -> dict[str, str]:
    """The text for each `data-field` of the dialog."""
    runtimes = (f"{name} {each.version} ({each.source})" for name, each in result.runtimes.items())
    versions = (
        f"{name} {result.commits.get(name, version)}" for name, version in result.versions.items()
    )
    fields = {
        "label": result.label,
        "verdict": words.standing(result)
        + (f": {words.surprise(result)}" if result.unexpected else ""),
        "happened": words.what_happened(result),
        "signature": result.signature,
        "detail": result.detail,
        "pinned": words.pinned(result),
        "asof": result.as_of and str(result.as_of),
        "runtimes": ", ".join(filter(None, (*runtimes, result.platform))),
        "run": f"exit code {result.exit_code}, {result.seconds:.1f} s" + ", reused" * result.reused
        if result.runs
        else None,
        "evidence": "\n".join(result.evidence),
        "rerun": result.rerun,
        "versions": "\n".join(versions),
        "log": result.excerpt,
    }
    return {name: words.printable(text) for name, text in fields.items() if text}


def _chunks(cells: Sequence[Result]) -> Iterator[Markup]:
    for start in range(0, len(cells), _CHUNK):
        text = json.dumps(
            [_details(cell) for cell in cells[start : start + _CHUNK]], ensure_ascii=False
        )
        yield Markup(text.replace("<", "\\u003c"))  # only a "<" can end a script element


def _position(probe: Result, over: str) -> str:
    """Where a probe lies, as a timeline names it: a commit's hash, a release or a date."""
    if commit := version_of(over, probe.commits):
        return commit.partition("#")[0].rpartition("@")[2]
    if over == DATE:
        return probe.moves.get(DATE) or str(probe.as_of)
    return version_of(over, probe.versions) or probe.moved


def _timeline(file: BisectFile) -> list[tuple[Stretch | None, list[tuple[str, Result]]]]:
    """Each stretch with its probes; then, under None, any others, such as the commits between two releases."""
    homes = {
        (version, stretch.verdict): n
        for n, stretch in enumerate(file.timeline)
        for version in stretch.probed
    }
    groups: list[tuple[Stretch | None, list[tuple[str, Result]]]] = [
        (each, []) for each in (*file.timeline, None)
    ]
    for probe in file.probes:
        position = _position(probe, file.over)
        groups[homes.get((position, probe.verdict), -1)][1].append((position, probe))
    return groups


def _link(url: str | None) -> str | None:
    return url if url and re.match(r"https?://", url) else None


def _unjudged(file: BisectFile) -> BisectFile:
    return file.model_copy(update={"probes": tuple(probe.as_probe() for probe in file.probes)})


def html(merged: Merged) -> str:
    merged = merged.model_copy(update={"bisections": tuple(map(_unjudged, merged.bisections))})
    cells = [*merged.results, *(probe for file in merged.bisections for probe in file.probes)]
    numbers = {id(cell): number for number, cell in enumerate(cells)}
    changed = {cell_key(change): changes.kind_name(change.kind) for change in merged.changes or ()}
    printable = cache(words.printable)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    style, script, case_grids = _asset("page.css"), _asset("page.js"), grids(merged.results)
    finished = max(
        (cell.finished for cell in cells if cell.finished),
        key=lambda time: time.timestamp(),
        default=None,
    )
    return environment.from_string(_asset("page.html")).render(
        merged=merged,
        grids=case_grids,
        anchors={grid.case: f"case-{number}" for number, grid in enumerate(case_grids)},
        duplicates=likely_duplicates(merged.results),
        finished=finished,
        chunks=_chunks(cells),
        chunk_size=_CHUNK,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_permit(style)}; script-src {_permit(script)}",
        number=lambda cell: numbers[id(cell)],
        change_of=lambda cell: changed.get(cell_key(cell)) if changed else None,
        timeline=_timeline,
        short=short,
        link=_link,
        square_text=square_text,
        verdicts=list(Verdict),
        words=words,
        changes=changes,
    )
