"""An issue and its comments, from GitHub's API."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from urllib.parse import urlsplit

from pydantic import BaseModel, TypeAdapter

from orchestrator.features.intake.attachments import with_attachments
from orchestrator.features.intake.github_api import PER_PAGE, Client, Page, api_address, parsed
from orchestrator.features.intake.thread import Post, Thread, by_people, check_size, clean
from orchestrator.support.errors import UsageError
from orchestrator.support.task import Task
from orchestrator.support.text import redact

REPOSITORY = r"\w[\w.-]*/(?!\.+(?:/|$))[\w.-]+"
_ISSUE = re.compile(
    rf"https?://(?:www\.)?([\w.:-]+)/({REPOSITORY})/(?:issues|pull)/(\d+)(?:[/?#].*)?"
)
_MOST_PAGES = 50


class _User(BaseModel):
    login: str = ""
    type: str = ""


class _Comment(BaseModel):
    id: int | None = None
    body: str | None = None
    created_at: datetime
    user: _User | None = None

    @property
    def by_a_bot(self) -> bool:
        return bool(self.user and (self.user.type == "Bot" or self.user.login.endswith("[bot]")))

    def post(self, linked: int | None = None) -> Post:
        day = self.created_at.astimezone(timezone.utc).date()
        is_linked = linked is not None and self.id == linked
        return Post(clean(self.body or ""), day, f"it was posted on GitHub on {day}", is_linked)


class Issue(_Comment):
    title: str
    comments: int = 1
    comments_url: str | None = None
    """It leads to another repository if the issue was transferred."""


_COMMENTS = TypeAdapter(list[_Comment])


Get = Callable[[str, str], Page]
"""Such as `Client.get`."""


def check_host(host: str) -> None:
    if host != "github.com" and urlsplit(api_address()).netloc not in (host, f"api.{host}"):
        raise UsageError(
            f"{host} is not GitHub; for GitHub Enterprise, set GITHUB_API_URL to that server's API"
        )


def _comments(get: Get, listing: str, url: str) -> Iterator[_Comment]:
    following: str | None = f"{listing}?per_page={PER_PAGE}"
    for _ in range(_MOST_PAGES):
        assert following
        body, following = get(following, f"issue {url}")
        yield from parsed(_COMMENTS, body)
        if not following:
            return
    raise UsageError(
        f"{url} has more than {_MOST_PAGES} pages of comments; save those that matter as a file"
    )


def thread_of(issue: Issue, address: str, url: str, get: Get, linked: int | None = None) -> Thread:
    """Without its attachments. `address` is the issue's in the API, and `url` is its page."""
    posts, by_bots = [issue.post()], [issue.by_a_bot]
    size = len(posts[0].text.encode())
    check_size(size, url)
    listing = issue.comments_url or f"{address}/comments"
    for comment in _comments(get, listing, url) if issue.comments else ():
        posts.append(comment.post(linked))
        by_bots.append(comment.by_a_bot)
        size += len(posts[-1].text.encode())
        check_size(size, url)
    return Thread(by_people(posts, by_bots), issue.title, url)


def fetch(url: str, task: Task) -> Thread:
    if not (found := _ISSUE.fullmatch(url)):
        raise UsageError(
            f"{redact(url)} is not the address of a GitHub issue; save the report as a file instead"
        )
    host, repository, number = found.groups()
    anchor = re.search(r"#issuecomment-([0-9]{1,20})$", url)
    check_host(host)
    url = f"https://{host}/{repository}/issues/{number}"
    with Client(task) as client:
        address = f"{client.api}/repos/{repository}/issues/{number}"
        issue = parsed(TypeAdapter(Issue), client.get(address, f"issue {url}").body)
        thread = thread_of(issue, address, url, client.get, int(anchor[1]) if anchor else None)
    return with_attachments(thread, client.api, task)
