"""Deadlines and cancelling: when work must stop, and how to wait for it until then."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from orchestrator.spec.values import parse_duration
from orchestrator.support.errors import Cancelled, TimeIsUp, UsageError

T = TypeVar("T")

NEVER = math.inf
"""The deadline of work that has none."""
_AGAIN = 1.0
"""Seconds until the alarm is repeated, in case a library has swallowed its exception."""
_SOONEST, _LATEST = 1e-3, 1e8
"""Seconds that a timer can be set to. Zero would switch it off."""


def deadline_after(max_time: float | str | None) -> float:
    """The deadline for `--max-time`. Every deadline is on the monotonic clock."""
    if max_time is None:
        return NEVER
    try:
        return time.monotonic() + parse_duration(max_time)
    except ValueError as error:
        raise UsageError(f"--max-time: {error}") from None


def in_a_thread(work: Callable[[], T]) -> Future[T]:
    """The thread is a daemon, since it may be waiting for a server when the time runs out."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class CancelScope:
    """Stops some work: at a deadline, or when any thread calls `cancel`."""

    def __init__(self, deadline: float = NEVER) -> None:
        self.deadline = deadline
        self.event = threading.Event()
        """Set when the work must stop. Builds and runs watch it."""
        self._cancelled = Future[None]()
        self._children: set[CancelScope] = set()
        self._guard = threading.RLock()

    def cancel(self) -> None:
        """Stop the work of this scope, and of the scopes within it."""
        with self._guard:
            if not self._cancelled.done():
                self._cancelled.set_result(None)
            self.event.set()
            for child in self._children:
                child.cancel()

    @contextmanager
    def child(self, deadline: float = NEVER) -> Iterator["CancelScope"]:
        """A scope that is cancelled with this one, at its deadline, or at the end of the block."""
        child = CancelScope(min(deadline, self.deadline))
        timer = threading.Timer(min(child.seconds_left, _LATEST), child.cancel)
        timer.daemon = True
        try:
            with self._guard:
                self._children.add(child)
                if self.event.is_set():
                    child.cancel()
            if child.deadline < NEVER:
                timer.start()
            with child.explained():
                yield child
        finally:
            timer.cancel()
            child.cancel()
            with self._guard:
                self._children.discard(child)

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def check(self) -> None:
        """Raise TimeIsUp after the deadline, or else Cancelled after `cancel`."""
        if not self.seconds_left:
            raise TimeIsUp
        if self._cancelled.done():
            raise Cancelled("interrupted")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Work sees only `event`. If the deadline has set that, its Cancelled becomes TimeIsUp."""
        try:
            yield
        except Cancelled:
            if self.seconds_left:
                raise
            raise TimeIsUp from None

    def first_done(self, futures: Iterable[Future[T]]) -> set[Future[T]]:
        """Wait for at least one of the futures. If the scope stops first, raise as `check` does."""
        awaited: list[Future[Any]] = [*futures, self._cancelled]
        while True:
            done = wait(awaited, min(self.seconds_left, _LATEST), FIRST_COMPLETED).done
            if done := done - {self._cancelled}:
                return done
            self.check()

    def result(self, future: Future[T]) -> T:
        self.first_done([future])
        with self.explained():
            return future.result()


@contextmanager
def time_limit(deadline: float) -> Iterator[None]:
    """Raise TimeIsUp in the block at the deadline, even amid a request, a read or a regex.

    That takes a signal, which only the main thread gets. In another, the block is only refused
    if it is late already.
    """
    start = time.monotonic()
    if start >= deadline:
        raise TimeIsUp
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    is_armed = False

    def ring(*_: object) -> None:
        if is_armed:
            raise TimeIsUp

    handler = signal.signal(signal.SIGALRM, ring)
    seconds = min(max(deadline - start, _SOONEST), _LATEST)
    pending, interval = signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN)
    try:
        is_armed = True
        yield
    finally:
        is_armed = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if pending:  # the calling program's own alarm
            left = max(start + pending - time.monotonic(), _SOONEST)
            signal.setitimer(signal.ITIMER_REAL, left, interval)
