"""What `sweep` found. The keys are public: add to them, and never rename or drop one."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from pydantic import Field

from orchestrator.store.result import Record
from orchestrator.store.results_file import FORMAT, Shard, read_json, validated
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Word

PAGE_MARK = "Written by repro sweep"
"""Near the start of each page, so that a sweep of its folder does not take it for a report."""


class State(Word):
    """In the page's order."""

    FIXED = "fixed"
    GONE = "gone"
    CHANGED = "changed"
    STILL_THERE = "still_there"
    NOT_REPRODUCED = "not_reproduced"
    UNJUDGED = "unjudged"
    UNTESTED = "untested"
    PENDING = "pending"


class Wording(Record):
    """A triage's answer as it may be published. Text between backticks is code."""

    finding: str = ""
    questions: tuple[str, ...] = ()
    reply: str = ""


class Basis(Record):
    """What an answer rests on. A later sweep runs the issue again if any of it has changed."""

    thread: str
    """A digest of the thread, the options and the tool's version."""
    identity: str
    """Under which its case is written."""
    case: str = ""
    """A digest of the case's files."""
    build: str = ""
    releases: dict[str, str] = Field(default_factory=dict)
    """For each runtime and `language:package`, a digest of its releases."""
    turns: int = 0
    needs_bisect: bool = False
    """Whether its turns go on to the bisect."""
    failed: bool = False
    """Whether a server or the tool failed, which need not happen again."""


class SweptIssue(Wording):
    id: str
    title: str = ""
    url: str | None = None
    state: State = State.PENDING
    fixed_in: dict[str, str] = Field(default_factory=dict)
    duplicates: tuple[str, ...] = ()
    case: str | None = Field(default=None, pattern=r"^\w[\w.+-]*$")

    finished: bool = False
    """Whether it has had all its turns."""
    or_earlier: bool = False
    """Whether releases just before that of `fixed_in` could not be tested."""
    on_the_build: bool = False
    """Whether its state is that with the sweep's build, and not with the newest releases."""
    was: State | None = None
    """Its state in the last sweep that had finished it, if there was one."""
    likeness: str | None = None
    """Equal for issues that are likely duplicates."""
    basis: Basis | None = None


def _number(id_: str) -> int | None:
    return int(id_) if id_.isascii() and id_.isdigit() else None


def in_order(id_: str) -> tuple[bool, int, str]:
    """Numbers go first, by their value."""
    number = _number(id_)
    return number is None, number or 0, id_


def is_in(shard: Shard, id_: str) -> bool:
    """An issue keeps its shard, whichever others are opened or closed."""
    if (number := _number(id_)) is None:
        number = zlib.crc32(id_.encode())
    return number % shard.count == shard.index - 1


class Sweep(Record):
    format: int = FORMAT
    issues: tuple[SweptIssue, ...]
    source: str = ""
    """The repository, or the folder's name."""
    build: tuple[str, ...] = ()
    """The names that `--with` gave."""
    started: datetime | None = None
    is_first: bool = True
    """Whether there was no earlier sweep to hold it against."""
    notes: tuple[str, ...] = ()
    shard: Shard | None = None
    interrupted: bool = False
    incomplete: tuple[str, ...] = ()
    """A sentence for each shard that a merge lacks."""

    def holding(self, issues: Iterable[SweptIssue]) -> "Sweep":
        """A copy with these issues, in order, and each with its duplicates among them."""
        ordered = sorted(issues, key=lambda each: in_order(each.id))
        alike = _alike(ordered)

        def with_duplicates(issue: SweptIssue) -> SweptIssue:
            others = tuple(each for each in alike.get(issue.likeness, ()) if each != issue.id)
            return issue.model_copy(update={"duplicates": others})

        return self.model_copy(update={"issues": tuple(map(with_duplicates, ordered))})

    @property
    def groups(self) -> list[list[str]]:
        """The ids of each group of likely duplicates."""
        return [ids for ids in _alike(self.issues).values() if len(ids) > 1]

    @property
    def news(self) -> list[SweptIssue]:
        """The issues that have their first answer, or another state than in the last sweep."""
        moved = (each for each in self.issues if each.finished and each.state is not each.was)
        return [] if self.is_first else sorted(moved, key=lambda each: each.was is None)


def _alike(issues: Iterable[SweptIssue]) -> dict[str | None, list[str]]:
    alike = defaultdict[str | None, list[str]](list)
    for issue in issues:
        if issue.likeness:
            alike[issue.likeness].append(issue.id)
    return alike


def read_sweep(path: Path) -> Sweep:
    return validated(Sweep, read_json(path), path)


def joined(shards: Sequence[Sweep]) -> Sweep:
    """The shards of one sweep, as a whole."""
    issues = [issue for shard in shards for issue in shard.issues]
    for id_, count in Counter(issue.id for issue in issues).items():
        if count > 1:
            raise UsageError(f"issue {id_} is in more than one file; pass the shards of one sweep")
    if len({shard.build for shard in shards}) > 1:
        raise UsageError("these sweeps were given different builds; pass the shards of one sweep")
    whole = {
        "shard": None,
        "is_first": all(shard.is_first for shard in shards),
        "notes": tuple(dict.fromkeys(note for shard in shards for note in shard.notes)),
        "interrupted": any(shard.interrupted for shard in shards),
    }
    return shards[0].holding(issues).model_copy(update=whole)
