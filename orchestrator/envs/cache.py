"""The content-addressed cache that all cases and all commands share."""

import contextlib
import fcntl
import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from orchestrator.envs import inventory
from orchestrator.envs.leases import Lease
from orchestrator.support.errors import EnvError
from orchestrator.support.files import write_whole
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause

READY = ".repro-ready.json"

_FOR_ONE_ENVIRONMENT = ("python-envs/", "julia-envs/", "julia-layers/", "downloads/wheels-")
"""Entries that are asked for anew by whatever needs them. A command remembers the others' paths."""

Facts = dict[str, Any]


def _read(path: Path) -> Facts | None:
    try:
        facts = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return facts if isinstance(facts, dict) else None


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads and commands out of a folder, for work that is too short to cancel."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class Cache:
    """Entries are folders, and notes are small JSON values.

    Either may be deleted when no command is running.
    """

    def __init__(self, home: Path) -> None:
        self.home = home
        self.opened = time.time()
        self.lease = Lease(home)
        """On what the command needs until it ends."""
        self.has_grown = False
        """Whether this command may have added to it since it was last measured."""
        self._checked: set[Path] = set()
        self._thread = threading.local()

    @contextlib.contextmanager
    def disk_errors(self) -> Iterator[None]:
        """Turn the disk's errors into EnvError."""
        try:
            yield
        except OSError as error:
            problem = f"the cache in {self.home} cannot be used: {error.strerror or error}"
            remedy = "Free some room, or point REPRO_HOME elsewhere"
            raise EnvError(
                Cause.BROKEN, f"{problem}. {remedy}", f"{type(error).__name__}: {error}"
            ) from None

    def use(self, entry: str) -> Path:
        """The path of a folder in the cache, which will not be pruned while it is needed."""
        lease = self.current_lease if entry.startswith(_FOR_ONE_ENVIRONMENT) else self.lease
        lease.take(entry)
        return self.home / entry

    @contextlib.contextmanager
    def leasing_to(self, lease: Lease) -> Iterator[None]:
        """The environments that this thread uses in the block go on a lease of their own."""
        self._thread.lease = lease
        try:
            yield
        finally:
            self._thread.lease = None

    @property
    def current_lease(self) -> Lease:
        return getattr(self._thread, "lease", None) or self.lease

    @contextlib.contextmanager
    def lock(self, name: str, task: Task) -> Iterator[None]:
        """Keep out other threads and other commands.

        The system frees the lock if its holder dies.
        """
        folder = self.home / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / f"{name}.lock")
        waited = False
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2, poll_interval=0.02)
            except Timeout:
                if not waited:
                    task.say("waiting for another build")
                waited = True
                task.pause()
        try:
            yield
        finally:
            lock.release()

    @contextlib.contextmanager
    def occupy(self, name: str, task: Task, *, alone: bool) -> Iterator[None]:
        """Take a lock that is shared with other threads and commands, or an exclusive one."""
        kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        with contextlib.ExitStack() as held:
            # A cache that we cannot write to can still be used, and no script can change it.
            # The queue keeps newcomers from overtaking one that waits to be alone.
            with contextlib.suppress(OSError), self.lock(f"{name}-queue", task):
                file = held.enter_context((self.home / "locks" / f"{name}-runs.lock").open("a+"))
                while not _try_lock(file.fileno(), kind):
                    task.pause(0.02)
            yield

    def ready(self, kind: str, key: str) -> Facts | None:
        """An entry's recorded facts, if its build finished."""
        return _read(self.home / kind / key / READY)

    def whole(self, kind: str, key: str) -> Facts | None:
        """Like `ready`, but the entry's files are checked too, once for each command."""
        folder = self.use(f"{kind}/{key}")
        facts = self.ready(kind, key)
        if facts is None or not (folder in self._checked or inventory.intact(folder)):
            return None
        self._checked.add(folder)
        return facts

    def ensure(
        self,
        kind: str,
        key: str,
        build: Callable[[Path], Facts],
        task: Task,
        watch: Callable[[Path], Iterable[str | Path]] = inventory.files_under,
        fits: Callable[[Path], bool] = lambda _: True,
        before_removal: Callable[[Path], None] = lambda _: None,
    ) -> tuple[Path, Facts]:
        """An entry's folder and facts, built first if need be.

        Environments record their own path, so they are built in place. The marker is written last,
        and a folder without one is the wreck of an earlier attempt. So is one whose `watch`ed files
        have changed, or that no longer `fits`.
        """
        folder = self.home / kind / key
        if (facts := self.whole(kind, key)) is None or not fits(folder):
            with self.lock(f"{kind}-{key}", task):
                if (facts := self.whole(kind, key)) is None or not fits(folder):
                    facts = self._build(folder, build, watch, before_removal)
        return folder, facts

    def _build(
        self,
        folder: Path,
        build: Callable[[Path], Facts],
        watch: Callable[[Path], Iterable[str | Path]],
        before_removal: Callable[[Path], None],
    ) -> Facts:
        with contextlib.suppress(OSError):
            (folder / READY if folder.is_dir() else folder).unlink()
        before_removal(folder)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            facts = build(folder)
            inventory.record(folder, watch(folder))
            write_whole(folder / READY, json.dumps(facts))
        except BaseException:
            with contextlib.suppress(OSError):
                before_removal(folder)
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            self.has_grown = True
        return facts

    def recall(self, kind: str, key: str) -> Facts | None:
        return _read(self.home / "notes" / kind / f"{key}.json")

    def remember(self, kind: str, key: str, facts: Facts) -> None:
        write_whole(self.home / "notes" / kind / f"{key}.json", json.dumps(facts))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's own file system, so that moving out of it is atomic."""
        own = self.use(f"tmp/{os.getpid()}")
        own.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(dir=own, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        finally:
            self.has_grown = True  # every download and compilation has such a folder
