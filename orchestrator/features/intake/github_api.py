"""Requests to GitHub's API. All of them only read."""

import os
import re
import time
from datetime import datetime, timezone
from functools import partial
from typing import NamedTuple, TypeVar

import requests
from pydantic import TypeAdapter, ValidationError

from orchestrator.envs import http
from orchestrator.envs.cache import Cache
from orchestrator.envs.tools import http_timeout
from orchestrator.features.intake.thread import check_size
from orchestrator.support.errors import EnvError, UsageError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.text import readable, redact
from orchestrator.support.vocabulary import Cause

T = TypeVar("T")

TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
PER_PAGE = 100
_ITEMS = TypeAdapter(list[object])
_NOTES = "github"
_LEAST_WAIT = 60
"""Seconds, which GitHub asks for where a refusal names no time."""
_JSON_TO_TEXT = 8
"""JSON's escapes and GitHub's other fields make an answer many times the size of its text."""
_LARGEST_LISTING = 32 * 2**20
"""Bytes, for a page of issues. GitHub allows each of them 65,536 characters."""


class Page(NamedTuple):
    body: str
    following: str | None
    """The address of the next one."""


class RateLimited(EnvError):
    def __init__(self, seconds: float, when: str) -> None:
        advice = f"try again {when}, set {' or '.join(TOKENS)}, or save the issue as a file"
        super().__init__(Cause.UNAVAILABLE, f"GitHub's rate limit is used up; {advice}")
        self.seconds = seconds
        """Until it may be asked again."""


def api_address() -> str:
    return (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")


def token() -> str:
    return next(filter(None, map(os.environ.get, TOKENS)), "").strip()


def parsed(adapter: TypeAdapter[T], body: str) -> T:
    try:
        return adapter.validate_json(body)
    except ValidationError:
        problem = f"{redact(api_address())} does not answer as GitHub's API does"
        raise EnvError(Cause.BROKEN, problem) from None


def _rate_limit(response: requests.Response) -> RateLimited | None:
    status, headers = response.status_code, response.headers
    if status not in (403, 429):
        return None
    if re.fullmatch(r"[0-9]{1,9}", seconds := headers.get("retry-after", "")):
        return RateLimited(int(seconds), f"in {seconds} seconds")
    is_used_up = headers.get("x-ratelimit-remaining") == "0"
    if is_used_up and re.fullmatch(r"[0-9]{1,10}", reset := headers.get("x-ratelimit-reset", "")):
        when = f"after {datetime.fromtimestamp(int(reset), timezone.utc):%H:%M} UTC"
        return RateLimited(int(reset) - time.time(), when)
    is_limited = status == 429 or is_used_up or "retry-after" in headers
    return (
        RateLimited(_LEAST_WAIT, "later") if is_limited or "rate limit" in response.text else None
    )


def _refuse(response: requests.Response, subject: str) -> None:
    """Raise for the answers that a user can act on, and that asking again would not change."""
    variables = " or ".join(TOKENS)
    if response.status_code in (404, 410):
        raise UsageError(f"GitHub has no {subject}; for a private repository, set {variables}")
    if response.status_code == 401:
        raise UsageError(f"GitHub refuses the token in {variables}; renew it, or unset it")
    if limit := _rate_limit(response):
        raise limit
    response.raise_for_status()


def _body(response: requests.Response, subject: str, is_a_listing: bool) -> str:
    body = bytearray()
    for chunk in response.iter_content(2**16):
        body += chunk
        if not is_a_listing:
            check_size(len(body) // _JSON_TO_TEXT, subject)
        elif len(body) > _LARGEST_LISTING:
            limit = f"{_LARGEST_LISTING // 2**20} MiB"
            raise EnvError(Cause.BROKEN, f"{subject} has a page of issues that is over {limit}")
    return readable(body)


def _may_gain_a_next(page: Page) -> bool:
    """A last page that is full keeps its ETag when another page comes after it."""
    return page.following is None and len(parsed(_ITEMS, page.body)) >= PER_PAGE


class Client:
    """With a cache, each request is conditional."""

    def __init__(self, task: Task, cache: Cache | None = None) -> None:
        self.api, self._task, self._cache = api_address(), task, cache
        self._session = http.session(retried=http.SERVER_FAULTS)  # its 429 lasts for minutes
        self._session.headers["Accept"] = "application/vnd.github+json"
        if token():
            self._session.headers["Authorization"] = f"Bearer {token()}"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def stored(self, address: str) -> tuple[str, Page] | None:
        """The last answer, and its ETag."""
        match self._cache and self._cache.recall(_NOTES, digest(address)):
            case {"etag": str(etag), "body": str(body), "following": str() | None as following}:
                return etag, Page(body, following)
        return None

    def get(self, address: str, subject: str, *, is_a_listing: bool = False) -> Page:
        """`subject` is what an error calls it, such as "issue URL"."""
        if not address.startswith(f"{self.api}/"):  # the token goes with every request
            problem = f"{redact(self.api)} says that part of {subject} is on another server"
            raise EnvError(Cause.BROKEN, problem)
        return http.attempt(address, partial(self._get, address, subject, is_a_listing), self._task)

    def _get(self, address: str, subject: str, is_a_listing: bool) -> Page:
        stored = self.stored(address)
        headers = {"If-None-Match": stored[0]} if stored else {}
        with self._session.get(
            address, headers=headers, timeout=http_timeout(), stream=True
        ) as response:
            _refuse(response, subject)
            following = response.links.get("next", {}).get("url")
            if stored and response.status_code == requests.codes.not_modified:
                return Page(stored[1].body, following or stored[1].following)
            page = Page(_body(response, subject, is_a_listing), following)
        if self._cache and (etag := response.headers.get("ETag")) and not _may_gain_a_next(page):
            self._cache.remember(_NOTES, digest(address), {"etag": etag, **page._asdict()})
        return page
