"""The answer, in sentences."""

from collections.abc import Iterator, Sequence

from orchestrator.store.bisection import Boundary, Change, Stretch
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.releases import short

_STATES = {
    Verdict.REPRODUCED: "the bug",
    Verdict.CORRECT: "correct",
    Verdict.DIFFERENT: "another failure",
}
_CHANGES = {
    Change.INTRODUCED: "Introduced",
    Change.FIXED: "Fixed",
    Change.SYMPTOM: "The symptom changed (the same bug, and no regression)",
}
_MOST_LISTED = 20
_MOST_CHANGES = 8


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        return f"the {len(items)} from {items[0]} to {items[-1]}"
    return ", ".join(items)


def _changes(boundary: Boundary) -> str:
    changes = [
        f"{name} {old or 'absent'} -> {new or 'absent'}"
        for name, (old, new) in boundary.also_changed.items()
    ]
    text = ", ".join(changes[:_MOST_CHANGES])
    if len(changes) > _MOST_CHANGES:
        text += f" and {len(changes) - _MOST_CHANGES} more"
    return text


def _sentence(name: str, boundary: Boundary) -> str:
    before, after = short(boundary.before), short(boundary.after)
    was, became = _STATES[boundary.before_verdict], _STATES[boundary.after_verdict]
    what = _CHANGES.get(boundary.kind, f"Went from {was} to {became}")
    if boundary.untested:
        untested = _listed([short(version) for version in boundary.untested])
        text = f"{what} after {name} {before} and by {after}. Between them, not tested: {untested}."
    elif boundary.culprit is None:
        text = f"{what} between {name} {before} and {after}, but not by {name}: "
        text += f"{before} does the same with the newer dependencies."
    elif name == DATE:
        return f"{what} on {after}, with {_changes(boundary) or 'no change of any version'}."
    elif boundary.releases:
        releases = " and ".join(boundary.releases)
        text = f"{what} in {name} commit {after} ({boundary.subject}), between {releases}."
    elif boundary.subject:
        text = f"{what} in {name} {after} ({boundary.subject})."
    else:
        text = f"{what} in {name} {after} (after {before})."
    if boundary.also_changed:
        text += f" Also changed: {_changes(boundary)}."
    return text


def summarise(
    name: str, boundaries: Sequence[Boundary], timeline: Sequence[Stretch], *, narrowed: bool
) -> Iterator[str]:
    tested = [stretch for stretch in timeline if stretch.verdict is not Verdict.UNTESTED]
    where = " in the range" if narrowed else ""
    if tested[0].verdict is Verdict.REPRODUCED:
        which = "" if tested[0] is timeline[0] else " that could be tested"
        yield f"Already there in the oldest{where}{which}, {name} {short(tested[0].first)}."
    yield from (_sentence(name, boundary) for boundary in boundaries)
    if tested[-1].verdict is Verdict.REPRODUCED:
        which = "" if tested[-1] is timeline[-1] else " that could be tested"
        still = f"Still there in the newest{where}{which}, {name} {short(tested[-1].last)}."
        was_fixed = any(each.kind is Change.FIXED for each in boundaries)
        yield still if was_fixed else f"{still} No fix was found."
    if inferred := sum(stretch.count - len(stretch.probed) for stretch in tested):
        unprobed = f"Not probed, and only inferred from their neighbours: {inferred} of these."
        yield f"{unprobed} --all probes every one."


def no_answer(pin: Result | None) -> str:
    if pin is None or pin.verdict is Verdict.REPRODUCED:
        return "Interrupted. The same command goes on from here."
    if pin.verdict is Verdict.UNTESTED:
        return f"The pin cannot be tested: {pin.detail}"
    return (
        f"The pin does not reproduce the bug: it is {pin.verdict}, and a bisect starts from there. "
        "Start elsewhere with --with NAME=VERSION, or set `repeat` in the case if the bug is flaky."
    )
