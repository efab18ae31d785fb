"""Version numbers and ranges of them."""

import re
from collections.abc import Iterable, Mapping

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from orchestrator.versions.names import version_of

LATEST = "latest"
ANY = "*"


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def is_release(pinned: str, version: str) -> bool:
    """Whether a pin means this version.

    A pin without a build number, such as a JLL's, means any of its builds.
    """
    have = parse_version(version)
    return have is not None and Version(pinned) in (have, Version(have.public))


def short(version: str) -> str:
    """A commit's hash as people quote it; any other version as it is."""
    return version[:8] if len(version) >= 40 else version


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def parse_range(text: str) -> SpecifierSet:
    """A PEP 440 range in which `==X.Y` means `X.Y.*`."""
    clauses = [
        re.sub(r"^==\s*v?(\d+\.\d+)$", r"==\1.*", clause.strip()) for clause in text.split(",")
    ]
    try:
        if all(clauses):
            return SpecifierSet(",".join(clauses), prereleases=True)
    except InvalidSpecifier:
        pass
    hint = f"; did you mean '=={text}'?" if parse_version(text) else ""
    raise ValueError(f'{text!r} is not a range such as ">=1.2,<2"{hint}')


def ranges_hold(ranges: Mapping[str, str], versions: Mapping[str, str]) -> bool:
    """Whether every named package is present and inside its range."""
    for name, text in ranges.items():
        version = parse_version(version_of(name, versions) or "")
        if version is None or not parse_range(text).contains(version):
            return False
    return True


def nearest(wanted: str, available: Iterable[str], each_side: int = 2) -> list[str]:
    """The releases just below and just above one that does not exist."""
    target = Version(wanted)
    ordered = sorted({text for text in available if parse_version(text)}, key=Version)
    below = [text for text in ordered if Version(text) < target]
    return below[-each_side:] + ordered[len(below) :][:each_side]
