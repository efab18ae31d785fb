"""A stand-in for the engine of a bisect: it looks each verdict up, and runs nothing."""

import contextlib
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import date, timedelta
from types import SimpleNamespace

from hypothesis import strategies as st
from packaging.version import Version

from orchestrator.engine.observer import Observer
from orchestrator.envs.model import Release, Resolution
from orchestrator.support.errors import TimeIsUp
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from tests.support.results import result

VERDICTS = {"B": "reproduced", ".": "correct", "D": "different", "U": "untested"}


def done(value):
    future = Future()
    future.set_result(value)
    return future


@dataclass
class World:
    """An engine and an index in one. `letters` has each version's verdict, in order of release."""

    letters: dict[str, str]
    pin: str
    over: str = "lib"
    details: dict[str, dict] = field(default_factory=dict)
    submitted: int = 0
    deadline: int | None = None
    """The number of submissions after which the time is up."""

    def __post_init__(self):
        self.observer = Observer()
        self.history = SimpleNamespace(of_case=lambda *_: [])
        self.installer = SimpleNamespace(
            ecosystem=lambda _: self,
            runtimes=SimpleNamespace(offered=lambda *_: ({"official": list(self.letters)}, {})),
            cache=SimpleNamespace(recall=lambda *_: None, remember=lambda *_: None),
        )

    def releases(self, name, task):
        return [Release(version) for version in sorted(self.letters, key=Version)]

    def released(self, name, version, task):
        return date(2020, 1, 1) + timedelta(days=list(self.letters).index(version))

    def task(self, subject):
        return contextlib.nullcontext(Task())

    def environment(self, cell):
        versions = {"python": "3.11.7", self.over: self.pin}
        part = SimpleNamespace(language=Language.PYTHON, versions=versions, resolution=Resolution())
        return done(SimpleNamespace(parts=[part], part=lambda _: part, versions=versions))

    def result(self, future):
        return future.result()

    def first_done(self, futures):
        return set(futures)

    def run_one(self, cell, policy):
        return self.submit(cell, policy).result()

    def submit(self, cell, policy):
        if self.submitted == self.deadline:
            raise TimeIsUp
        self.submitted += 1
        version = dict(cell.moves)[self.over]
        letter = self.letters[version]
        runs = 0 if letter == "U" else cell.repeat
        fields = {"runs": runs, "hits": runs if letter == "B" else 0, "checked": letter == "."}
        return done(result(VERDICTS[letter], version, **fields, **self.details.get(version, {})))

    def parent(self, version):
        """The highest of the lower versions that were released before it."""
        earlier = list(self.letters)[: list(self.letters).index(version)]
        lower = (each for each in earlier if Version(each) < Version(version))
        return max(lower, key=Version, default=None)

    def descends(self, version, ancestor):
        parent = self.parent(version)
        return parent is not None and (parent == ancestor or self.descends(parent, ancestor))


@st.composite
def worlds(draw):
    """Each release starts a series or patches any. Most behave like the one that they follow."""
    letters, patches = {"1.0.0": draw(st.sampled_from("B.DU"))}, [0]
    steps = st.tuples(st.sampled_from([None, None, -1, -1, -2, -3]), st.sampled_from("=====BB..DU"))
    for series, letter in draw(st.lists(steps, min_size=3, max_size=30)):
        if series is None or -series > len(patches):
            previous, minor = f"1.{len(patches) - 1}.{patches[-1]}", len(patches)
            patches.append(0)
        else:
            minor = len(patches) + series
            previous = f"1.{minor}.{patches[minor]}"
            patches[minor] += 1
        letters[f"1.{minor}.{patches[minor]}"] = letters[previous] if letter == "=" else letter
    pin = draw(st.sampled_from(list(letters)))
    return World(letters | {pin: "B"}, pin)


def row(letters):
    versions = {f"1.{minor}": letter for minor, letter in enumerate(letters)}
    return World(versions, f"1.{letters.index('B')}")
