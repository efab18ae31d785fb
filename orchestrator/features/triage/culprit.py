"""The release that brought a bug in and the one that fixed it, as a triage's bisects show them."""

from collections.abc import Sequence
from typing import Any

from orchestrator.store.bisection import BisectFile, Boundary, Change
from orchestrator.store.result import Result
from orchestrator.store.triage import Culprit, Fix
from orchestrator.support.vocabulary import Language, Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import parse_version

_CAPS = {Language.PYTHON: "{name}<{version}", Language.JULIA: '{name} = "<{version}"'}
"""A requirement, and an entry of `[compat]`."""


def culprit_of(
    bisects: Sequence[BisectFile], language: Language, subject: str | None
) -> Culprit | None:
    """A later bisect looks further into what an earlier one found. `subject` is a package."""
    for answer in reversed(bisects):
        culprit = _by_date(answer) if answer.over == DATE else _by_release(answer)
        if culprit is None:
            continue
        is_a_package = culprit.package not in tuple(Language)
        own = name_key(subject or bisects[0].over)
        return culprit.model_copy(
            update={
                "dependency": is_a_package and name_key(culprit.package) != own,
                "cap": _cap(culprit, language) if is_a_package else None,
                "capped_by": {
                    each.over: boundary.sides[1]
                    for each in bisects
                    for boundary in each.of_kind(Change.CAPPED)[:1]
                    if boundary.capped == culprit.package
                },
            }
        )
    return None


def fix_of(bisects: Sequence[BisectFile], latest: Result | None) -> Fix | None:
    """None if the bug came back."""
    if latest and latest.verdict is Verdict.REPRODUCED:
        return None
    for answer in bisects:
        if answer.interrupted or answer.over == DATE or not answer.has_an_end:
            continue
        for boundary in answer.of_kind(Change.FIXED):
            last_bad, first_good = boundary.sides
            if first_good in answer.after_the_bug and not boundary.cleared:
                return Fix(
                    package=answer.over,
                    last_bad=last_bad,
                    first_good=first_good,
                    checked=boundary.checked,
                    **_commit(boundary),
                )
    return None


def _introduction(answer: BisectFile) -> Boundary | None:
    """The one that the pin's bug comes from."""
    versions = answer.versions
    if answer.interrupted or answer.pin not in versions:
        return None
    earlier = versions[: versions.index(answer.pin) + 1]
    found = [each for each in answer.of_kind(Change.INTRODUCED) if each.sides[1] in earlier]
    return max(found, key=lambda each: earlier.index(each.sides[1]), default=None)


def _by_release(answer: BisectFile) -> Culprit | None:
    boundary = _introduction(answer)
    if boundary is None or boundary.cleared or not (boundary.culprit or boundary.untested):
        return None
    last_good, first_bad = boundary.sides
    return Culprit(
        package=answer.over,
        last_good=last_good,
        first_bad=first_bad,
        untested=boundary.untested_between_sides,
        **_commit(boundary),
    )


def _by_date(answer: BisectFile) -> Culprit | None:
    """Only where nothing else changed on that day."""
    boundary = _introduction(answer)
    if boundary is None or len(boundary.also_changed) != 1 or not boundary.moved(up=True):
        return None
    ((name, (last_good, first_bad)),) = boundary.also_changed.items()
    return Culprit(package=name, last_good=last_good or "", first_bad=first_bad or "")


def _commit(boundary: Boundary) -> dict[str, Any]:
    if boundary.subject is None or boundary.culprit is None:
        return {}
    described = boundary.model_dump(include={"subject", "merge", "pull_request"})
    return {"commit": boundary.culprit, **described}


def _cap(culprit: Culprit, language: Language) -> str | None:
    """It keeps out the untested releases too. No range can tell one build from another."""
    good = parse_version(culprit.last_good)
    bad = parse_version((*culprit.untested, culprit.first_bad)[0])
    if good is None or bad is None or good.public == bad.public:
        return None
    version = bad.public
    while version.endswith(".0"):
        version = version.removesuffix(".0")
    return _CAPS[language].format(name=culprit.package, version=version)
