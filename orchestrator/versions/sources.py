"""Where a package comes from: a release, or a revision of a repository."""

import re
from dataclasses import dataclass

from orchestrator.support.errors import did_you_mean
from orchestrator.versions.releases import ANY, LATEST, parse_version

_GIT_PREFIX = "git+"
_GIT = re.compile(
    r"git\+(?P<url>(?:https?|ssh|git|file)://[^-\s][^\n\r#]*)@(?P<rev>\w[\w./+~^-]*)"
    r"(?:#subdirectory=(?P<subdir>\w[\w./-]*))?"
)


@dataclass(frozen=True)
class GitRef:
    """A revision of a repository, and the folder of the package in it."""

    url: str
    rev: str
    subdir: str = ""

    def __str__(self) -> str:
        fragment = f"#subdirectory={self.subdir}" if self.subdir else ""
        return f"git+{self.url}@{self.rev}{fragment}"


def parse_git(text: str) -> GitRef:
    found = _GIT.fullmatch(text)
    if not found or ".." in (found["subdir"] or "").split("/"):
        raise ValueError(
            f"{text!r} is not of the form git+URL@REV, with an https, http, ssh, git or file URL"
        )
    return GitRef(found["url"], found["rev"], found["subdir"] or "")


def clean_version(value: object) -> str:
    """A release, `latest`, `*` or `git+URL@REV`."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        raise ValueError(
            f"put the version in quotes: TOML reads it as the number {value}, "
            "and 1.10 would become 1.1"
        )
    if not isinstance(value, str):
        raise ValueError('must be a version in quotes, such as "1.2.3"')
    text = value.strip()
    if text.startswith(_GIT_PREFIX):
        return str(parse_git(text))
    if text.casefold() in (LATEST, ANY):
        return text.casefold()
    text = re.sub(r"^(==?\s*)?[vV]?(?=\d)", "", text)
    if parse_version(text) is None:
        hint = did_you_mean(text, [LATEST])
        raise ValueError(
            f'{value!r} is not a release such as "1.2.3", "latest", "*" or "git+URL@REV"{hint}'
        )
    return text


@dataclass(frozen=True)
class Exact:
    """One release."""

    version: str


@dataclass(frozen=True)
class Latest:
    """The newest final release that is not yanked."""


@dataclass(frozen=True)
class ByDate:
    """Whichever release the date gives."""

    within: str = ""
    """A range that it must be in."""


Source = Exact | Latest | ByDate | GitRef


def parse_source(version: str, within: str = "") -> Source:
    """What a clean version stands for."""
    if version == ANY:
        return ByDate(within)
    if version == LATEST:
        return Latest()
    if version.startswith(_GIT_PREFIX):
        return parse_git(version)
    return Exact(version)
