"""A process for each turn, so that an issue which hangs or crashes the tool costs only itself."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from orchestrator.engine.deadline import deadline_after
from orchestrator.engine.observer import Observer
from orchestrator.features.sweep.turn import (
    Describe,
    Turn,
    TurnResult,
    out_of_time,
    stopped_by,
    take,
)
from orchestrator.support.errors import ReproError

_GRACE = 15
"""Seconds past its time limit, after which a turn's process is killed."""
_TIME_TO_STOP = 5
_PRELOADED = (
    "orchestrator.envs.python.ecosystem",
    "orchestrator.envs.python.index",
    "orchestrator.envs.python.untrusted",
    __name__,
)
"""Each process is forked from one that has imported these."""


class _Relay(Observer):
    """Sends a triage's notes, and at last its result, to the sweep."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._guard = pipe, threading.Lock()
        self.is_building = False

    def activity(self, subject: str, doing: str | None) -> None:
        self.is_building |= doing is not None

    def running(self, subject: str, number: int, total: int) -> None:
        self.is_building = False

    def send(self, message: str | TurnResult | None) -> None:
        with self._guard:
            self._pipe.send(message)

    def note(self, message: str) -> None:
        self.send(message)


def _end_with_the_sweep() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)  # each script's warden then ends it


def _work(turn: Turn, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the sweep passes Ctrl-C on, once
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()
    relay = _Relay(pipe)
    with suppress(KeyboardInterrupt, OSError):
        try:
            result = take(turn, relay)
            relay.send(replace(result, was_building=relay.is_building))
        except KeyboardInterrupt:
            relay.send(None)
    os._exit(0)  # a build may still be waiting for its server


def _start_fork_server() -> None:
    """It imports from its working folder first, and ours may hold a stranger's `random.py`."""
    here = Path.cwd()
    os.chdir("/")
    try:
        forkserver.ensure_running()
    finally:
        os.chdir(here)


@dataclass(frozen=True)
class _Worker:
    turn: Turn
    process: BaseProcess
    deadline: float


class Workers:
    """Leaving the `with` block stops the turns that are under way."""

    def __init__(self, observer: Observer, describe: Describe) -> None:
        self._observer = observer
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([*_PRELOADED, describe.__module__])
        self._running: dict[Connection, _Worker] = {}

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._running.values():
            worker.process.terminate()
        deadline = time.monotonic() + _TIME_TO_STOP
        for pipe, worker in list(self._running.items()):
            worker.process.join(max(deadline - time.monotonic(), 0))
            self._end(pipe)

    @property
    def turns(self) -> list[Turn]:
        return [worker.turn for worker in self._running.values()]

    def start(self, turn: Turn) -> None:
        _start_fork_server()
        ours, theirs = self._context.Pipe(duplex=False)
        process = self._context.Process(target=_work, args=(turn, theirs))
        with theirs:
            process.start()
        self._running[ours] = _Worker(turn, process, deadline_after(turn.options.max_time) + _GRACE)

    def finished(self) -> Iterator[tuple[Turn, TurnResult]]:
        """Wait for news of any turn, and give those that have ended."""
        soonest = min(worker.deadline for worker in self._running.values())
        ready = wait(list(self._running), max(soonest - time.monotonic(), 0))
        for pipe, worker in list(self._running.items()):
            result = self._received(pipe, worker) if pipe in ready else None
            if result is None and not pipe.poll() and time.monotonic() >= worker.deadline:
                result = out_of_time(worker.turn)
            if result:
                self._end(pipe)
                yield worker.turn, result

    def _received(self, pipe: Connection, worker: _Worker) -> TurnResult | None:
        turn = worker.turn
        try:
            message = pipe.recv()
        except (EOFError, OSError):
            worker.process.join(_TIME_TO_STOP)
            error = ReproError(f"its process ended with the code {worker.process.exitcode}")
            return replace(stopped_by(error, turn.id, turn.describe), failed=True)
        if message is None:  # a signal has gone to the whole group
            raise KeyboardInterrupt
        if isinstance(message, TurnResult):
            return message
        self._observer.activity(turn.id, message)
        return None

    def _end(self, pipe: Connection) -> None:
        worker = self._running.pop(pipe)
        worker.process.kill()
        worker.process.join()
        worker.process.close()
        pipe.close()
        self._observer.activity(worker.turn.id, None)
