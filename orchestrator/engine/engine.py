"""Scheduling: build each environment once, run its controls, then run its cells, all in parallel."""

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from queue import PriorityQueue
from typing import Any

from orchestrator.engine import record
from orchestrator.engine.attempt import Attempt, attempt
from orchestrator.engine.budget import MemoryBudget
from orchestrator.engine.forecast import Forecast
from orchestrator.engine.observer import Observer
from orchestrator.envs.builder import Builder
from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Environment
from orchestrator.process import resources
from orchestrator.spec.cells import Cell
from orchestrator.spec.locks import lock_faults
from orchestrator.store.history import History
from orchestrator.store.result import Result
from orchestrator.support import files
from orchestrator.support.errors import Cancelled, EnvError, SpecError, UsageError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Verdict

_PRECEDENCE = (Verdict.REPRODUCED, Verdict.UNTESTED, Verdict.DIFFERENT, Verdict.CORRECT)


def check_locks(cells: Iterable[Cell]) -> None:
    """Refuse a stale lock before anything is built."""
    cases = {cell.case.folder: cell.case for cell in cells}
    if faults := [fault for case in cases.values() for fault in lock_faults(case)]:
        raise SpecError(faults)


class Engine:
    """Runs cells. Leaving its `with` block stops whatever is still building or running.

    With `reuse`, a cell whose identical twin is in the history is not run again. With `sandbox`, every script is
    confined. Without `keep`, nothing goes into the history or the logs.
    """

    def __init__(
        self,
        jobs: int | None = None,
        observer: Observer | None = None,
        *,
        reuse: bool = False,
        sandbox: bool = False,
        keep: bool = True,
    ) -> None:
        self._sandbox, self._keep = sandbox, keep
        self.jobs, self.observer, self._reuse = (
            jobs or resources.cores(),
            observer or Observer(),
            reuse,
        )
        self.home = files.home()
        self._logs = self.home if keep else None
        self.builder = Builder(Cache(self.home))
        self.history = History(self.home, self.observer.note)
        self._cancel = threading.Event()
        self._forecast = Forecast(self.builder, Task(self._cancel), self.observer.note)
        self._guesses: list[threading.Event] = []
        self._memory = MemoryBudget(resources.usable_memory())
        # Builds mostly wait for the network or for each other, so they have threads of their own.
        self._builders = ThreadPoolExecutor(self.jobs + 2, "build")
        # Julia's packages take turns at the depot, for minutes each, and must not keep the others waiting.
        self._julia_builders = ThreadPoolExecutor(1, "build-julia")
        self._runners = ThreadPoolExecutor(self.jobs, "run")
        self._ready = PriorityQueue[tuple[tuple[float, ...], int, Callable[[], None]]]()
        self._arrivals = itertools.count()
        self._guard = threading.RLock()
        self._environments: dict[object, Future[Environment]] = {}
        self._results: dict[Cell, Future[Result]] = {}
        if sandbox:
            try:
                self._bubblewrap()
            except EnvError as error:
                raise UsageError(f"--sandbox: {error}") from None

    def _bubblewrap(self) -> Path:
        with self.task("the sandbox") as task:
            return self.builder.bubblewrap(task)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        for cancel in (self._cancel, *self._guesses):
            cancel.set()
        self._forecast.stop()
        for pool in (self._builders, self._julia_builders):
            pool.shutdown(wait=False, cancel_futures=True)
        self._runners.shutdown(cancel_futures=True)

    @contextlib.contextmanager
    def task(self, subject: str, cancel: threading.Event | None = None) -> Iterator[Task]:
        """A piece of work that is shown while it lasts, and that stops when the engine does, or on `cancel`."""
        try:
            yield Task(cancel or self._cancel, lambda doing: self.observer.activity(subject, doing))
        finally:
            self.observer.activity(subject, None)

    def run(self, cells: Sequence[Cell], *, forecast: bool = False) -> list[Result]:
        """The cells' results, in their order. With `forecast`, downloads are announced before they begin."""
        check_locks(cells)
        cheapest_first = sorted(cells, key=_cost)
        if forecast:
            self._forecast.start([cell.request for cell in cheapest_first])
        futures = [self.submit(cell) for cell in cheapest_first]
        for future in as_completed(futures):
            future.result()  # a fault of our own shows at once
        return [self._results[cell].result() for cell in cells]

    def finished(self, cells: Iterable[Cell]) -> list[Result]:
        """The results that are in, after an interruption."""
        futures = (self._results.get(cell) for cell in cells)
        return [each.result() for each in futures if each and each.done() and not each.exception()]

    def environment(self, cell: Cell) -> Future[Environment]:
        """Start building a cell's environment, unless that has begun already."""

        def prepare() -> Environment:
            if cell.sandbox:
                try:
                    self._bubblewrap()
                except EnvError as error:
                    raise EnvError(
                        error.cause, f"the case asks for a sandbox: {error}", error.output
                    ) from None
            self._forecast.wait_for(cell.request)
            with self.task(str(cell.request)) as task:
                return self.builder.prepare(cell.request, cell.flags, dict(cell.env), task)

        with self._guard:
            key = (cell.request, cell.flags, cell.env, cell.sandbox)
            if key not in self._environments:
                pool = self._julia_builders if cell.request.uses_pkg else self._builders
                self._environments[key] = pool.submit(prepare)
            return self._environments[key]

    def build_ahead(self, cell: Cell) -> tuple[Future[None], threading.Event]:
        """Start building an environment that may not be needed. Setting the event stops the build."""
        cancel = threading.Event()
        self._guesses.append(cancel)

        def prepare() -> None:
            with self.task(f"{cell.request} (ahead)", cancel) as task:
                self.builder.prepare(cell.request, cell.flags, dict(cell.env), task)

        return self._builders.submit(prepare), cancel

    def submit(self, cell: Cell) -> Future[Result]:
        """Start on a cell and on its controls. A cell that is submitted twice is run once."""
        with self._guard:
            if cell in self._results:
                return self._results[cell]
            result = self._results[cell] = Future()
            controls = [self.submit(control) for control in cell.controls]
            environment = self.environment(cell)

        def work() -> None:
            try:
                result.set_result(
                    self._finish(cell, environment, [control.result() for control in controls])
                )
            except BaseException as error:
                result.set_exception(error)

        def start() -> None:
            self._ready.put((_turn(cell, controls), next(self._arrivals), work))
            try:
                self._runners.submit(self._run_next)
            except RuntimeError:  # the engine has been stopped
                result.set_exception(Cancelled("interrupted"))

        _after([environment, *controls], start)
        return result

    def _run_next(self) -> None:
        *_, work = self._ready.get_nowait()
        work()

    def _finish(
        self, cell: Cell, building: Future[Environment], controls: Sequence[Result]
    ) -> Result:
        cell, environment = replace(cell, sandbox=cell.sandbox or self._sandbox), None
        try:
            environment = building.result()
            if failed := [
                control for control in controls if control.verdict is not Verdict.CORRECT
            ]:
                result = record.blocked(cell, environment, failed[0])
            else:
                result = self._earlier(cell, environment) or self._repeat(cell, environment)
        except EnvError as error:
            result = record.unbuilt(cell, environment, error, self._logs)
        if self._keep and not result.reused:
            self.history.save(result)
        self.observer.finished(result)
        return result

    def _earlier(self, cell: Cell, environment: Environment) -> Result | None:
        for earlier in (
            self.history.identical(record.fingerprint(cell, environment)) if self._reuse else ()
        ):
            if earlier.runs >= cell.repeat or (earlier.hits and not cell.run_all):
                return record.reused(cell, environment, earlier)
        return None

    def _repeat(self, cell: Cell, environment: Environment) -> Result:
        """Shows the first hit, else the first failure, else the last run."""
        shown: Attempt | None = None
        runs = hits = 0
        bubblewrap = self._bubblewrap() if cell.sandbox else None
        with self._memory.reserve(cell.memory), self.task(cell.label) as task:
            while runs < cell.repeat:
                task.say(f"running {runs + 1} of {cell.repeat}" if cell.repeat > 1 else "running")
                latest = attempt(cell, environment, bubblewrap, self._cancel)
                verdict = latest.judgement.verdict
                runs, hits = runs + 1, hits + (verdict is Verdict.REPRODUCED)
                if (
                    shown is None
                    or shown.judgement.verdict is Verdict.CORRECT
                    or _rank(latest) < _rank(shown)
                ):
                    shown = latest
                if verdict is Verdict.UNTESTED or (hits and not cell.run_all):
                    break
        assert shown is not None
        return record.ran(cell, environment, shown, runs, hits, self._logs)


def _cost(cell: Cell) -> tuple[bool, bool]:
    """A Python case usually takes seconds, Julia itself is a large download, and its packages compile for minutes."""
    return cell.request.uses_pkg, cell.request.julia is not None


def _turn(cell: Cell, controls: Sequence[Future[Result]]) -> tuple[float, ...]:
    """The order that gives early verdicts, and leaves no core idle at the end.

    Cheap kinds of cell go first. Within a kind, controls do, since cells wait for them, and cells whose controls
    were quick go last, to fill the gaps.
    """
    seconds = [each.result().seconds for each in controls if not each.exception()]
    return *_cost(cell), not cell.control, -max(seconds, default=math.inf) * cell.repeat


def _rank(run: Attempt) -> tuple[int, bool]:
    """A failure that is known must not hide a later one that is not."""
    return _PRECEDENCE.index(run.judgement.verdict), run.judgement.known


def _after(futures: Sequence[Future[Any]], action: Callable[[], None]) -> None:
    if futures:
        futures[0].add_done_callback(lambda _: _after(futures[1:], action))
    else:
        action()


def strict_by_default() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
