"""Choosing, among all the clues, the runtime and the packages to pin."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from packaging.version import Version

from orchestrator.features.intake.clues import Clue, Origin
from orchestrator.features.intake.names import WELL_KNOWN, comes_with, package_of
from orchestrator.features.intake.series import usual_on
from orchestrator.languages import definition_of
from orchestrator.support.vocabulary import Language
from orchestrator.versions.names import check_name, name_key
from orchestrator.versions.releases import ANY, minor_of, parse_version

_IN_TRACEBACK = re.compile(r"(?:site|dist)-packages[/\\]{1,2}([A-Za-z]\w{0,60})")
_AS_CODE = re.compile(r"(?<![\w`])`([A-Za-z][\w-]{0,60})[`<>=]")
_CHOSEN_LIST = 8
"""A list up to this long was picked by the reporter. A longer one is all that their machine has."""
_TOOLS = frozenset({"pip", "setuptools", "wheel", "uv", "pywin32", "python", "julia"})


@dataclass(frozen=True)
class Guess:
    name: str
    version: str
    why: tuple[str, ...]
    requirement: str = ""


def _is_name(name: str) -> bool:
    try:
        return name.isascii() and name[-1].isalnum() and bool(check_name(name))
    except ValueError:
        return False


def _best(clues: list[Clue]) -> Clue:
    """A path gives only the series; a release of that series says more, wherever it is."""
    first = clues[0]
    return next((each for each in clues if each.version.startswith(f"{first.version}.")), first)


class Pins:
    """`post` is the one with the program.

    Its clues go first, since later posts are often about other versions.
    """

    def __init__(
        self, clues: Iterable[Clue], language: Language, post: int, day: date | None = None
    ) -> None:
        self._language, self._post, self._day = language, post, day
        self._clues: dict[str, list[Clue]] = defaultdict(list)
        for clue in sorted(clues, key=lambda each: (each.post != post, each.kind, each.post)):
            self._clues[name_key(package_of(clue.name, language))].append(clue)
        self.missing: list[str] = []

    def _choose(self, name: str, clues: list[Clue]) -> Guess:
        best = _best(clues)
        others = {
            each.version: each
            for each in reversed(clues)
            if not f"{best.version}.".startswith(f"{each.version}.")
        }
        also = [
            f"the report also has {version}, from {each.evidence}"
            for version, each in reversed(others.items())
        ]
        return Guess(
            name, best.version, (f"guessed from {best.evidence}", *also[:3]), best.requirement
        )

    def runtime(self) -> Guess:
        name, oldest = str(self._language), definition_of(self._language).oldest
        versions = ((clue, parse_version(clue.version)) for clue in self._clues.get(name, ()))
        if not (
            clues := [clue for clue, version in versions if version and version.major == oldest[0]]
        ):
            self.missing.append(f"the {name.title()} version")
            why = "not found in the report; this is only a default"
            if self._day:
                why += " for its date"
            return Guess(name, usual_on(self._day, self._language), (why,))
        guess = self._choose(name, clues)
        version = Version(guess.version)
        if version.release[:2] < oldest:
            self.missing.append(f"a supported {name.title()}: the report's is {guess.version}")
            return Guess(
                name,
                ".".join(map(str, oldest)),
                (*guess.why, "that is too old; this is the oldest supported"),
            )
        # One patch release of Python seldom matters, and often cannot be had.
        series = self._language is Language.PYTHON or version.is_prerelease
        return Guess(
            name, minor_of(version.base_version) if series else version.base_version, guess.why
        )

    def _package(self, name: str, reason: str) -> Guess:
        if not (clues := self._clues.get(name_key(name))):
            self.missing.append(f"the version of {name}")
            return Guess(name, ANY, (f"{reason}; no version was found, so the date decides",))
        guess = self._choose(name, clues)
        version = parse_version(guess.version)
        if guess.requirement or version is None:
            return guess
        if version.is_devrelease:
            self.missing.append(f"the commit behind {name} {guess.version}, which is not a release")
            return Guess(
                name,
                ANY,
                (
                    *guess.why,
                    "that is not a release, so the date decides; git+URL@REV pins a commit",
                ),
            )
        if _best(clues).checkout:
            self.missing.append(
                f"the commit of {name}: the reporter's is a checkout or a branch,"
                f" near {guess.version}"
            )
        in_passing = clues[0].kind is Origin.PROSE and not clues[0].as_pin
        # "numpy 2.3" is a series.
        if self._language is Language.PYTHON and in_passing and len(version.release) < 3:
            return Guess(name, ANY, guess.why, f"{name}=={version}.*")
        # A local version such as +cpu is another index's build.
        # In Julia it numbers the build of a JLL.
        return (
            Guess(name, version.public, guess.why) if self._language is Language.PYTHON else guess
        )

    def _also_matter(self, text: str) -> Iterator[str]:
        """Python packages that the program does not import.

        A bug often lies between a package and its dependency.
        """
        traced = {package_of(module, self._language) for module in _IN_TRACEBACK.findall(text)}
        own = {key: clues[0] for key, clues in self._clues.items() if clues[0].post == self._post}
        frozen = [key for key, clue in own.items() if clue.kind is Origin.LISTED and clue.as_pin]
        for key, clue in own.items():
            asked = clue.kind is Origin.PROSE and clue.as_pin
            chosen = key in frozen and len(frozen) <= _CHOSEN_LIST
            if clue.kind is Origin.DECLARED or (key not in _TOOLS and (asked or chosen)):
                yield key
        yield from sorted((traced & self._clues.keys()) - _TOOLS)

    def packages(self, needed: Mapping[str, str], text: str) -> list[Guess]:
        wanted = dict(needed)
        if self._language is Language.PYTHON:
            wanted |= {name: "" for name in self._also_matter(text) if name not in wanted}
        names = {
            name_key(name): name
            for name in wanted
            if _is_name(name) and name_key(name) not in tuple(Language)
        }
        return [self._package(name, wanted[name]) for name in names.values()]

    def companions(self, pinned: Iterable[Guess], text: str = "") -> list[Guess]:
        """The other packages in a Julia stack trace.

        For Python, those whose version is given in passing.
        """
        taken = {name_key(guess.name) for guess in pinned}
        if self._language is Language.PYTHON:
            named = {
                package_of(name, self._language) for name in (*WELL_KNOWN, *_AS_CODE.findall(text))
            }
            others = sorted(filter(_is_name, (named & self._clues.keys()) - taken - _TOOLS))
            return [
                self._choose(name, self._clues[name])
                for name in others
                if not comes_with(name, self._language)
            ]
        traced = (
            clues
            for key, clues in self._clues.items()
            if key not in taken and clues[0].kind is Origin.SLUG
        )
        return [
            self._choose(clues[0].name, clues)
            for clues in traced
            if not comes_with(clues[0].name, self._language)
        ]

    def moved_from(self, base: Iterable[Guess]) -> Iterator[Guess]:
        """What this post's own listings and stack traces say, where the case pins otherwise."""
        for old in base:
            clues = self._clues.get(name_key(old.name), ())
            if any(each.post == self._post and each.kind <= Origin.LISTED for each in clues):
                new = self.runtime() if old.name == self._language else self._package(old.name, "")
                yield from [new] if new.version not in (old.version, ANY) else ()
