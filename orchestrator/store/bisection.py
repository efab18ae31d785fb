"""The answer of a bisect, as it is stored. The keys are public."""

from pydantic import Field

from orchestrator.store.result import Record, Result
from orchestrator.store.results_file import FORMAT
from orchestrator.support.vocabulary import Deps, Verdict, Word
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import parse_version


class Change(Word):
    INTRODUCED = "introduced"
    FIXED = "fixed"
    """The bug went. The boundary's `checked` says whether the result is known to be right."""
    CAPPED = "capped"
    """The bug went only because a dependency went back to an older release, which is no fix."""
    CHANGED = "changed"
    """One side has another failure or other output, which says nothing of this bug."""
    SYMPTOM = "symptom"
    """The bug is on both sides, and shows differently."""


class Boundary(Record):
    before: str
    after: str
    before_verdict: Verdict
    after_verdict: Verdict
    untested: tuple[str, ...] = ()
    """The versions between the two that have no verdict, unless `after` follows on `before`."""
    also_changed: dict[str, tuple[str | None, str | None]] = Field(default_factory=dict)
    suspects: tuple[str, ...] = ()
    """The keys of `also_changed` that are the likeliest causes."""
    kind: Change = Change.CHANGED
    culprit: str | None = None
    """The one version that made the change, if the bisect can name one."""
    cleared: bool = False
    """`before` behaves as `after` does among the newer dependencies, so those made the change."""
    backport: bool = False
    """`after` is on an older branch, from which the newest version does not descend."""
    parallel: bool = False
    """`after` does not descend from `before`, so neither says when the other changed."""
    confidence: float | None = None
    """How sure it is that the side without a hit lacks the bug, given the rate at the pin."""
    checked: bool = False
    """Whether the correct side's output or cost was compared with something that is right."""
    ratios: tuple[float, float] | None = None
    """The cost of `before` and of `after` over the reference's, if both were measured."""
    releases: tuple[str, str] | None = None
    """Where the two sides are commits: the releases that they lie between."""
    untested_releases: tuple[str, ...] = ()
    """The releases between those two that have no verdict."""
    subject: str | None = None
    """Where `after` is a commit: its subject line."""
    merge: str | None = None
    """Where `after` is a commit of a branch: the commit that merged it."""
    pull_request: int | None = None
    """The number in the subject of `after`, or in that of its merge."""
    detail: str | None = None
    """Why `--repo` did not narrow it to a commit."""
    capped: str | None = None
    """For the kind `capped`: the key of `also_changed` whose older release avoids the bug."""

    @property
    def sides(self) -> tuple[str, str]:
        """As the bisect's timeline has them."""
        return self.releases or (self.before, self.after)

    @property
    def untested_between_sides(self) -> tuple[str, ...]:
        return self.untested_releases if self.releases else self.untested

    def moved(self, *, up: bool) -> list[str]:
        """The keys of `also_changed` that went to a newer release, or an older; suspects first."""
        names = []
        for name in dict.fromkeys([*self.suspects, *self.also_changed]):
            old, new = (parse_version(each or "") for each in self.also_changed[name])
            if old and new and (new > old if up else new < old):
                names.append(name)
        return names

    def describe_change(self, name: str) -> str:
        """One entry of `also_changed`."""
        old, new = self.also_changed[name]
        return f"{name} {old or 'absent'} -> {new or 'absent'}"


class Stretch(Record):
    """Neighbouring versions with one verdict. Those that are not in `probed` are inferred."""

    first: str
    last: str
    count: int
    verdict: Verdict
    probed: tuple[str, ...] = ()
    signature: str | None = None
    versions: tuple[str, ...] = ()
    unobtainable: tuple[str, ...] = ()
    """Releases that no source offers, or none for the pin's runtime."""


def position_of(probe: Result, over: str) -> str:
    """Where a probe lies, as a timeline names it: a commit's hash, a release or a date."""
    if commit := version_of(over, probe.commits):
        return commit.partition("#")[0].rpartition("@")[2]
    if over == DATE:
        return probe.moves.get(DATE) or str(probe.as_of)
    return version_of(over, probe.versions) or version_of(over, probe.moves) or probe.moved


class BisectFile(Record):
    format: int = FORMAT
    case: str
    over: str
    probes: tuple[Result, ...]
    boundaries: tuple[Boundary, ...]
    checks: tuple[Result, ...] = ()
    """Runs with other dependencies, which show whether a change is the package's own."""
    symptom_changes: tuple[Boundary, ...] = ()
    timeline: tuple[Stretch, ...] = ()
    """Oldest first."""
    summary: tuple[str, ...] = ()
    """The answer in sentences."""
    questions: tuple[str, ...] = ()
    """Those of `summary` that ask whether a version's output is right."""
    notes: tuple[str, ...] = ()
    title: str = ""
    variant: str = "base"
    pin: str = ""
    deps: Deps = Deps.ERA
    rate: float | None = None
    """The share of runs that hit the bug at the pin."""
    repeats: int = 1
    command: str = ""
    narrowed: bool = False
    """Whether `--from` or `--to` was given."""
    reaches_the_newest: bool = False
    """Whether `--to` was not."""
    interrupted: bool = False
    """Ctrl-C, a deadline or an error cut it short. An unconfirmed boundary has no culprit."""
    detail: str | None = None
    """The error that did so."""

    @property
    def has_an_end(self) -> bool:
        """Whether the newest tested version lacks the bug."""
        tested = [each.verdict for each in self.timeline if each.verdict is not Verdict.UNTESTED]
        return bool(tested) and tested[-1] is not Verdict.REPRODUCED

    @property
    def versions(self) -> list[str]:
        return [version for stretch in self.timeline for version in stretch.versions]

    @property
    def after_the_bug(self) -> list[str]:
        """The versions above the highest hit, which may be a late patch of an older series."""
        versions, hits = self.versions, self.tested(Verdict.REPRODUCED)
        return versions[versions.index(hits[-1]) + 1 :] if hits else []

    def probe_at(self, version: str) -> Result | None:
        return next((each for each in self.probes if position_of(each, self.over) == version), None)

    def of_kind(self, kind: Change) -> list[Boundary]:
        """The main line's boundaries of one kind, and then the backports'."""
        found = (each for each in self.boundaries if each.kind is kind and not each.parallel)
        return sorted(found, key=lambda each: each.backport)

    def tested(self, verdict: Verdict) -> list[str]:
        """The versions that were probed and got this verdict, in order."""
        stretches = (stretch for stretch in self.timeline if stretch.verdict is verdict)
        return [version for stretch in stretches for version in stretch.probed]
