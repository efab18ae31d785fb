"""When a bug came and when it went, in a few sentences of unescaped text."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import takewhile

from orchestrator.report.words import named
from orchestrator.store.bisection import BisectFile, Boundary, Change, Stretch
from orchestrator.store.findings import (
    NOT_CHECKED,
    cap,
    changes,
    code,
    finding,
    listed,
    number,
    release_named,
)
from orchestrator.store.result import Result
from orchestrator.store.triage import Revision
from orchestrator.support.vocabulary import Outcome, Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import short

_MOST_LISTED = 6


def conclusion(answer: BisectFile, latest: Result | None = None) -> list[str]:
    """`latest` is a run on the newest releases, with which the sentences must agree."""
    if answer.interrupted:
        return list(_so_far(answer))
    if not answer.timeline:
        return [f"There was no bisect over {answer.over}: the bug was not seen at the pin."]
    return [came(answer), went(answer, latest)]


def _and(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def commit(sha: str, about: Boundary | Revision) -> str:
    facts = [code(about.subject)] if about.subject else []
    if about.merge:
        facts.append(f"merged by {short(about.merge)}")
    if about.pull_request:
        facts.append(f"pull request `#{about.pull_request}`")
    return f"commit {short(sha)} ({', '.join(facts)})" if facts else f"commit {short(sha)}"


def _hits(answer: BisectFile) -> list[str]:
    return answer.tested(Verdict.REPRODUCED)


def _tested(answer: BisectFile) -> list[Stretch]:
    return [stretch for stretch in answer.timeline if stretch.verdict is not Verdict.UNTESTED]


def _so_far(answer: BisectFile) -> Iterator[str]:
    over, hits = answer.over, _hits(answer)
    why = f": {code(answer.detail)}" if answer.detail else ""
    yield f"The bisect over {over} is incomplete{why}."
    if hits and over != DATE:
        yield f"So far, the bug was seen in {over} {listed(list(map(short, hits)))}."
    for good, bad in (each.sides for each in answer.of_kind(Change.INTRODUCED)):
        yield f"It came after {release_named(over, good)} and by {short(bad)}."
    for bad, good in (each.sides for each in answer.of_kind(Change.FIXED)):
        yield f"After {release_named(over, bad)}, it was not seen in {short(good)}."


def _when(over: str, boundary: Boundary) -> str:
    before, after = short(boundary.before), short(boundary.after)
    if boundary.cleared:
        return f"by a change of dependencies between {over} {before} and {after}"
    if over == DATE:
        when = f"on {after}" if boundary.culprit else f"after {before} and by {after}"
        return f"{when}, with {changes(boundary) or 'no change of any version'}"
    if boundary.releases:
        low, high = boundary.releases
        if boundary.untested_releases:
            released = f"after {over} {low} and by {high}"
        else:
            released = f"in {over} {high}"
        if boundary.culprit is None:
            return f"{released}, between commits {before} and {after}"
        return f"{released}, by {commit(boundary.after, boundary)}"
    if boundary.culprit is None:
        return f"after {over} {before} and by {after}"
    if boundary.subject:
        return f"in {over} {commit(boundary.after, boundary)}"
    return f"in {over} {after} (a backport)" if boundary.backport else f"in {over} {after}"


def cost(boundary: Boundary) -> str:
    if boundary.ratios is None:
        return ""
    before, after = map(number, boundary.ratios)
    return f" (from {before}x to {after}x the reference's cost)"


def _whens(answer: BisectFile, boundaries: Sequence[Boundary]) -> str:
    return _and([_when(answer.over, each) + cost(each) for each in boundaries])


def _day_without_it(answer: BisectFile) -> date | None:
    """A date whose dependencies make the pin's own version correct."""
    pin = answer.probe_at(answer.pin)
    cured = (each for each in answer.checks if each.verdict is Verdict.CORRECT)
    days = (each.as_of for each in cured if version_of(answer.over, each.versions) == answer.pin)
    return next((day for day in days if pin and day != pin.as_of), None)


def came(answer: BisectFile) -> str:
    oldest = release_named(answer.over, _hits(answer)[0])
    introductions = answer.of_kind(Change.INTRODUCED)
    if _tested(answer)[0].verdict is Verdict.REPRODUCED:
        if day := _day_without_it(answer):
            pin = release_named(answer.over, answer.pin)
            return f"The bug depends on other packages: {pin} does not have it with those of {day}."
        already = f"The bug was already there in {oldest}, the oldest tested"
        if introductions:
            return f"{already}, and was introduced again {_whens(answer, introductions)}."
        return f"{already}."
    if introductions:
        return f"The bug was introduced {_whens(answer, introductions)}."
    return f"The bug was first seen in {oldest}; when it came is not known."


def _endings(answer: BisectFile, *, lasting: bool) -> str:
    """The fixes and the caps, as the start of a sentence; or nothing."""
    fixes, clauses = answer.of_kind(Change.FIXED), []
    if fixes and not lasting:
        clauses.append(f"It went away {_whens(answer, fixes)}")
    elif fixes and all(each.checked for each in fixes):
        clauses.append(f"It was fixed {_whens(answer, fixes)}")
    elif fixes:
        clauses.append(f"It no longer fails {_whens(answer, fixes)}; {NOT_CHECKED}")
    for each in answer.of_kind(Change.CAPPED):
        clauses.append(f"It is avoided {_when(answer.over, each)}, but {cap(each)}")
    return ". ".join(clauses)


def went(answer: BisectFile, latest: Result | None = None) -> str:
    is_back = latest is not None and latest.verdict is Verdict.REPRODUCED
    endings = _endings(answer, lasting=not is_back)
    if not answer.has_an_end:
        return _still(answer, endings, latest)
    newest_hit = release_named(answer.over, _hits(answer)[-1])
    last_ones = [each for each in answer.boundaries if each.before_verdict is Verdict.REPRODUCED]
    # The last hit may be followed by another failure, which is no fix.
    if endings and last_ones[-1].kind in (Change.FIXED, Change.CAPPED):
        came_back = is_back and last_ones[-1].kind is Change.FIXED
        return f"{endings}, but that did not last." if came_back else f"{endings}."
    seen = f"{'' if is_back else 'last '}seen in {newest_hit}, and {_since_the_bug(answer)}."
    return f"{endings}, but it was {seen}" if endings else f"It was {seen}"


def _since_the_bug(answer: BisectFile) -> str:
    """What the first version after the last hit does, and the newest if that does another thing."""
    since = list(takewhile(lambda e: e.verdict is not Verdict.REPRODUCED, _tested(answer)[::-1]))
    ends = (since[-1], 0), (since[0], -1)
    findings: dict[str, str] = {}
    for stretch, end in ends:
        version = (stretch.probed or (stretch.first, stretch.last))[end]
        probe = answer.probe_at(version)
        findings.setdefault(finding(probe) if probe else f"is {stretch.verdict}", short(version))
    return ", while ".join(f"{version} {what}" for what, version in findings.items())


def _still(answer: BisectFile, endings: str, latest: Result | None) -> str:
    """For a bisect whose newest tested version has the bug."""
    tested = _tested(answer)
    newest = release_named(answer.over, tested[-1].last)
    if latest and latest.verdict in (Verdict.CORRECT, Verdict.DIFFERENT):
        seen = _unlike(answer, latest)
        return f"{endings}, but it {seen}." if endings else f"It {seen}."
    is_limited = answer.narrowed and not answer.reaches_the_newest
    still = f"it is still there in {newest}, the newest tested{' in the range' * is_limited}"
    if endings:
        return f"{endings}, but {still}."
    verdicts = [stretch.verdict for stretch in tested]
    if Verdict.CORRECT in verdicts[verdicts.index(Verdict.REPRODUCED) :]:
        return f"Not every version since has it, but {still}."
    is_of_releases = answer.over != DATE and short(answer.pin) == answer.pin
    if is_of_releases and not is_limited and tested[-1] is answer.timeline[-1]:
        return f"No release has fixed it: it is still there in {newest}."
    return f"No fix was found: {still}."


def _unlike(answer: BisectFile, latest: Result) -> str:
    """How the newest probe with the bug differs from a run on the newest releases without it."""
    over, version = answer.over, _hits(answer)[-1]
    probe = answer.probe_at(version)
    if probe is None or version_of(over, latest.versions) != version:
        return f"was last seen in {release_named(over, version)}"
    others = {name: own for name, own in probe.versions.items() if latest.versions.get(name) != own}
    if not others:
        return "did show in another run on those same versions, so it may be flaky"
    shown = named(dict(list(others.items())[:_MOST_LISTED]))
    more = " and others" * (len(others) > _MOST_LISTED)
    return f"does show in {over} {version} with {shown}{more}, so the change is not {over}'s"


def other_commits(answer: BisectFile) -> Iterator[str]:
    """Those at which the bug and some other behaviour give way to each other."""
    for each in answer.of_kind(Change.CHANGED):
        if each.releases and each.culprit and each.after_verdict is Verdict.REPRODUCED:
            yield f"It first shows with {commit(each.after, each)}."
        elif each.releases and each.culprit and each.before_verdict is Verdict.REPRODUCED:
            yield f"It gives way to something else with {commit(each.after, each)}."


def _beside_the_bug(timeline: Sequence[Stretch]) -> Iterator[Stretch]:
    """The untested stretches that could have the bug, for all that their neighbours show."""
    for place, stretch in enumerate(timeline):
        neighbours = (each.verdict for each in timeline[max(place - 1, 0) : place + 2])
        if stretch.verdict is Verdict.UNTESTED and Verdict.REPRODUCED in neighbours:
            yield stretch


def not_tested(answer: BisectFile, later: Sequence[BisectFile] = ()) -> Iterator[str]:
    """The versions that were wanted, and that gave no verdict, unless a later bisect went on."""
    missing, unjudged = [], []
    went_on = any(each.over == answer.over and each.pin in _hits(answer) for each in later)
    for stretch in _beside_the_bug(answer.timeline):
        if went_on and stretch is answer.timeline[-1]:
            continue
        for version in stretch.versions:
            probe = answer.probe_at(version) if version in stretch.probed else None
            if version in stretch.unobtainable or (probe and probe.outcome is Outcome.ENV_ERROR):
                missing.append(short(version))
            elif probe:
                unjudged.append(short(version))
    for versions, why in ((missing, "installed here"), (unjudged, "judged")):
        if versions:
            kind = "dates" if answer.over == DATE else f"versions of {answer.over}"
            yield f"These {kind} could not be {why}: {listed(versions, _MOST_LISTED)}."
