"""What a reduction shows while it runs, and at its end."""

from collections.abc import Iterator
from pathlib import Path

from orchestrator.classify.values import Difference, shown
from orchestrator.report import words
from orchestrator.report.costs import amount
from orchestrator.report.progress import Progress
from orchestrator.store.reduction import NotHeld, Reduced
from orchestrator.store.result import Result

_NOT_HELD = {
    NotHeld.VALID_USE: (
        "No reference checked that this script would run without the bug. A cut may have left a"
        " misuse that fails in the same way."
    ),
    NotHeld.RIGHT_RESULT: (
        "No reference checked that this script's result would be right without the bug, so only"
        " code that the result does not depend on was cut."
    ),
    NotHeld.SAME_PROGRAM: (
        "The reference is another program, and could not check a rewritten script, so only code"
        " that the result does not depend on was cut."
    ),
    NotHeld.REFERENCE: "The case's reference could not be used to check the cuts.",
    NotHeld.COST: "The last cuts were checked by one run of each side, and not by a comparison.",
}
_HELD_BY_A_VERSION = {NotHeld.VALID_USE, NotHeld.RIGHT_RESULT, NotHeld.SAME_PROGRAM}


class QuietProgress(Progress):
    """Most candidates are meant to miss the bug, so their verdicts would only alarm."""

    def running(self, subject: str, number: int, total: int) -> None:
        pass

    def finished(self, result: Result) -> None:
        pass


def caveats(summary: Reduced) -> list[str]:
    """What the reduction could not hold, in whole sentences that name no option."""
    return [_NOT_HELD[each] for each in summary.not_held]


def _failure(summary: Reduced) -> str | None:
    if costs := summary.costs:
        own, other = (amount(side, costs.measure) for side in (costs.own, costs.reference))
        return f"it costs {own}, and {costs.than!r} costs {other}"
    if summary.got is not None and summary.want is not None:
        return str(Difference(0, summary.got, summary.want))
    return summary.signature or (summary.got and f"printed {shown(summary.got)}")


def describe(summary: Reduced, out: str, folder: Path | None = None) -> Iterator[str]:
    lines = f"{summary.lines_before:,} -> {words.plural(summary.lines_after, 'line')}"
    runs = words.plural(summary.runs, "run")
    if summary.warm_runs:
        runs += f" ({summary.warm_runs:,} in a warm process)"
    yield f"{summary.case}/{summary.variant}: {lines} in {runs}, written to {out}"
    yield ": ".join(filter(None, [f"still {summary.outcome}", _failure(summary)]))
    yield from caveats(summary)
    if _HELD_BY_A_VERSION.intersection(summary.not_held):
        yield "to check each cut, pass --correct-with NAME=VERSION, a version without the bug"
    for name in summary.reference_scripts:
        yield f"the script of the reference {name!r} has the same cuts; --json gives it"
    if summary.sources:
        others = words.plural(len(summary.sources), "other file")
        yield f"it needs {others}" + (f": the whole program is in {folder}" if folder else "")
    for name, licence in summary.licences.items():
        yield f"it has code from {name}, whose licence is {licence}"
    for name, reason in summary.not_inlined.items():
        yield f"{name} is not inlined: {reason}"
    if summary.dropped or summary.inlined:
        kept = ", ".join(f"{name} {version}" for name, version in summary.packages.items())
        gone = dict.fromkeys((*summary.dropped, *summary.inlined))
        yield f"no longer needed: {', '.join(gone)}"
        yield f"still needed: {kept}, as of {summary.as_of}" if kept else "it needs no packages"
    if not summary.complete:
        yield "stopped early: this is the best so far, and more may be removable"
        yield "the same command goes on from here"
