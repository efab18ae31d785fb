"""A whole bisect: the pin, its rate, the search, the checks on its answer, and commits."""

from collections.abc import Callable
from dataclasses import replace

from orchestrator.engine.engine import Engine, check_locks
from orchestrator.envs.environment import Environment
from orchestrator.envs.resolver import AFTER_RELEASE
from orchestrator.features.bisect import locate, timeline
from orchestrator.features.bisect.axis import Axis, commit_axis, tagged
from orchestrator.features.bisect.question import Question
from orchestrator.features.bisect.rate import (
    STEADY_RUNS,
    Rate,
    further_runs,
    measure,
    pooled,
    wavers,
)
from orchestrator.features.bisect.summary import summarise
from orchestrator.features.bisect.walk import Walk, label_of
from orchestrator.spec.cells import Cell
from orchestrator.spec.request import language_of
from orchestrator.store.bisection import BisectFile, Boundary, Change
from orchestrator.store.result import Result
from orchestrator.support.errors import EnvError
from orchestrator.support.vocabulary import Deps, Language, Verdict
from orchestrator.versions.dates import today
from orchestrator.versions.releases import short


class Bisection:
    """`answer` may be asked for at any time, and says what is known so far."""

    def __init__(self, question: Question, engine: Engine) -> None:
        self._question, self._engine, self._deps = question, engine, question.deps
        self._pin: Result | None = None
        self._rate = Rate(1, 1)
        self._name = question.over
        self._walks: list[Walk] = []
        self._boundaries: list[Boundary] | None = None
        self._checks: list[Result] = []
        self._notes: list[str] = []

    def run(self) -> BisectFile:
        question, engine, cell = self._question, self._engine, self._question.cell()
        question.check()
        check_locks([cell])
        try:
            with engine.task(question.over) as task:
                locate.refuse_early(question, engine.builder, task)
                environment = engine.environment(cell).result()
                axis = locate.find_axis(question, environment, engine.builder, task)
        except EnvError:
            (self._pin,) = engine.run([cell])
            if self._pin.verdict is not Verdict.UNTESTED:
                raise  # the pin is sound, and its neighbours cannot be listed
            return self.answer()
        self._name = axis.name
        language = (
            None
            if question.runtime or question.by_date
            else locate.package_in(environment, question.over)[0]
        )
        if language and language_of(question.case, axis.name) is not language:
            self._name = f"{language}:{axis.name}"
        self._build_neighbours(axis)
        (self._pin,) = engine.run([cell])
        if self._pin.verdict is Verdict.REPRODUCED:
            pin, releases = self._measure(cell, self._pin), bool(language and not axis.subjects)
            if language and releases and self._deps is Deps.ERA:
                self._hold_if_date_matters(axis, language, environment)
            self._search(axis, pin, releases=releases)
        return self.answer()

    def _build_neighbours(self, axis: Axis) -> None:
        """They are the first probes if the pin reproduces, and can be built while it runs."""
        place = axis.versions.index(axis.pin)
        for version in {*axis.versions[max(place - 1, 0) : place + 2]} - {
            axis.pin,
            *axis.unobtainable,
        }:
            if not (cell := self._moved(axis, version)).request.uses_pkg:
                self._engine.build_ahead(cell)

    def _measure(self, cell: Cell, pin: Result) -> Result:
        """Set the rate, and return the pin's result with the further runs that show it steady."""
        if cell.repeat == 1:
            pin = pooled([pin, *self._engine.run(further_runs(cell, pin, STEADY_RUNS))])
        unsure = cell.repeat > 1 or wavers(pin)
        self._rate = measure(self._engine, cell, pin) if unsure else Rate(pin.hits, pin.runs)
        self._notes += [self._rate.describe("the pin")] * self._rate.flaky
        return pin

    def _search(self, axis: Axis, pin: Result, *, releases: bool) -> None:
        question = self._question
        self._notes += axis.notes
        walk = self._walk(
            axis, lambda v: question.cell() if v == axis.pin else self._moved(axis, v)
        )
        walk.results[axis.pin] = pin
        walk.probe(
            version
            for version in axis.versions
            if question.everything and version not in axis.unobtainable
        )
        walk.search()
        self._rate = walk.rate
        boundaries = []
        for before, after in walk.changes():
            boundary = self._examine(walk, before, after)
            boundaries += (releases and question.repo and self._narrow(boundary, axis.name)) or [
                boundary
            ]
        self._boundaries = boundaries

    def _moved(self, axis: Axis, version: str, **more: str) -> Cell:
        return self._question.cell(self._deps, **{self._name: axis.setting(version)}, **more)

    def _walk(self, axis: Axis, cell_at: Callable[[str], Cell]) -> Walk:
        self._walks.append(Walk(self._engine, axis, cell_at, self._rate))
        return self._walks[-1]

    def _check(self, cell: Cell) -> Result:
        self._checks += self._engine.run([replace(cell, repeat=self._rate.per_probe)])
        return self._checks[-1]

    def _hold_if_date_matters(
        self, axis: Axis, language: Language, environment: Environment
    ) -> None:
        """Under `era`, the pin's neighbours get dependencies of their own time. The pin must fail with those too."""
        with self._engine.task(axis.name) as task:
            released = locate.newest_release(
                self._question, self._engine.builder, task, **{axis.name: (language, axis.pin)}
            )
        era = min(released + AFTER_RELEASE, today()) if released else None
        if era and era != environment.as_of and "date" not in self._question.moves:
            result = self._check(self._moved(axis, axis.pin, date=str(era)))
            if result.verdict is not Verdict.REPRODUCED:
                self._deps = Deps.HELD
                self._notes.append(
                    f"{axis.name} {axis.pin} is {result.verdict} with the dependencies of its own time ({era}), "
                    "so the bug needs the case's. The other versions were held (--deps held); "
                    "--over date names the one that matters."
                )

    def _examine(self, walk: Walk, before: str, after: str) -> Boundary:
        """A version is only blamed if the one before it does not behave the same among the newer dependencies."""
        boundary = timeline.boundary(walk.axis, walk.results, before, after, walk.rate)
        old, new = walk.results[before], walk.results[after]
        moves_package = not (self._question.runtime or self._question.by_date)
        if (
            moves_package
            and boundary.culprit
            and boundary.also_changed
            and new.as_of
            and new.as_of != old.as_of
        ):
            crossed = self._check(self._moved(walk.axis, before, date=str(new.as_of)))
            # With held versions the date alone does not give the newer side's dependencies.
            alike = all(
                crossed.versions.get(name) in (pair[1], None)
                for name, pair in boundary.also_changed.items()
            )
            if label_of(crossed) == label_of(new) and (alike or self._deps is Deps.ERA):
                return boundary.model_copy(update={"culprit": None})
        return boundary

    def _narrow(self, boundary: Boundary, name: str) -> list[Boundary]:
        """The boundaries between the commits of two releases; none, if the commits do not show the change."""
        if Verdict.REPRODUCED not in (boundary.before_verdict, boundary.after_verdict):
            return []
        ref, releases = self._question.ref, (boundary.before, boundary.after)
        repository, failure = (
            self._engine.builder.repository(ref.url),
            f"{' to '.join(releases)} was not narrowed to a commit",
        )
        with self._engine.task(name) as task:
            first, last = (tagged(repository, name, version, task) for version in releases)
            if first is None or last is None:
                self._notes.append(
                    f"{failure}: the repository has no tag for {releases[first is not None]}."
                )
                return []
            axis = commit_axis(name, ref, repository, first, last, task)
        walk = self._walk(axis, lambda version: self._moved(axis, version))
        ends = (axis.versions[0], axis.versions[-1])
        walk.probe(axis.versions if self._question.everything else ends)
        found = [walk.results[end] for end in ends]
        if [label_of(result) for result in found] != [
            label_of(self._walks[0].results[each]) for each in releases
        ]:
            self._notes.append(
                f"{failure}: built from the repository, they are {found[0].verdict} and {found[1].verdict}."
            )
            return []
        walk.search(outward=False)
        probed = (
            f"{short(sha)} {walk.results[sha].verdict}"
            for sha in axis.versions
            if sha in walk.results
        )
        self._notes.append(
            f"Probed, of the {len(axis.versions)} commits from {' to '.join(releases)}: {', '.join(probed)}."
        )
        return [
            self._examine(walk, *change).model_copy(update={"releases": releases})
            for change in walk.changes()
        ]

    def answer(self) -> BisectFile:
        question, done, main = (
            self._question,
            self._boundaries is not None,
            next(iter(self._walks), None),
        )
        probes = [
            walk.results[v] for walk in self._walks for v in walk.axis.versions if v in walk.results
        ]
        stretches = timeline.stretches(main.axis, main.results) if main else []
        boundaries = self._boundaries or []
        if main and done:
            narrowed = bool(question.limits.low or question.limits.high)
            summary = list(summarise(main.axis.name, boundaries, stretches, narrowed=narrowed))
        else:
            summary = [_no_answer(self._pin)]
        return BisectFile(
            case=question.case.name,
            title=question.case.spec.title,
            variant=question.variant,
            over=main.axis.name if main else question.over,
            pin=main.axis.pin if main else "",
            deps=self._deps,
            probes=tuple(probes or filter(None, [self._pin])),
            checks=tuple(self._checks),
            boundaries=tuple(each for each in boundaries if each.kind is not Change.SYMPTOM),
            symptom_changes=tuple(each for each in boundaries if each.kind is Change.SYMPTOM),
            timeline=tuple(stretches),
            summary=tuple(summary),
            notes=(*self._notes, *(note for walk in self._walks for note in walk.notes)),
            rate=round(self._rate.hits / self._rate.runs, 4) if main else None,
            repeats=self._rate.per_probe,
            command=question.command,
            interrupted=not done and (self._pin is None or self._pin.verdict is Verdict.REPRODUCED),
        )


def _no_answer(pin: Result | None) -> str:
    if pin is None or pin.verdict is Verdict.REPRODUCED:
        return "Interrupted. The same command goes on from here."
    if pin.verdict is Verdict.UNTESTED:
        return f"The pin cannot be tested: {pin.detail}"
    return (
        f"The pin does not reproduce the bug: it is {pin.verdict}, and a bisect starts from there. "
        "Start elsewhere with --with NAME=VERSION, or set `repeat` in the case if the bug is flaky."
    )
