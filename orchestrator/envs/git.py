"""Git repositories, cloned without their files' history and read without a work tree."""

import re
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timezone
from enum import Enum
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.tools import ToolRun, http_timeout, network_cause, run_tool
from orchestrator.process import environ
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Cause

KIND = "git"
_SETTINGS = ("gc.auto=0", "maintenance.auto=false", "log.showSignature=false", "protocol.version=2")
"""Only in protocol 2 can a server leave out the refs that were not asked for."""


@dataclass(frozen=True)
class Commit:
    sha: str
    time: int
    subject: str

    @property
    def day(self) -> date:
        return datetime.fromtimestamp(self.time, timezone.utc).date()


def _essentials(clone: Path) -> list[Path]:
    return [clone / "HEAD", *clone.glob("objects/pack/*.pack")]


class Extent(Enum):
    """How much of a repository is cloned. The values are git's options."""

    BRANCHES_AND_TAGS = ()
    DEFAULT_BRANCH = ("--single-branch", "--no-tags")
    NEWEST_COMMIT = ("--single-branch", "--no-tags", "--depth=1")


class Repository:
    """A partial clone: commits only. Trees and files are fetched when they are first read.

    A package's repository that is on this machine is read where it is, so that `HEAD` is its checkout's.
    """

    def __init__(
        self,
        url: str,
        cache: Cache,
        extent: Extent = Extent.BRANCHES_AND_TAGS,
        *,
        in_place: bool = False,
    ) -> None:
        self.url, self._cache, self._extent = url, cache, extent
        self._key = digest(url, "shallow") if extent is Extent.NEWEST_COMMIT else digest(url)
        self._local = (
            Path(unquote(urlsplit(url).path)) if in_place and url.startswith("file://") else None
        )
        self._fresh = self._local is not None
        self._failure: EnvError | None = None

    def _git(
        self, *args: str | Path, task: Task, timeout: float = 3600, stdin: Path | None = None
    ) -> ToolRun:
        if not shutil.which("git"):
            raise EnvError(
                Cause.UNAVAILABLE,
                "git is not installed; it is needed for Julia packages and git+ versions",
            )
        settings = (
            *_SETTINGS,
            "http.lowSpeedLimit=1",
            f"http.lowSpeedTime={int(4 * http_timeout())}",
        )
        options = [word for each in settings for word in ("-c", each)]
        env = {**environ.for_installer(), "LC_ALL": "C"}
        return run_tool(["git", *options, *args], env, task, timeout=timeout, stdin=stdin)

    def _remote(self, *args: str | Path, task: Task, timeout: float = 3600) -> None:
        done = self._git(*args, task=task, timeout=timeout)
        if not done.ok:
            cause = (
                Cause.UNREACHABLE
                if done.timed_out
                else network_cause(done.log) or Cause.UNAVAILABLE
            )
            problem = "cannot be reached" if cause is Cause.UNREACHABLE else "cannot be fetched"
            self._failure = done.failure(f"{self.url} {problem}", cause)
            raise self._failure

    def check_reachable(self, task: Task) -> None:
        """git has no time limit for connecting, so ask something small first, under ours."""
        if self._failure:
            raise self._failure
        # A pattern is matched on our side, after every pull request's ref has arrived. The server applies `--tags`.
        self._remote("ls-remote", "--tags", "--", self.url, task=task, timeout=http_timeout())

    def _fetched(self, at: float) -> None:
        self._fresh = True
        self._cache.remember(KIND, self._key, {"fetched": at})

    def folder(self, task: Task) -> Path:
        def clone(folder: Path) -> Facts:
            self.check_reachable(task)
            task.say(f"cloning {redact(self.url)}")
            start = time.time()
            options = ("--quiet", "--bare", "--filter=tree:0", *self._extent.value)
            self._remote("clone", *options, "--", self.url, folder, task=task)
            self._fetched(start)
            return {}

        return self._local or self._cache.ensure(KIND, self._key, clone, task, _essentials)[0]

    def update(self, task: Task, *, through: float = float("inf")) -> None:
        """Fetch, once for each command, unless the clone already holds everything up to the time `through`."""
        folder = self.folder(task)
        if self._fresh or (self._cache.recall(KIND, self._key) or {}).get("fetched", 0) > through:
            return
        with self._cache.lock(f"{KIND}-{self._key}", task):
            if not self._fresh:
                self.check_reachable(task)
                for stale in (
                    *folder.glob("*.lock"),
                    *folder.glob("refs/**/*.lock"),
                ):  # from a git that was killed
                    stale.unlink()
                start = time.time()
                self._remote(
                    "-C", folder, "fetch", "--quiet", *self._what_to_fetch(task), task=task
                )
                self._fetched(start)

    def _what_to_fetch(self, task: Task) -> list[str]:
        if self._extent is Extent.BRANCHES_AND_TAGS:
            return ["--prune", "origin", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        branch = self.read("symbolic-ref", "HEAD", task=task).decode().strip()
        limits = [option for option in self._extent.value if option != "--single-branch"]
        return [*limits, "origin", f"+HEAD:{branch}"]

    @property
    def cloned(self) -> bool:
        return self._cache.ready(KIND, self._key) is not None

    def read(self, *args: str, task: Task, lines: Iterable[str] = ()) -> bytes:
        """The output of a git command, which gets `lines` as its input."""
        with self._cache.scratch() as scratch:
            (scratch / "input").write_text("".join(f"{line}\n" for line in lines))
            done = self._git("-C", self.folder(task), *args, task=task, stdin=scratch / "input")
        if not done.ok:
            raise done.failure(f"{self.url} cannot be read")
        return done.stdout

    def log(self, *args: str, task: Task) -> list[Commit]:
        """Commits on the first-parent line, newest first."""
        text = self.read(
            "log", "--first-parent", "--format=%H %ct %s", *args, "--", task=task
        ).decode(errors="replace")
        rows = (line.split(" ", 2) for line in text.split("\n") if line)
        return [Commit(sha, int(stamp), subject) for sha, stamp, subject in rows]

    def find(self, rev: str, task: Task) -> Commit | None:
        """A commit by hash, tag or branch. Only a hash that is already here needs no network."""

        def lookup() -> Commit | None:
            done = self._git(
                "-C",
                self.folder(task),
                "rev-parse",
                "--verify",
                "-q",
                f"{rev}^{{commit}}",
                task=task,
            )
            if not done.ok and "fatal:" in done.log and self._local:
                raise done.failure(f"{self.url} is not a git repository", Cause.UNAVAILABLE)
            return self.log("-1", done.text, task=task)[0] if done.ok else None

        if re.fullmatch(r"[0-9a-f]{7,40}", rev) and (known := lookup()):
            return known
        self.update(task)
        return lookup()

    def commit(self, rev: str, task: Task) -> Commit:
        if found := self.find(rev, task):
            return found
        raise EnvError(Cause.UNAVAILABLE, f"{self.url} has no revision {rev!r}")


class Tree:
    """The files of one commit."""

    def __init__(self, repository: Repository, sha: str, task: Task) -> None:
        self._repository = repository
        rows = (
            repository.read("ls-tree", "-r", "-z", "--full-tree", sha, task=task)
            .decode(errors="replace")
            .split("\0")
        )
        self.objects = {
            path: head.split()[2] for head, _, path in (row.partition("\t") for row in rows if row)
        }
        listing = repository.read(
            "rev-list", "--objects", "--missing=print", f"{sha}^{{tree}}", task=task
        )
        self._missing = {
            line[1:].decode() for line in listing.split(b"\n") if line.startswith(b"?")
        }

    def files(self, paths: Iterable[str], task: Task) -> dict[str, str]:
        """The text of those files that exist. What is missing from the clone is fetched in one request."""
        wanted = {path: self.objects[path] for path in paths if path in self.objects}
        if missing := self._missing & set(wanted.values()):
            fetch = (
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--filter=blob:none",
                "--stdin",
                "origin",
            )
            self._repository.read(
                "-c", "fetch.negotiationAlgorithm=noop", *fetch, task=task, lines=missing
            )
            self._missing = self._missing - missing
        data = (
            self._repository.read("cat-file", "--batch", task=task, lines=wanted.values())
            if wanted
            else b""
        )
        texts, position = {}, 0
        for path in wanted:
            start = data.index(b"\n", position) + 1
            size = int(data[position:start].split()[2])
            texts[path], position = (
                data[start : start + size].decode(errors="replace"),
                start + size + 1,
            )
        return texts
