"""A triage's bisects: over the likeliest culprit, and by the date to a dependency's release."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import REUSE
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

_LOOK_BACK = timedelta(days=4 * 365)
"""How far the date goes back where no release of the code under test says when it worked."""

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
            yield from self._over_dates({}, {}, day - _LOOK_BACK, day)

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
        introductions = answer.of_kind(Change.INTRODUCED)
        if cleared := next((each for each in introductions if each.cleared), None):
            good, bad = answer.probe_at(cleared.before), answer.probe_at(cleared.after)
            if good and bad and bad.as_of:
                yield from self._over_dates(loosened, {axis: cleared.before}, good.as_of, bad.as_of)
        elif answer.deps is Deps.HELD or (needs_the_pins and not introductions):
            yield from self._over_dates(loosened, {axis: answer.pin}, None, self.pin.as_of)
        elif introductions and self.subject and self.subject != axis:
            yield from self._over_later_releases(self.subject)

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
        question = Question(case, DATE, limits, moves={**loosened, **kept, DATE: str(last)})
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
