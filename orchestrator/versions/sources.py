"""Where a package comes from: a release, or a revision of a repository."""

import re
from dataclasses import dataclass

from orchestrator.support.errors import did_you_mean
from orchestrator.versions.releases import ANY, LATEST, parse_version

_GIT = re.compile(
    r"git\+(?P<url>(?:https?|ssh|git|file)://[^-\s][^\n\r#]*)@(?P<rev>\w[\w./+~^-]*)"
    r"(?:#subdirectory=(?P<subdir>\w[\w./-]*))?"
)


@dataclass(frozen=True)
class GitRef:
    url: str
    rev: str
    subdir: str = ""

    def __str__(self) -> str:
        return f"git+{self.url}@{self.rev}" + (
            f"#subdirectory={self.subdir}" if self.subdir else ""
        )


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
            f"put the version in quotes: TOML reads it as the number {value}, and 1.10 would become 1.1"
        )
    if not isinstance(value, str):
        raise ValueError('must be a version in quotes, such as "1.2.3"')
    text = value.strip()
    if text.startswith("git+"):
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
