"""A repository's open issues on GitHub."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from pydantic import TypeAdapter

from orchestrator.envs.cache import Cache
from orchestrator.features.intake.attachments import with_attachments
from orchestrator.features.intake.github import REPOSITORY, Issue, check_host, thread_of
from orchestrator.features.intake.github_api import (
    PER_PAGE,
    TOKENS,
    Client,
    Page,
    RateLimited,
    api_address,
    parsed,
    token,
)
from orchestrator.features.intake.thread import Thread, from_text, saved
from orchestrator.features.sweep.reports import Report
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest, write_whole
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause

_NAMED = re.compile(
    rf"(?:https?://(?:www\.)?(?P<host>[\w.:-]+)/)?(?P<name>{REPOSITORY}?)(?:\.git|/issues)?/?"
)
_THREADS = "github-threads"
_MOST_REFUSALS = 8
"""In a row. GitHub asks that a program gives up in the end."""


class _Listed(Issue):
    number: int
    updated_at: str = ""
    html_url: str = ""
    pull_request: object = None


_LISTING = TypeAdapter(list[_Listed])


def repository_in(text: str) -> str | None:
    """OWNER/REPO, from that or from the repository's address."""
    found = _NAMED.fullmatch(text.strip())
    if found and found["host"]:
        check_host(found["host"])
    return found["name"] if found else None


class Tracker:
    """It saves each thread in `folder`, as NUMBER.json."""

    def __init__(
        self,
        repository: str,
        labels: Sequence[str],
        since: date | None,
        folder: Path,
        client: Client,
        cache: Cache,
        task: Task,
    ) -> None:
        self._folder, self._client, self._cache, self._task = folder, client, cache, task
        self.name = repository
        self._issues_address = f"{api_address()}/repos/{repository}/issues"
        self.address = self._issues_address.casefold()
        self._query: dict[str, object] = {"state": "open", "per_page": PER_PAGE}
        if labels:
            self._query["labels"] = ",".join(sorted(labels))
        if since:
            self._query["since"] = f"{since}T00:00:00Z"
        self.selection = digest(repository.casefold(), self._query)
        self._issues: dict[str, _Listed] = {}
        self._limit: RateLimited | None = None
        self._refusals = 0
        self._free_at = 0.0
        """When the rate limit ends, on the monotonic clock."""

    def listed(self, deadline: float) -> list[Report]:
        following: str | None = f"{self._issues_address}?{urlencode(self._query)}"
        seen = set()
        while following:
            if following in seen:
                raise EnvError(Cause.BROKEN, f"the pages of {self.name}'s issues have no end")
            try:
                body, after = self._get(following, f"repository {self.name}", is_a_listing=True)
            except RateLimited:
                if self._waited(deadline):
                    continue
                raise
            seen.add(following)
            issues = (each for each in parsed(_LISTING, body) if each.pull_request is None)
            self._issues |= {str(each.number): each for each in issues}
            self._task.say(f"{len(self._issues)} open issues listed")
            following = after
        return [Report(id_, each.title, self._url(each)) for id_, each in self._issues.items()]

    def _url(self, issue: _Listed) -> str:
        host = urlsplit(issue.html_url).netloc or "github.com"
        return f"https://{host}/{self.name}/issues/{issue.number}"

    def read(self, reports: list[Report], deadline: float) -> Iterator[Report]:
        """Those that have changed go first. A rate limit holds up only those that it refuses."""
        unread = sorted(reports, key=lambda each: self._is_as_it_was(each.id))
        while unread:
            refused = []
            for report in (replace(e, file=self._folder / f"{e.id}.json") for e in unread):
                try:
                    yield report.read(partial(self._save, report), deadline)
                except RateLimited as limit:
                    refused.append(replace(report, problem=limit.with_traceback(None)))
            if refused and not self._waited(deadline):
                yield from refused
                return
            unread = [replace(each, problem=None) for each in refused]

    def _key(self, id_: str) -> str:
        return digest(self.address, id_)

    def _listing_of(self, id_: str) -> str:
        return digest(self._issues[id_].model_dump())

    def _is_as_it_was(self, id_: str) -> bool:
        note = self._cache.recall(_THREADS, self._key(id_)) or {}
        return note.get("listing") == self._listing_of(id_)

    def _save(self, report: Report) -> Thread:
        """Attachments are fetched again only if the thread has changed, or one was left out."""
        assert report.file and report.url
        issue, address = self._issues[report.id], f"{self._issues_address}/{report.id}"
        get = self._get_or_recall if self._is_as_it_was(report.id) else self._get
        bare = thread_of(issue, address, report.url, get)
        earlier = self._cache.recall(_THREADS, self._key(report.id)) or {}
        note = {"listing": self._listing_of(report.id), "bare": digest(saved(bare))}
        if earlier.get("bare") == note["bare"] and "whole" in earlier:
            text = earlier["whole"]
        else:
            text = saved(with_attachments(bare, self._client.api, self._task))
        thread = from_text(text)
        if thread.posts != bare.posts and not thread.unfollowed:
            note["whole"] = text
        if note != earlier:
            self._cache.remember(_THREADS, self._key(report.id), note)
        write_whole(report.file, text)
        return thread

    def _get(self, address: str, subject: str, *, is_a_listing: bool = False) -> Page:
        if self._limit and time.monotonic() < self._free_at:
            raise self._limit.with_traceback(None)
        try:
            page = self._client.get(address, subject, is_a_listing=is_a_listing)
        except RateLimited as limit:
            self._limit, self._refusals = limit, self._refusals + 1
            self._free_at = time.monotonic() + max(limit.seconds + 1, 2 ** (self._refusals - 1))
            raise
        self._refusals = 0
        return page

    def _get_or_recall(self, address: str, subject: str) -> Page:
        """The comments of an issue that is listed as it was are not worth waiting for."""
        try:
            return self._get(address, subject)
        except RateLimited:
            if stored := self._client.stored(address):
                return stored[1]
            raise

    def _waited(self, deadline: float) -> bool:
        """Wait for the rate limit to end, unless that would be in vain."""
        if self._free_at >= deadline or self._refusals > _MOST_REFUSALS:
            return False
        seconds = max(self._free_at - time.monotonic(), 0)
        advice = "" if token() else f"; a token in {TOKENS[0]} has a higher one"
        self._task.say(f"waiting {seconds:.0f} s for GitHub's rate limit{advice}")
        self._task.pause(seconds)
        return True
