"""The answer of a triage, as it is stored. The keys are public."""

from pydantic import Field

from orchestrator.store.bisection import BisectFile, Boundary, Change
from orchestrator.store.diagnosis import Diagnosis
from orchestrator.store.model_use import ModelUse
from orchestrator.store.reduction import Reduced
from orchestrator.store.result import Record, Result
from orchestrator.store.results_file import FORMAT
from orchestrator.support.vocabulary import Exit, Language, Outcome, Verdict, Word
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import parse_version

REPLY_MARK = "This reply was written by repro triage"
"""In the last line of every reply, so that a later triage does not take it for the reporter's."""


class Status(Word):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not_reproduced"
    UNJUDGED = "unjudged"
    """The program ran, and neither showed the bug nor was seen to be free of it."""
    UNTESTED = "untested"


class Stage(Word):
    """In their order."""

    REPRODUCE = "reproduce"
    LATEST = "latest"
    BISECT = "bisect"
    REDUCE = "reduce"
    DIAGNOSE = "diagnose"


class Tried(Record):
    """One reading of the report that was run."""

    change: str
    why: str
    outcome: Outcome | None
    verdict: Verdict
    signature: str | None = None
    versions: dict[str, str] = Field(default_factory=dict)
    """The runtime, and the packages that the reading names."""
    by_model: bool = False


class Workaround(Record):
    variant: str
    description: str
    """The settings that avoid the bug, or the lines in which the program differs."""


class Revision(Record):
    """Where a package changed. The commit is known only from its repository."""

    package: str
    """Or the runtime."""
    commit: str | None = None
    subject: str | None = None
    merge: str | None = None
    """The commit that merged its branch."""
    pull_request: int | None = None


class Culprit(Revision):
    """The release that brought the bug in."""

    last_good: str
    first_bad: str
    untested: tuple[str, ...] = ()
    """The releases between the two, any of which may be the first with the bug."""
    dependency: bool = False
    """Whether it is another package than the one that the report or the tests are about."""
    cap: str | None = None
    """The requirement that avoids it, such as `httpx<0.28`."""
    capped_by: dict[str, str] = Field(default_factory=dict)
    """The packages that avoid it only by such a cap, with their first releases that do."""


class Fix(Revision):
    last_bad: str
    first_good: str
    checked: bool = False
    """Without it, the failure has gone, and nothing says that the result is right."""


class TriageFile(Record):
    """A stage that was not reached, or that gave nothing, is None."""

    format: int = FORMAT
    status: Status
    case: str | None = None
    """Its name; None if none was written, as for a report without a program."""
    result: Result | None = None
    tried: tuple[Tried, ...] = ()
    questions: tuple[str, ...] = ()
    latest: Result | None = None
    bisect: tuple[BisectFile, ...] | None = None
    culprit: Culprit | None = None
    fix: Fix | None = None
    reduced: Reduced | None = None
    diagnosis: Diagnosis | None = None
    duplicates: tuple[str, ...] = ()

    folder: str | None = None
    title: str = ""
    language: Language | None = None
    changes: tuple[str, ...] = ()
    """What was done to the report's program, and to its versions."""
    reference: str | None = None
    """Where the case takes what is right from, such as "finite differences"."""
    workarounds: tuple[Workaround, ...] = ()
    script: str | None = None
    """The smallest that was seen to fail."""
    command: str | None = None
    """Runs that script without this tool."""
    notes: tuple[str, ...] = ()
    """Why a stage gave no answer, or only part of one."""
    runs: int = 0
    """How many the search for the bug made or reused, that of the written case included."""
    interrupted: bool = False
    out_of_time: bool = False
    """Whether more time could have given more of an answer."""
    build: dict[str, str] = Field(default_factory=dict)
    """What `latest` was run with in place of the newest releases, as a sweep's `--with` gave it."""
    model: ModelUse | None = None
    """None unless one was named."""

    @property
    def caps(self) -> list[Boundary]:
        return [each for file in self.bisect or () for each in file.of_kind(Change.CAPPED)]

    @property
    def is_held_back(self) -> bool:
        """Whether the newest releases get a dependency from before its bug."""
        bad = {each.capped: each.also_changed[each.capped][0] for each in self.caps if each.capped}
        if self.culprit and self.culprit.dependency:
            bad[self.culprit.package] = self.culprit.first_bad
        newest = self.latest.versions if self.latest else {}
        pairs = (
            (parse_version(version_of(name, newest) or ""), parse_version(version or ""))
            for name, version in bad.items()
        )
        return any(have < first_bad for have, first_bad in pairs if have and first_bad)

    @property
    def exit_code(self) -> Exit:
        if self.status is Status.REPRODUCED:
            return Exit.OK
        return Exit.UNTESTED if self.status is Status.UNTESTED else Exit.UNEXPECTED
