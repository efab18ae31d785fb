"""Everything in a report that names a version."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import tomli
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from orchestrator.languages.python.table import parse_requirement
from orchestrator.support.vocabulary import Language
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import parse_version


class Origin(IntEnum):
    """Where a clue was found. The lower, the more it is trusted."""

    SLUG = 0  # the stack trace is of the very run that failed
    DECLARED = 1  # the program says what to install
    LISTED = 2
    PROSE = 3
    PATH = 4  # mostly just the series


@dataclass(frozen=True)
class Clue:
    name: str
    version: str
    kind: Origin
    evidence: str
    post: int = 0
    requirement: str = ""
    """As the program declares it, with its extras and its range."""
    checkout: bool = False
    """Whether Pkg lists it with a path or a URL, so that the version is only near the code."""
    as_pin: bool = False
    """Whether it is written as `name==version`, and so is no passing mention of a series."""

    @property
    def key(self) -> str:
        return name_key(self.name)


_V = (
    r"(?P<version>\d{1,9}(?:\.\d{1,9}){1,3}(?:[-.]?(?:a|b|rc|alpha|beta|dev|DEV|post)\.?\d{0,9})?"
    r"(?:\+\w[\w.]{0,30}\b)?)(?!\w|\.\d)"
)
_SERIES = r"(?P<version>\d\.\d{1,2})(?!\d)"
_N = r"(?P<name>[A-Za-z][\w-]{0,60}(?:\.[A-Za-z][\w-]{0,30}){0,2}?)"
_WORD = r"(?<![\w./\\-])"

Rule = tuple[Origin, str, str, str]
"""The kind, what to call the place, the name where the pattern has none, and the pattern."""

_PROSE: Rule = (
    Origin.PROSE,
    "the text",
    "",
    rf"{_WORD}{_N}(?:\.jl)?[`*]{{0,3}}(?: (?i:version)[`*]{{0,2}}:?|:| is| at|@| ?==?| \|)?"
    rf"[`*]{{0,3}}[ \t]{{0,20}}[`*(\"]{{0,3}}(?<![\w.])v?{_V}",
)
_RULES: dict[Language, tuple[Rule, ...]] = {
    Language.JULIA: (
        (Origin.LISTED, "versioninfo()", "julia", rf"Julia Version {_V}"),
        (Origin.LISTED, "Julia's banner", "julia", rf"\|  Version {_V} \("),
        (Origin.LISTED, "a Manifest", "julia", rf'^julia_version = "{_V}"'),
        (
            Origin.LISTED,
            "Pkg.status",
            "",
            rf"\[[0-9a-f]{{8}}\] (?:[+↑↓~] )?(?P<name>\w+) (?:v\S+ ⇒ )?v{_V}(?P<checkout> `.*`)?",
        ),
        (
            Origin.LISTED,
            "a Manifest",
            "",
            rf'^\[\[(?:deps\.)?(?P<name>\w+)\]\]\n(?:[a-u].*\n){{0,8}}version = "{_V}"',
        ),
        (Origin.DECLARED, "a call to Pkg", "", rf'name ?= ?"(?P<name>\w+)", ?version ?= ?v?"{_V}"'),
        (
            Origin.PATH,
            "a path",
            "julia",
            r"[/\\][Jj]ulia-(?P<version>1\.\d{1,2}(?:\.\d{1,2})?)(?=[/\\+]|\.app)",
        ),
        (
            Origin.PATH,
            "a path",
            "julia",
            rf"(?:(?:stdlib|environments|compiled)[/\\]+v|\(@v){_SERIES}",
        ),
        (Origin.PATH, "a path", "julia", r"julia-release-(?P<version>1-dot-\d{1,2})"),
        _PROSE,
    ),
    Language.PYTHON: (
        (Origin.LISTED, "python --version", "python", rf"(?:--version|-V)\nPython {_V}"),
        (Origin.LISTED, "pip freeze", "", rf"^ *{_N}=={_V}[ \t]*$"),
        (Origin.LISTED, "pip list", "", rf"^ *{_N} +{_V}(?: +(?:/|[A-Z]:\\|\w+_\d+\b).*)?[ \t]*$"),
        (Origin.LISTED, "pip show or qml.about()", "", rf"^ *Name: {_N}[ \t]*\n *Version: {_V}"),
        (Origin.LISTED, "a list of versions", "", rf"^ *{_N} version: +{_V}"),
        (Origin.LISTED, "show_versions()", "", rf"^ *{_N} +: +{_V}"),
        (
            Origin.LISTED,
            "qml.about()",
            "",
            rf"^ *(?:- )?[\w.]+ \((?P<name>[A-Za-z][\w-]{{0,60}}?)-{_V}\)",
        ),
        (
            Origin.LISTED,
            "Python's banner",
            "python",
            rf"Python {_V} (?:\((?:main|default|tags)|\| packaged)",
        ),
        (
            Origin.LISTED,
            "__version__",
            "",
            rf"(?P<name>\w{{1,60}})\.__version__[)'\"]{{0,3}}\n'?{_V}",
        ),
        (Origin.PATH, "a path", "python", rf"[/\\]python{_SERIES}[/\\]"),
        (Origin.PATH, "a path", "python", r"[/\\]Python(?P<version>3\d{1,2})[/\\]"),
        _PROSE,
    ),
}
_SCRIPT_BLOCK = re.compile(r"^# /// script\n((?:#(?: .*)?\n){1,500}?)# ///$", re.MULTILINE)
_CLAUSE = re.compile(r"[.;!?]\s|\n|, | (?:but|while|whereas) ")
_NOT_AFFECTED = re.compile(
    r"\b(?:fixed|resolved|works?|worked|working|fine|passes|no longer"
    r"|downgrad\w+|(?:not|n't) (?:happen|occur|reproduc\w+))\b",
    re.IGNORECASE,
)
_DENIED = re.compile(r"(?:not|n't|stopped|no longer) work", re.IGNORECASE)


def _is_about_a_good_version(text: str, found: re.Match[str]) -> bool:
    before, after = (
        text[max(0, found.start() - 120) : found.start()],
        text[found.end() : found.end() + 60],
    )
    clause = f"{_CLAUSE.split(before)[-1]} {_CLAUSE.split(after)[0]}"
    return bool(_NOT_AFFECTED.search(clause)) and not _DENIED.search(clause)


def _declared(text: str, post: int) -> Iterator[Clue]:
    for block in _SCRIPT_BLOCK.finditer(text):
        try:
            table = tomli.loads(re.sub(r"(?m)^# ?", "", block[1]))
            pins = [(parse_requirement(each), each) for each in table.get("dependencies", ())]
            allowed = SpecifierSet(table.get("requires-python", ""))
        except (ValueError, TypeError, AttributeError, InvalidSpecifier, RecursionError):
            continue
        yield from (
            Clue(pin.name, pin.version, Origin.DECLARED, f"the PEP 723 block: {line}", post, line)
            for pin, line in pins
        )
        # Only a bound, so anything else that names the Python goes first.
        for version in (
            each.version.removesuffix(".*")
            for each in allowed
            if each.operator in ("==", ">=", "~=")
        ):
            yield Clue(
                Language.PYTHON,
                version,
                Origin.PATH,
                f"the PEP 723 block: requires-python {allowed}",
                post,
            )


def clues_in(text: str, language: Language, post: int) -> Iterator[Clue]:
    if language is Language.PYTHON:
        yield from _declared(text, post)
    for kind, place, name, pattern in _RULES[language]:
        for found in re.finditer(pattern, text, re.MULTILINE):
            version = re.sub(r"^3(?=\d+$)", "3.", found["version"].replace("-dot-", "."))
            if parse_version(version) and not (
                kind is Origin.PROSE and _is_about_a_good_version(text, found)
            ):
                shown = re.sub(r"\n(?:.*\n)*", " ... ", found[0].strip())
                yield Clue(
                    name or found["name"],
                    version,
                    kind,
                    f"{place}: {shown}",
                    post,
                    checkout=bool(found.groupdict().get("checkout")),
                    as_pin=bool(re.search(r"[\w.-]==", found[0])),
                )
