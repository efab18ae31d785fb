"""Probes -> boundaries and stretches."""

from collections.abc import Mapping
from itertools import groupby, pairwise

from orchestrator.algorithms import repeats
from orchestrator.algorithms.bisect import Label
from orchestrator.features.bisect.axes.axis import Line
from orchestrator.features.bisect.rate import Rate
from orchestrator.features.bisect.walk import label_of
from orchestrator.store.bisection import Boundary, Change, Stretch
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.names import name_key

_KINDS = {
    (Verdict.CORRECT, Verdict.REPRODUCED): Change.INTRODUCED,
    (Verdict.REPRODUCED, Verdict.CORRECT): Change.FIXED,
    (Verdict.REPRODUCED, Verdict.REPRODUCED): Change.SYMPTOM,
}


def boundary(
    line: Line, results: Mapping[str, Result], before: str, after: str, rate: Rate
) -> Boundary:
    old, new = results[before], results[after]
    between = line.versions[line.versions.index(before) + 1 : line.versions.index(after)]
    also_changed = {}
    for name in sorted({*old.versions, *new.versions}):
        pair = old.versions.get(name), new.versions.get(name)
        if pair[0] != pair[1] and name_key(name) != name_key(line.name):
            also_changed[name] = pair
    missed = [result.runs for result in (old, new) if not result.hits]
    confidence = None
    if len(missed) == 1:
        confidence = round(repeats.confidence(rate.hits, rate.runs, missed[0]), 4)
    return Boundary(
        before=before,
        after=after,
        before_verdict=old.verdict,
        after_verdict=new.verdict,
        untested=between,
        also_changed=also_changed,
        kind=_KINDS.get((old.verdict, new.verdict), Change.CHANGED),
        culprit=None if between else after,
        confidence=confidence,
        subject=line.subjects.get(after),
    )


def stretches(line: Line, results: Mapping[str, Result]) -> list[Stretch]:
    labels = _inferred_labels(line, results)
    groups = groupby(line.versions, key=labels.get)
    return [_stretch(line, results, list(versions), label) for label, versions in groups]


def _inferred_labels(line: Line, results: Mapping[str, Result]) -> dict[str, Label]:
    """A version between two tested ones that agree is taken to agree. Any other has no label."""
    labels = {version: label_of(result) for version, result in results.items()}
    tested = [place for place, version in enumerate(line.versions) if labels.get(version)]
    for low, high in pairwise(tested):
        label = labels[line.versions[low]]
        if label == labels[line.versions[high]]:
            labels |= dict.fromkeys(line.versions[low:high], label)
    return labels


def _stretch(
    line: Line, results: Mapping[str, Result], versions: list[str], label: Label
) -> Stretch:
    probed = [each for each in versions if each in results and label_of(results[each]) == label]
    verdict, signature = Verdict.UNTESTED, None
    if probed:
        # Failures may differ within a stretch, and the one nearest the pin bears on the bug.
        older = line.versions.index(versions[-1]) < line.versions.index(line.pin)
        shown = results[probed[-1] if older else probed[0]]
        verdict, signature = shown.verdict, shown.signature or shown.detail
    return Stretch(
        first=versions[0],
        last=versions[-1],
        count=len(versions),
        verdict=verdict,
        probed=tuple(probed),
        versions=tuple(versions),
        signature=signature,
        unobtainable=tuple(version for version in versions if version in line.unobtainable),
    )
