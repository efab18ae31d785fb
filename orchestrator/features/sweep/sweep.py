"""A whole sweep: listing the issues, reading them, and their turns."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from pathlib import Path

from orchestrator.engine.budget import USUAL_SHARE
from orchestrator.engine.deadline import CancelScope, deadline_after, time_limit
from orchestrator.engine.engine import Engine
from orchestrator.engine.observer import Observer
from orchestrator.features.ci.shards import parse_shard
from orchestrator.features.intake.github_api import Client
from orchestrator.features.sweep.records import Records
from orchestrator.features.sweep.reports import Folder, Report, Source
from orchestrator.features.sweep.tracker import Tracker, repository_in
from orchestrator.features.sweep.turn import Describe, Turn, TurnResult, stopped_by
from orchestrator.features.sweep.turns import Queue, Waiting, after_a_turn, answered
from orchestrator.features.sweep.workers import Workers
from orchestrator.features.triage.readers.model.budget import model_named
from orchestrator.features.triage.schedule import share
from orchestrator.features.triage.triage import TriageOptions, confined_engine
from orchestrator.process import resources
from orchestrator.store.findings import listed
from orchestrator.store.results_file import Shard
from orchestrator.store.sweep import Sweep, SweptIssue, is_in
from orchestrator.store.triage import Stage
from orchestrator.support.errors import Interrupted, TimeIsUp, UsageError
from orchestrator.support.files import digest

_LEAST_PAUSE = 2
"""Seconds between two showings of the answer so far."""
_PAUSE_TO_COST = 30
_TIME_TO_LIST = 30
"""Seconds that it has in any case, since there is no page without a list of the issues."""


@dataclass(frozen=True)
class SweepOptions:
    source: str
    """OWNER/REPO, or a folder of reports."""
    labels: tuple[str, ...] = ()
    since: date | None = None
    builds: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    root: Path | None = None
    max_time: str | None = None
    shard: str | None = None
    jobs: int | None = None
    sandbox: bool = True
    baseline: Sweep | None = None


@contextmanager
def _opened(options: SweepOptions, engine: Engine, threads: Path) -> Iterator[Source]:
    """A tracker's threads are saved in the folder `threads`."""
    name, cache = options.source, engine.installer.cache
    with engine.task("the issues") as task:
        if Path(name).is_dir():
            if options.labels:
                raise UsageError("--label goes with a repository; saved reports have no labels")
            yield Folder(Path(name), options.since, task)
        elif os.path.lexists(name):
            raise UsageError(f"{name} is no folder; for one report, use `repro triage {name}`")
        elif repository := repository_in(name):
            with Client(task, cache) as client:
                labels, since = options.labels, options.since
                yield Tracker(repository, labels, since, threads, client, cache, task)
        else:
            raise UsageError(f"{name} is neither a folder nor of the form OWNER/REPO")


def save_threads(options: SweepOptions, folder: Path, observer: Observer) -> list[Report]:
    """Save a tracker's issues for a sweep where there is no token. Nothing is run."""
    if Path(options.source).is_dir():
        raise UsageError(f"--save goes with a repository, and {options.source} is a folder")
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"--save {folder}: name a new or an empty folder")
    deadline = deadline_after(options.max_time)
    with (
        time_limit(deadline),
        Engine(observer=observer) as engine,
        _opened(options, engine, folder) as source,
    ):
        reports = source.listed(deadline)
        folder.mkdir(parents=True, exist_ok=True)
        return list(source.read(reports, deadline))


def sweep(
    options: SweepOptions,
    describe: Describe,
    observer: Observer,
    on_change: Callable[[Sweep], None] = lambda _: None,
) -> Sweep:
    """`on_change` is given the answer so far, now and then. Ctrl-C raises Interrupted."""
    whole = _Sweep(options, describe, observer, on_change)
    try:
        with ExitStack() as closing:
            whole.run(closing)
    except KeyboardInterrupt:
        if whole.head is None:
            raise
        raise Interrupted(whole.answer().model_copy(update={"interrupted": True})) from None
    return whole.answer()


class _Sweep:
    def __init__(
        self,
        options: SweepOptions,
        describe: Describe,
        observer: Observer,
        on_change: Callable[[Sweep], None],
    ) -> None:
        self._options, self._describe = options, describe
        self._observer, self._on_change = observer, on_change
        self._deadline = deadline_after(options.max_time)
        self._shard = parse_shard(options.shard) if options.shard else None
        self._jobs = options.jobs or resources.cores()
        self._workers = max(1, min(self._jobs, resources.usable_memory() // USUAL_SHARE))
        self._asked = TriageOptions(
            "",
            root=options.root,
            sandbox=options.sandbox,
            model=options.model,
            builds=options.builds,
            one_of_many=True,
        )
        self._queue = Queue(self._deadline, self._workers)
        self._reports: dict[str, Report] = {}
        self._issues: dict[str, SweptIssue] = {}
        self._next_showing = 0.0
        self.head: Sweep | None = None
        """The answer without its issues. None until they have been listed."""

    def answer(self) -> Sweep:
        assert self.head
        notes = []
        if unlisted := sorted(self._records.unlisted):
            missed = "could not be listed, so a new one may have been missed"
            notes.append(f"The releases of {listed(unlisted, 6)} {missed}.")
        cases = [each for each in self._issues.values() if each.case and each.finished]
        if self._options.builds and cases and not any(each.on_the_build for each in cases):
            names = listed(list(self._options.builds))
            notes.append(f"No reproduced issue uses {names}, so the build was not tried.")
        more = {"notes": tuple(notes), "is_first": not self._records.has_any}
        return self.head.model_copy(update=more).holding(self._issues.values())

    def run(self, closing: ExitStack) -> None:
        options = self._options
        model_named(options.model, CancelScope())  # one that cannot be asked is refused at once
        listing_deadline = max(self._deadline, time.monotonic() + _TIME_TO_LIST)
        with time_limit(listing_deadline):
            engine = closing.enter_context(confined_engine(self._asked, self._observer))
            threads = closing.enter_context(tempfile.TemporaryDirectory(prefix="repro-"))
        with _opened(options, engine, Path(threads)) as source:
            with time_limit(listing_deadline):
                reports = self._selected(source, listing_deadline)
            self._records = Records(engine, source.address, self._asked, options.baseline)
            self._issues = {each.id: self._records.pending(each) for each in reports}
            self.head = self._head_for(source)
            # A rate limit must leave some time for the issues that have been read.
            reading_deadline = share(self._deadline, 2)
            with suppress(TimeIsUp), time_limit(reading_deadline):
                for report in source.read(reports, reading_deadline):
                    self._admit(report)
        self._show()
        self._take_turns(closing.enter_context(Workers(self._observer, self._describe)))

    def _head_for(self, source: Source) -> Sweep:
        return Sweep(
            issues=(),
            source=source.name,
            build=tuple(self._options.builds),
            started=datetime.now(timezone.utc),
            shard=self._shard_of(source),
        )

    def _shard_of(self, source: Source) -> Shard | None:
        if self._shard is None:
            return None
        plan = digest(source.selection, sorted(self._options.builds))
        return Shard(index=self._shard[0], count=self._shard[1], plan=plan)

    def _selected(self, source: Source, deadline: float) -> list[Report]:
        shard, reports = self._shard_of(source), source.listed(deadline)
        return [each for each in reports if shard is None or is_in(shard, each.id)]

    def _admit(self, report: Report) -> None:
        """Give an issue that has been read its earlier answer, or a place in the queue."""
        if report.left_out:
            del self._issues[report.id]
            return
        if report.problem:
            self._note_unread(report, report.problem)
            return
        issue = self._issues[report.id] = self._records.as_it_stands(report)
        self._reports[report.id] = report
        if not issue.finished:
            self._queue.add(issue, report.opened)

    def _note_unread(self, report: Report, problem: Exception) -> None:
        issue, found = self._issues[report.id], stopped_by(problem, report.id, self._describe).issue
        if not report.is_unreadable:
            self._issues[report.id] = issue.model_copy(update={"finding": found.finding})
            return
        basis = issue.basis and issue.basis.model_copy(update={"failed": True})
        found = answered(issue, found)
        self._keep(found.model_copy(update={"finished": True, "basis": basis}))

    def _take_turns(self, workers: Workers) -> None:
        while True:
            while (waiting := self._queue.next) and self._has_room(workers.turns, waiting):
                workers.start(self._turn_for(waiting, len(workers.turns)))
            if not workers.turns:
                return
            for turn, result in workers.finished():
                self._record(turn, result)
            self._show()

    def _has_room(self, turns: list[Turn], waiting: Waiting) -> bool:
        if waiting.needs_the_cores or any(each.alone for each in turns):
            return not turns
        return len(turns) < self._workers

    def _turn_for(self, waiting: Waiting, busy: int) -> Turn:
        basis = self._issues[waiting.id].basis
        assert basis
        alone = waiting.needs_the_cores or self._workers == 1
        sharing = 1 if alone else min(busy + len(self._queue), self._workers)
        options = replace(
            self._asked,
            report=str(self._reports[waiting.id].file),
            until=Stage.BISECT if basis.needs_bisect else Stage.LATEST,
            max_time=self._queue.take(),
            jobs=self._jobs // sharing,
            identity=basis.identity,
        )
        return Turn(waiting.id, options, self._describe, alone)

    def _record(self, turn: Turn, result: TurnResult) -> None:
        issue, day = self._issues[turn.id], self._reports[turn.id].opened
        if result.needs_the_cores:
            self._queue.add(issue, day, needs_the_cores=True)
            return
        assert issue.basis
        if not issue.basis.turns:
            self._queue.adjust(was_too_short=result.out_of_time and result.was_building)
        issue = self._records.stamped(after_a_turn(issue, turn, result), self._releases(result))
        self._keep(issue)
        if not issue.finished:
            self._queue.add(issue, day)

    def _releases(self, result: TurnResult) -> Mapping[str, str]:
        with suppress(TimeIsUp), time_limit(self._deadline):
            return self._records.releases(result.watched)
        return dict.fromkeys(result.watched, "")

    def _keep(self, issue: SweptIssue) -> None:
        self._issues[issue.id] = issue
        self._records.save(issue)
        finished = sum(each.finished for each in self._issues.values())
        state = issue.state if issue.finished else f"{issue.state}, for now"
        self._observer.note(f"[{finished}/{len(self._issues)}] {issue.id}: {state}")

    def _show(self) -> None:
        """Seldom enough that the pages of a large sweep take a small part of its time."""
        start = time.monotonic()
        if start >= self._next_showing:
            self._on_change(self.answer())
            cost = time.monotonic() - start
            self._next_showing = start + max(_LEAST_PAUSE, _PAUSE_TO_COST * cost)
