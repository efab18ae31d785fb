"""Scheduling: build each environment once, run its controls, then its cells, all in parallel."""

import contextlib
import copy
import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from queue import Empty, PriorityQueue
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from orchestrator.engine.budget import MemoryBudget
from orchestrator.engine.builds import Builds
from orchestrator.engine.deadline import NEVER, CancelScope, time_limit
from orchestrator.engine.executor import Executor
from orchestrator.engine.forecast import Forecast
from orchestrator.engine.isolation import Isolation, build_of
from orchestrator.engine.notices import Notices
from orchestrator.engine.observer import Observer
from orchestrator.engine.policy import FRESH, Policy
from orchestrator.engine.precautions import HOW_TO_TRUST, Precautions
from orchestrator.engine.runs import Runs
from orchestrator.envs.builder import Builder
from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Environment
from orchestrator.envs.installer import Installer
from orchestrator.envs.suites import Suites
from orchestrator.languages import definition_of
from orchestrator.process import resources
from orchestrator.process.sandbox import Backend
from orchestrator.spec.case import Case
from orchestrator.spec.cells import Cell
from orchestrator.spec.locks import lock_faults
from orchestrator.spec.references import sure_to_be_needed
from orchestrator.spec.request import Request
from orchestrator.store.history import History
from orchestrator.store.result import Result
from orchestrator.support import files
from orchestrator.support.errors import Cancelled, EnvError, NoSandbox, SpecError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause

T = TypeVar("T")

_REMEMBERED = 1024
"""How many of its latest results a scope keeps, besides those still in use."""


class Engine:
    """Runs the cells of a whole command. Leaving its `with` block stops what is under way.

    With `sandbox`, every script is confined, and so is all that runs a package's own code.
    `trusted` overrules what the cases say of themselves; see Precautions. Cancelling `within`
    stops the engine from another thread.
    """

    def __init__(
        self,
        jobs: int | None = None,
        observer: Observer | None = None,
        *,
        sandbox: bool = False,
        trusted: bool | None = None,
        within: CancelScope | None = None,
    ) -> None:
        self._home = files.home()
        self.jobs, self.observer = jobs or resources.cores(), observer or Observer()
        self.installer = Installer(Cache(self._home))
        self.history = History(self._home, self.observer.note)
        self.precautions = Precautions(sandbox, trusted)
        self._builder, self._notices = Builder(self.installer), Notices(self.observer.note)
        self._suites = Suites(self.installer)
        self._memory = MemoryBudget(resources.usable_memory())
        # Builds mostly wait for the network or for each other, so they have threads of their own.
        self._builders = ThreadPoolExecutor(self.jobs + 2, "build")
        # Those that compile packages take turns, for minutes each, and must not hold up the rest.
        self._compiling_builders = ThreadPoolExecutor(1, "build-compiling")
        self._runners = ThreadPoolExecutor(self.jobs, "run")
        self._ready = PriorityQueue[tuple[tuple[float, ...], int, Callable[[], None]]]()
        self._arrivals = itertools.count()
        self._guard = threading.RLock()
        with contextlib.ExitStack() as stack:
            stack.callback(self._builder.close)
            stack.callback(self._runners.shutdown, cancel_futures=True)
            for pool in (self._builders, self._compiling_builders):
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            stack.enter_context(self._own_work(within or CancelScope(), NEVER))
            if sandbox:
                try:
                    self._sandbox_backend()
                except EnvError as error:
                    raise NoSandbox(str(error)) from None
            self._closing = stack.pop_all()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *exception: Any) -> None:
        self._closing.__exit__(*exception)

    @contextlib.contextmanager
    def scope(self, deadline: float = NEVER, *, grace: float | None = None) -> Iterator["Engine"]:
        """An engine for one stage or report. It shares this one's threads, memory and builds.

        The work begun in it, and no other, stops at `deadline` or at the end of the block. After
        the deadline, submitting and waiting raise TimeIsUp. With `grace`, the block itself is
        interrupted that many seconds later, whatever it is doing; see `time_limit`.
        """
        scope = copy.copy(self)
        alarm = contextlib.nullcontext() if grace is None else time_limit(deadline + grace)
        with scope._own_work(self._stop, deadline), alarm:
            yield scope

    @contextlib.contextmanager
    def _own_work(self, parent: CancelScope, deadline: float) -> Iterator[None]:
        """Set up all that a scope does not share. At the end, none of its scripts is running."""
        with parent.child(deadline) as self._stop:
            task, cancel = Task(self._stop.event), self._stop.event
            isolation = Isolation(self.installer.cache, self._repair, task)
            runs = Runs(self.observer, cancel, self._sandbox_backend, isolation, self._memory)
            self._executor = Executor(
                self._home, self.history, self.observer, cancel, runs, self._ready_to_run
            )
            self._forecast = Forecast(self._builder, self.installer, task, self.observer.note)
            self._builds = Builds(self._builder, self.installer.cache)
            self._results = WeakValueDictionary[tuple[Cell, Policy], Future[Result]]()
            self._recent = deque[Future[Any]](maxlen=_REMEMBERED)
            self._running: set[Future[Result]] = set()
            self._last_run: list[Future[Result]] = []
            try:
                yield
            finally:
                self._stop.cancel()
                self._forecast.stop()
                with self._guard:
                    running = list(self._running)
                wait(running)
                self._recent.clear()
                self._builds.close()

    @property
    def seconds_left(self) -> float:
        """Infinite without a deadline."""
        return self._stop.seconds_left

    def check(self) -> None:
        """Raise TimeIsUp after the deadline, or Cancelled if the work was told to stop."""
        self._stop.check()

    def result(self, future: Future[T]) -> T:
        """Wait for a submission or an environment. Raises TimeIsUp or Cancelled, like `check`."""
        return self._stop.result(future)

    def first_done(self, futures: Iterable[Future[T]]) -> set[Future[T]]:
        """Wait, like `result`, until at least one of the futures is done."""
        return self._stop.first_done(futures)

    @contextlib.contextmanager
    def task(self, subject: str) -> Iterator[Task]:
        """Work that is shown while it lasts, and that stops with the scope."""
        try:
            with self._stop.explained():
                yield Task(self._stop.event, lambda doing: self.observer.activity(subject, doing))
        finally:
            self.observer.activity(subject, None)

    def run(
        self, cells: Sequence[Cell], policy: Policy = FRESH, *, forecast: bool = False
    ) -> list[Result]:
        """The cells' results, in their order. With `forecast`, downloads are announced first."""
        check_locks(cells)
        cheapest_first = sorted(cells, key=_cost)
        if forecast:
            # What a project's tests need is known only once its metadata has been read.
            scripts = (cell for cell in cheapest_first if not cell.case.suite)
            allowed = (cell for cell in scripts if not self.precautions.refusal(cell))
            self._forecast.start([self.precautions.for_cell(cell).request for cell in allowed])
        futures = {cell: self.submit(cell, policy) for cell in cheapest_first}
        self._last_run = [futures[cell] for cell in cells]
        pending = set(futures.values())
        while pending:
            for future in self.first_done(pending):
                self.result(future)  # a fault of our own shows at once
                pending.remove(future)
        return [futures[cell].result() for cell in cells]

    def finished(self) -> list[Result]:
        """The results that the last `run` had when it was interrupted."""
        return [each.result() for each in self._last_run if each.done() and not each.exception()]

    def run_one(self, cell: Cell, policy: Policy = FRESH) -> Result:
        return self.result(self.submit(cell, policy))

    def submit(self, cell: Cell, policy: Policy = FRESH) -> Future[Result]:
        """Start on a cell and on its controls. Repeating a recent submission runs nothing."""
        self.check()
        with self._guard:
            if known := self._results.get((cell, policy)):
                return self._remember(known)
            controls = [self.submit(each, replace(policy, collect=None)) for each in cell.controls]
            result = Future[Result]()
            building = self.environment(cell, result)
            references = [self.environment(each, result) for each in sure_to_be_needed(cell)]
            self._results[cell, policy] = self._remember(result)

        def work() -> None:
            with self._guard:
                self._running.add(result)
            try:
                self.check()
                guards = [control.result() for control in controls]
                result.set_result(
                    self._executor.execute(
                        self.precautions.for_cell(cell), building, guards, policy
                    )
                )
            except BaseException as error:
                result.set_exception(error)
            with self._guard:
                self._running.remove(result)

        def queue() -> None:
            self._ready.put((_turn(cell, controls), next(self._arrivals), work))
            try:
                self._runners.submit(self._run_next)
            except RuntimeError:  # the engine has been stopped
                result.set_exception(Cancelled("interrupted"))

        _after([building, *references, *controls], queue)
        return result

    def _run_next(self) -> None:
        """Take all that is ready: an alarm may have kept another submission from calling this."""
        with contextlib.suppress(Empty):
            while True:
                *_, work = self._ready.get_nowait()
                work()

    def _remember(self, future: Future[T]) -> Future[T]:
        self._recent.append(future)
        return future

    def environment(self, cell: Cell, until: Future[Any] | None = None) -> Future[Environment]:
        """Start building a cell's environment, unless that has begun already.

        Each scope asks the builder for itself, so one that is cancelled leaves the build to the
        next that wants it. The environment may be pruned once `until` is done, or the scope ends.
        """
        cell = self.precautions.for_cell(cell)
        pool = self._compiling_builders if cell.request.compiles_packages else self._builders
        return self._builds.get(build_of(cell), lambda: self._prepare(cell), pool, until)

    def build_ahead(self, cell: Cell) -> None:
        """Build an environment that will be needed later, and wait. It may be pruned until then."""
        done = Future[None]()
        done.set_result(None)
        self.first_done([self.environment(cell, until=done)])

    def _ready_to_run(self, reference: Cell) -> tuple[Cell, Environment]:
        return self.precautions.for_cell(reference), self.result(self.environment(reference))

    def _repair(self, cell: Cell) -> Environment:
        with self.task(str(cell.request)) as task:
            return self._build(self._builder.repair, cell, task)

    def _build(self, build: Callable[..., Environment], cell: Cell, task: Task) -> Environment:
        def environment_for(request: Request) -> Environment:
            return build(request, cell.flags, dict(cell.env), task)

        if cell.case.suite:
            return self._suites.prepare(cell.request, environment_for, task)
        return environment_for(cell.request)

    def admit(self, cell: Cell) -> None:
        """Raise EnvError unless the cell's environment can be built with the precautions due."""
        if refusal := self.precautions.refusal(cell):
            raise refusal
        if not self.precautions.trusts(cell.case):
            _refuse_other_folders(cell.case)
        if not self.precautions.confines(cell.case):
            return
        try:
            self._sandbox_backend()
        except EnvError as error:
            problem = f"the case asks for a sandbox: {error}"
            if not cell.case.spec.sandbox:
                problem = f"an untrusted case needs a sandbox: {error}. Or else {HOW_TO_TRUST}"
            raise EnvError(error.cause, problem, error.output) from None

    def _prepare(self, cell: Cell) -> Environment:
        self.check()
        self.admit(cell)
        self._forecast.wait_for(cell.request)
        with self.task(str(cell.request)) as task, self._memory.building(task):
            self._notices.give(cell, task)
            return self._build(self._builder.prepare, cell, task)

    def _sandbox_backend(self) -> Backend:
        with self.task("the sandbox") as task:
            return self._builder.sandbox_backend(task)


def _refuse_other_folders(case: Case) -> None:
    """A stranger's case could have any of the user's folders copied into its sandbox."""
    project = case.suite.folder if case.suite and not case.in_memory else None
    if project and not project.is_relative_to(case.folder.resolve()):
        problem = f"case.toml names {project}, and an untrusted case may name no other folder"
        raise EnvError(Cause.UNAVAILABLE, f"{problem}; {HOW_TO_TRUST}")


def _cost(cell: Cell) -> tuple[bool, bool]:
    """Quick cells sort ahead of large downloads, and those ahead of long builds."""
    large = any(definition_of(side.language).large_runtime for side in cell.request.sides)
    return cell.request.compiles_packages, large


def _turn(cell: Cell, controls: Sequence[Future[Result]]) -> tuple[float, ...]:
    """The order that gives early verdicts, and leaves no core idle at the end.

    Cheap kinds of cell go first. Within a kind, controls do, since cells wait for them. Cells whose
    controls were quick go last, to fill the gaps.
    """
    seconds = [each.result().seconds for each in controls if not each.exception()]
    likely_time = max(seconds, default=math.inf) * cell.repeat
    return *_cost(cell), not cell.control, -likely_time


def check_locks(cells: Iterable[Cell]) -> None:
    """Refuse a stale lock before anything is built."""
    cases = {cell.case.folder: cell.case for cell in cells}
    if faults := [fault for case in cases.values() for fault in lock_faults(case)]:
        raise SpecError(faults)


def _after(futures: Sequence[Future[Any]], action: Callable[[], None]) -> None:
    if futures:
        futures[0].add_done_callback(lambda _: _after(futures[1:], action))
    else:
        action()


def strict_by_default() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")
