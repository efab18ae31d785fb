"""Probes -> boundaries and stretches."""

from collections.abc import Mapping
from itertools import groupby

from orchestrator.algorithms import repeats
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
    names = sorted(
        name for name in {*old.versions, *new.versions} if name_key(name) != name_key(line.name)
    )
    pairs = {name: (old.versions.get(name), new.versions.get(name)) for name in names}
    missed = [result.runs for result in (old, new) if not result.hits]
    return Boundary(
        before=before,
        after=after,
        before_verdict=old.verdict,
        after_verdict=new.verdict,
        untested=between,
        also_changed={name: pair for name, pair in pairs.items() if pair[0] != pair[1]},
        kind=_KINDS.get((old.verdict, new.verdict), Change.CHANGED),
        culprit=None if between else after,
        confidence=round(repeats.confidence(rate.hits, rate.runs, missed[0]), 4)
        if len(missed) == 1
        else None,
        subject=line.subjects.get(after),
    )


def stretches(line: Line, results: Mapping[str, Result]) -> list[Stretch]:
    """A version between two tested ones that agree is taken to agree with them. Any other is untested."""
    labels = [
        label_of(results[version]) if version in results else None for version in line.versions
    ]
    last = None
    for index, label in enumerate(list(labels)):
        if label is not None:
            if last is not None and labels[last] == label:
                labels[last:index] = [label] * (index - last)
            last = index
    found = []
    for label, group in groupby(zip(line.versions, labels, strict=True), key=lambda pair: pair[1]):
        versions = [version for version, _ in group]
        probed = [v for v in versions if v in results and label_of(results[v]) == label]
        # Failures may differ within a stretch, and the one nearest the pin is the one that bears on the bug.
        older = line.versions.index(versions[-1]) < line.versions.index(line.pin)
        shown = results[probed[-1 if older else 0]] if probed else None
        found.append(
            Stretch(
                first=versions[0],
                last=versions[-1],
                count=len(versions),
                verdict=shown.verdict if shown else Verdict.UNTESTED,
                probed=tuple(probed),
                versions=tuple(versions),
                signature=(shown.signature or shown.detail) if shown else None,
                unobtainable=tuple(version for version in versions if version in line.unobtainable),
            )
        )
    return found
