"""Package names, versions, pins and ranges, as a case writes them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from orchestrator.errors import did_you_mean
from orchestrator.vocabulary import Language

LATEST = "latest"
ANY = "*"
DATE = "date"
OLDEST_RUNTIME = {Language.PYTHON: (3, 8), Language.JULIA: (1, 6)}

_NAME = re.compile(r"(?:(?:python|julia):)?[^\W_][\w.-]{0,127}")
_GIT = re.compile(
    r"git\+(?P<url>(?:https?|ssh|git|file)://[^-\s][^\n\r#]*)@(?P<rev>\w[\w./+~^-]*)"
    r"(?:#subdirectory=(?P<subdir>\w[\w./-]*))?"
)


def name_key(name: str) -> str:
    """One spelling for a package name, whatever its case and separators."""
    return re.sub(r"[-_.]+", "-", name.casefold().removesuffix(".jl"))


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a package name")
    return name


@dataclass(frozen=True)
class GitRef:
    url: str
    rev: str
    subdir: str = ""

    def __str__(self) -> str:
        return f"git+{self.url}@{self.rev}" + (f"#subdirectory={self.subdir}" if self.subdir else "")


def short(version: str) -> str:
    """A commit's hash as people quote it; any other version as it is."""
    return version[:8] if len(version) >= 40 else version


def parse_git(text: str) -> GitRef:
    found = _GIT.fullmatch(text)
    if not found or ".." in (found["subdir"] or "").split("/"):
        raise ValueError(f"{text!r} is not of the form git+URL@REV, with an https, http, ssh, git or file URL")
    return GitRef(found["url"], found["rev"], found["subdir"] or "")


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def is_release(pinned: str, version: str) -> bool:
    """Whether a pin means this version. A pin without a build number, such as a JLL's, means any of its builds."""
    have = parse_version(version)
    return have is not None and Version(pinned) in (have, Version(have.public))


def clean_version(value: object) -> str:
    """A release, `latest`, `*` or `git+URL@REV`."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        raise ValueError(f"put the version in quotes: TOML reads it as the number {value}, and 1.10 would become 1.1")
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
        raise ValueError(f'{value!r} is not a release such as "1.2.3", "latest", "*" or "git+URL@REV"{hint}')
    return text


def clean_runtime(language: Language, value: object) -> str:
    text = clean_version(value)
    if text in (LATEST, ANY):
        return LATEST
    version, oldest = parse_version(text), OLDEST_RUNTIME[language]
    if version is None:
        raise ValueError(f'{language} itself must be a release or "latest"')
    if version.release[:2] < oldest[: len(version.release)]:
        raise ValueError(f"{language} {text} is too old: the oldest supported is {oldest[0]}.{oldest[1]}")
    return text


def clean_date(value: object) -> date:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    try:
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
            return date.fromisoformat(value.strip())
    except ValueError:
        pass
    raise ValueError(f"{value} is not a date such as 2025-02-02 (year, month, day; no time)")


def clean_move(name: str, value: object) -> tuple[str, str]:
    """One entry of `with`, `--with` or a matrix."""
    key = check_name(name).casefold()
    if key == DATE:
        return key, clean_date(value).isoformat()
    if key in tuple(Language):
        return key, clean_runtime(Language(key), value)
    return name, clean_version(value)


def parse_range(text: str) -> SpecifierSet:
    """A PEP 440 range in which `==X.Y` means `X.Y.*`."""
    clauses = [re.sub(r"^==\s*v?(\d+\.\d+)$", r"==\1.*", clause.strip()) for clause in text.split(",")]
    try:
        if all(clauses):
            return SpecifierSet(",".join(clauses), prereleases=True)
    except InvalidSpecifier:
        pass
    hint = f"; did you mean '=={text}'?" if parse_version(text) else ""
    raise ValueError(f'{text!r} is not a range such as ">=1.2,<2"{hint}')


def version_of(name: str, versions: Mapping[str, str]) -> str | None:
    """Look a package up under any of its spellings."""
    name = name.rpartition(":")[2]
    key = name_key(name)
    return versions.get(name) or next((found for other, found in versions.items() if name_key(other) == key), None)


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


@dataclass(frozen=True)
class Pin:
    """What is asked of one package. `within` narrows a version of `*`; extras and markers are Python's."""

    name: str
    version: str = ANY
    within: str = ""
    extras: tuple[str, ...] = ()
    marker: str = ""

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def git(self) -> GitRef | None:
        return parse_git(self.version) if self.version.startswith("git+") else None

    @property
    def exact(self) -> bool:
        """Whether this names one release."""
        return self.version not in (ANY, LATEST) and not self.git

    def moved_to(self, other: "Pin") -> "Pin":
        return replace(self, version=other.version, within=other.within)

    def __str__(self) -> str:
        """The pin as a PEP 508 requirement."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        wanted = f" @ {self.version}" if self.git else self.within if self.version == ANY else f"=={self.version}"
        return self.name + extras + wanted + (f" ; {self.marker}" if self.marker else "")


def make_pin(language: Language, name: str, version: str) -> Pin:
    if language is Language.PYTHON:
        return Pin(name_key(name), version)
    name = name.removesuffix(".jl")
    # As in Pkg, "0.13" is a series and not the release 0.13.0.
    return Pin(name, ANY, f"=={version}.*") if re.fullmatch(r"\d+(\.\d+)?", version) else Pin(name, version)


def parse_requirement(text: str) -> Pin:
    """An entry of `[python] packages`: PEP 508, and also `name==latest` and `name==*`."""
    loose = re.fullmatch(r"(.+?)\s*==\s*(latest|\*)\s*", text)
    try:
        requirement = Requirement(loose[1] if loose else text)
    except InvalidRequirement:
        guess = re.fullmatch(r"\s*([\w.-]+)(?:\s*=\s*|\s+)v?(\d\S*)\s*", text)
        hint = f"; did you mean '{guess[1]}=={guess[2]}'?" if guess else ""
        raise ValueError(f'{text!r} is not a requirement such as "numpy==2.3.0"{hint}') from None
    pin = Pin(
        name_key(requirement.name), extras=tuple(sorted(requirement.extras)), marker=str(requirement.marker or "")
    )
    if loose:
        return replace(pin, version=loose[2])
    if requirement.url:
        return replace(pin, version=str(parse_git(requirement.url)))
    exact = [each for each in requirement.specifier if each.operator in ("==", "===") and "*" not in each.version]
    if exact and requirement.specifier.contains(exact[0].version, prereleases=True):
        return replace(pin, version=clean_version(exact[0].version))
    return replace(pin, within=str(requirement.specifier))
