"""A triage's bisects: over the likeliest culprit, and by the date to a dependency's release."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

from packaging.version import Version

from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import REUSE
from orchestrator.features.bisect.axes.releases import LOOK_BACK
from orchestrator.features.bisect.bisection import bisect
from orchestrator.features.bisect.limits import Limits
from orchestrator.features.bisect.question import Question
from orchestrator.spec.cells import Cell
from orchestrator.store.bisection import BisectFile, Change
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Deps, Language, Verdict
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import name_key, version_of
from orchestrator.versions.releases import ANY
from orchestrator.versions.sources import GitRef

Moves = Mapping[str, str]


@dataclass(frozen=True)
class Bisects:
    engine: Engine
    cell: Cell
    pin: Result
    subject: str | None
    """The package that the report is about, if the case names it."""
    repositories: Mapping[str, GitRef]
    """Those of the packages whose commits may be searched, by name key."""
    latest: Result | None

    def over(self, axis: str) -> Iterator[BisectFile]:
        """Each answer as it comes, since the time may run out in a later one."""
        if axis != DATE:
            yield from self._over_releases(axis)
        elif day := self.pin.as_of:
            yield from self._over_dates({}, {}, day - LOOK_BACK, day)

    def first_question(self, axis: str) -> Question:
        moves = self._others(axis)
        return Question(self.cell.case, axis, moves=moves, brief=True, newest=self.latest)

    def _run(self, question: Question) -> BisectFile:
        if ref := self.repositories.get(name_key(question.over)):
            folder = f"#subdirectory={ref.subdir}" if ref.subdir else ""
            question = replace(question, repo=ref.url + folder)
        return bisect(self.engine, question, tolerant=True)

    def _others(self, name: str) -> dict[str, str]:
        """The moves that let the other pinned packages follow one that moves."""
        pins = () if name in tuple(Language) else self.cell.case.pins(self.cell.language)
        return {pin.name: ANY for pin in pins if pin.exact and pin.name != name}

    def _over_releases(self, axis: str) -> Iterator[BisectFile]:
        """The other packages follow, unless the bug needs them as they are."""
        question, loosened = self.first_question(axis), self._others(axis)
        answer = self._run(question)
        needs_the_pins = bool(loosened) and not answer.timeline and not answer.interrupted
        if needs_the_pins:
            answer = self._run(replace(question, moves={}))
        yield answer
        if answer.interrupted or not self.pin.as_of or axis in tuple(Language):
            return
        yield from self._on_later_pythons(answer)
        introductions = answer.of_kind(Change.INTRODUCED)
        if cleared := next((each for each in introductions if each.cleared), None):
            good, bad = answer.probe_at(cleared.before), answer.probe_at(cleared.after)
            if good and bad and bad.as_of:
                yield from self._over_dates(loosened, {axis: cleared.before}, good.as_of, bad.as_of)
        elif answer.deps is Deps.HELD or (needs_the_pins and not introductions):
            yield from self._over_dates(loosened, {axis: answer.pin}, None, self.pin.as_of)
        elif introductions and self.subject and self.subject != axis:
            yield from self._over_later_releases(self.subject)

    def _on_later_pythons(self, answer: BisectFile) -> Iterator[BisectFile]:
        """Follow the bug into releases that the case's Python cannot have, if it has gone there."""
        latest, python, name = self.latest, str(Language.PYTHON), answer.over
        if latest is None or latest.verdict is not Verdict.CORRECT or python not in latest.versions:
            return
        newest, tried = Version(latest.versions[python]).minor, Version(self.pin.versions[python])
        for minor in range(tried.minor + 1, newest + 1):
            if answer.has_an_end or not answer.timeline or not answer.timeline[-1].unobtainable:
                return
            last_hit = answer.tested(Verdict.REPRODUCED)[-1]
            moves = {**self._others(name), name: last_hit, python: f"3.{minor}"}
            later = self._run(
                replace(self.first_question(name), moves=moves, limits=Limits(last_hit))
            )
            if later.timeline or later.interrupted:
                answer = later
                yield answer

    def _over_later_releases(self, name: str) -> Iterator[BisectFile]:
        """Whether a package that its dependency broke has since been fixed, or has capped it."""
        limits = Limits(version_of(name, self.pin.versions))
        question = Question(self.cell.case, name, limits, moves=self._others(name), deps=Deps.HELD)
        yield self._run(question)

    def _over_dates(
        self, loosened: Moves, kept: Moves, first: date | None, last: date
    ) -> Iterator[BisectFile]:
        """The day on which the bug came, and then the releases of the package that brought it."""
        case, limits = self.cell.case, Limits(str(first) if first else None, str(last))
        moves = {**loosened, **kept, DATE: str(last)}
        question = Question(case, DATE, limits, moves=moves, brief=True)
        answer = self._run(question)
        if answer.timeline or not kept:
            yield answer
        if answer.interrupted:
            return
        for boundary in answer.of_kind(Change.INTRODUCED)[-1:]:
            for name in boundary.moved(up=True):
                good = boundary.also_changed[name][0] or ""
                without_it = question.cell({DATE: boundary.after, name: good})
                cell = replace(without_it, repeat=answer.repeats)
                if self.engine.run_one(cell, REUSE).verdict is Verdict.CORRECT:
                    yield self._run(Question(case, name, Limits(good), moves=kept, deps=Deps.HELD))
                    return
