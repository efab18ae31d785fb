"""A launcher that keeps its runtimes between runs. What it shows must be confirmed by `run`."""

import contextlib
import errno
import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from queue import Empty, Full, Queue

from orchestrator.languages import exit_watch
from orchestrator.languages.exit_watch import ExitWatch
from orchestrator.process import runner
from orchestrator.process.runner import Launch, RawRun, Sink
from orchestrator.process.sandbox import WARDEN, own_python
from orchestrator.process.warm import supervisor
from orchestrator.support.errors import Cancelled
from orchestrator.support.vocabulary import Outcome, Stream

_TICK = 0.05
_GRACE = 2.0
"""Seconds that the supervisor has to end a run at its time limit, before it is ended itself."""
_MOST_AHEAD = 2**24
"""Bytes that one stream may bring after a message, before the other has brought that message."""
_UNFINISHED = Path(exit_watch.FOLDER, exit_watch.UNFINISHED)


class WarmLauncher:
    """For launches that differ only in their files and time limits. Each must have a limit.

    It starts a session for each run that is under way at once. A session that breaks raises
    OSError, and the next run starts another. One has `patience` seconds to get ready for a run.
    """

    def __init__(self, fork_server: ExitWatch, patience: float) -> None:
        self._fork_server, self._patience = fork_server, patience
        self._idle: list[_Session] = []
        self._guard = threading.Lock()
        self._is_closed = False

    def __call__(self, launch: Launch, sink: Sink, cancel: threading.Event) -> RawRun:
        with self._guard:
            idle = self._idle.pop() if self._idle else None
        session = idle or _Session(launch, self._fork_server)
        with contextlib.ExitStack() as ending:
            ending.callback(session.close)
            raw = session.run(launch, sink, cancel, self._patience)
            with self._guard:
                if not self._is_closed:
                    self._idle.append(session)
                    ending.pop_all()
        return raw

    def close(self) -> None:
        """End the idle sessions. Any other ends with its run."""
        with self._guard:
            self._is_closed = True
            idle, self._idle = self._idle, []
        for session in idle:
            session.close()


class _Session:
    """A supervisor and its fork server, under the warden, sandbox and memory limit of a launch."""

    def __init__(self, launch: Launch, fork_server: ExitWatch) -> None:
        token = secrets.token_hex(16)
        self._message = re.compile(rf"{token} (started|ended|timeout) (-?\d+)\n".encode())
        self._output = Queue[tuple[Stream, bytes]](maxsize=64)
        self._unread = dict.fromkeys(Stream, b"")
        self._stop = threading.Event()
        with contextlib.ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(prefix="repro-", ignore_cleanup_errors=True)
            root = Path(stack.enter_context(folder)).resolve()
            self._inbox, self._scratch = root / "inbox", root / "scratch"
            own = self._set_up(launch, fork_server, token)
            self._requests = os.open(self._inbox / supervisor.REQUESTS, os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, self._requests)
            self._thread = threading.Thread(target=self._follow, args=[own], daemon=True)
            self._thread.start()
            stack.callback(self._thread.join)
            stack.callback(self._stop.set)
            self.close = stack.pop_all().close

    def _set_up(self, launch: Launch, fork_server: ExitWatch, token: str) -> Launch:
        """Make the session's folders. Returns the launch of its supervisor."""
        inbox, scratch = self._inbox, self._scratch

        def moved(text: str) -> str:
            return text.replace(str(launch.cwd.parent), str(scratch))

        cwd = scratch / launch.cwd.name
        cwd.mkdir(parents=True)
        inbox.mkdir()
        shutil.copyfile(supervisor.__file__, inbox / "__main__.py")
        shutil.copyfile(WARDEN, inbox / WARDEN.name)
        os.mkfifo(inbox / supervisor.REQUESTS)
        env = {name: moved(value) for name, value in launch.env.items()}
        program, *arguments = map(moved, launch.argv)
        options = fork_server.install(inbox / "server", env)
        argv = [*own_python(), str(inbox), str(scratch), token, program, *options, *arguments]
        if sandbox := launch.sandbox:
            sandbox = replace(sandbox, scratch=scratch, readable=(*sandbox.readable, inbox))
        return replace(launch, argv=argv, env=env, cwd=cwd, timeout=None, sandbox=sandbox)

    def _follow(self, launch: Launch) -> None:
        with contextlib.suppress(Cancelled, OSError):  # `_read_to_message` sees that it has ended
            runner.run(launch, self._hear, self._stop)

    def _hear(self, stream: Stream, data: bytes) -> None:
        while not self._stop.is_set():
            with contextlib.suppress(Full):
                self._output.put((stream, data), timeout=_TICK)
                return

    def run(self, launch: Launch, sink: Sink, cancel: threading.Event, patience: float) -> RawRun:
        assert launch.timeout
        scratch, files = launch.cwd.parent, self._inbox / supervisor.FILES

        def as_if_there(stream: Stream, data: bytes) -> None:
            sink(stream, data.replace(bytes(self._scratch), bytes(scratch)))

        shutil.rmtree(files, ignore_errors=True)
        shutil.copytree(scratch, files, symlinks=True)
        os.write(self._requests, f"{launch.timeout}\n".encode())
        self._read_to_message(lambda *_: None, cancel, patience)
        start = time.monotonic()
        message = self._read_to_message(as_if_there, cancel, launch.timeout + _GRACE)
        if os.path.lexists(self._scratch / _UNFINISHED) and (scratch / _UNFINISHED).parent.exists():
            (scratch / _UNFINISHED).touch()
        stopped = Outcome.TIMEOUT if message[1] == b"timeout" else None
        return RawRun(int(message[2]), time.monotonic() - start, stopped)

    def _read_to_message(
        self, sink: Sink, cancel: threading.Event, seconds: float
    ) -> re.Match[bytes]:
        """Pass the output on, until both streams have brought the supervisor's next message."""
        deadline = time.monotonic() + seconds
        waiting = set(Stream)
        while True:
            for stream in list(waiting):
                data = self._unread[stream]
                # A message is written at once, and each read empties the pipe, so none is split.
                message = self._message.search(data)
                start, end = message.span() if message else (len(data), len(data))
                self._unread[stream] = data[end:]
                if start:
                    sink(stream, data[:start])
                if message:
                    waiting.remove(stream)
                    if not waiting:
                        return message
            if cancel.is_set():
                raise Cancelled("interrupted")
            has_ended = not self._thread.is_alive() and self._output.empty()
            is_ahead = any(len(data) > _MOST_AHEAD for data in self._unread.values())
            if has_ended or is_ahead or time.monotonic() > deadline:
                raise OSError(errno.ECHILD, "the warm process has stopped answering")
            with contextlib.suppress(Empty):
                stream, data = self._output.get(timeout=_TICK)
                self._unread[stream] += data
