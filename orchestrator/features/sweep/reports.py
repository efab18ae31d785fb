"""The issues of a sweep, each as a file that triage can read."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Protocol

from orchestrator.engine.deadline import time_limit
from orchestrator.features.intake.github_api import RateLimited
from orchestrator.features.intake.source import read_report
from orchestrator.features.intake.thread import Thread, saved
from orchestrator.features.triage.folder import identity_of
from orchestrator.spec.case import CASE_FILE
from orchestrator.store.sweep import PAGE_MARK
from orchestrator.support.errors import Cancelled, EnvError, TimeIsUp, UsageError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.text import readable

_LONGEST_READ = 30
"""Seconds, for one thread with its attachments."""


@dataclass(frozen=True)
class Report:
    id: str
    title: str
    url: str | None = None
    file: Path | None = None
    text: str | None = None
    """A digest of its thread. None until that has been read."""
    identity: str = ""
    opened: date | None = None
    updated: date | None = None
    problem: Exception | None = None
    """Why it could not be read."""
    left_out: bool = False
    """Whether reading it has shown that it is not among those that were asked for."""

    def read(self, get: Callable[[], Thread], deadline: float) -> "Report":
        """Whatever is wrong with the thread stays with this report."""
        try:
            with time_limit(min(time.monotonic() + _LONGEST_READ, deadline)):
                thread = get()
        except (Cancelled, RateLimited):
            raise
        except TimeIsUp:
            if time.monotonic() >= deadline:
                raise
            return replace(self, problem=UsageError(f"it was not read in {_LONGEST_READ} s"))
        except Exception as error:
            return replace(self, problem=error.with_traceback(None))
        days = [post.day for post in thread.posts if post.day]
        return replace(
            self,
            title=thread.title or self.title,
            url=thread.url,
            text=digest(saved(thread)),
            identity=identity_of(thread),
            opened=min(days, default=None),
            updated=max(days, default=None),
        )

    @property
    def is_unreadable(self) -> bool:
        """A server that has failed may yet answer."""
        return self.problem is not None and not isinstance(self.problem, EnvError)


class Source(Protocol):
    name: str
    """As the page shows it."""
    address: str
    """The same for every sweep of it on this machine."""
    selection: str
    """The same for the shards of one sweep, on any machine."""

    def listed(self, deadline: float) -> list[Report]:
        """Every issue, not yet read."""

    def read(self, reports: list[Report], deadline: float) -> Iterator[Report]:
        """Each with its `text` or its `problem`, in any order. Raises TimeIsUp."""


def _is_a_sweeps_output(file: Path) -> bool:
    with file.open("rb") as stream:
        start = readable(stream.read(400))
    return PAGE_MARK in start or "".join(start.split()).startswith('{"format":1,"issues":')


def files_in(folder: Path) -> list[Path]:
    """Every file at the top of a folder is a report, unless it is hidden or the tool's own."""

    def is_a_report(file: Path) -> bool:
        if file.name.startswith(".") or file.name == CASE_FILE or not file.is_file():
            return False
        return not os.access(file, os.R_OK) or not _is_a_sweeps_output(file)

    try:
        return sorted(filter(is_a_report, folder.absolute().iterdir()))
    except OSError as error:
        raise UsageError(f"{folder} cannot be read: {error.strerror}") from None


class Folder:
    def __init__(self, folder: Path, since: date | None, task: Task) -> None:
        self._since, self._task = since, task
        self._files: dict[str, Path] = {}
        for file in files_in(folder):
            first = self._files.setdefault(readable(os.fsencode(file.stem)), file)
            if first != file:
                raise UsageError(f"{first} and {file.name} would have the same id; rename one")
        self.name = readable(os.fsencode(folder.resolve().name))
        self.address = str(folder.resolve())
        self.selection = digest(list(self._files), since)

    def listed(self, deadline: float) -> list[Report]:
        return [Report(id_, id_, file=file) for id_, file in self._files.items()]

    def read(self, reports: list[Report], deadline: float) -> Iterator[Report]:
        for report in reports:
            report = report.read(partial(read_report, str(report.file), self._task), deadline)
            is_older = self._since and report.updated and report.updated < self._since
            yield replace(report, left_out=bool(is_older))
