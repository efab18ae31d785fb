"""A whole bisect: the pin, its rate, the search, the checks on its answer, and commits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from orchestrator.algorithms.repeats import HitRate
from orchestrator.engine.engine import Engine, check_locks
from orchestrator.engine.policy import Policy
from orchestrator.engine.repeats import measure, rate_of
from orchestrator.envs.environment import Environment
from orchestrator.envs.resolver import AFTER_RELEASE
from orchestrator.features.bisect import timeline
from orchestrator.features.bisect.axes import axis_for, dates
from orchestrator.features.bisect.axes.axis import Line, MovedPackage
from orchestrator.features.bisect.axes.releases import oldest_recent
from orchestrator.features.bisect.caps import capped
from orchestrator.features.bisect.narrowing import Narrowing, NotNarrowed
from orchestrator.features.bisect.question import Question
from orchestrator.features.bisect.references import have_same_environments, with_pinned_references
from orchestrator.features.bisect.summary import no_answer, questions, so_far, summarise, unjudged
from orchestrator.features.bisect.walk import Walk, label_of
from orchestrator.spec.cells import Cell
from orchestrator.store.bisection import BisectFile, Boundary, Change
from orchestrator.store.result import Result
from orchestrator.support.errors import Cancelled, EnvError, Interrupted, ReproError, TimeIsUp
from orchestrator.support.vocabulary import Cause, Deps, Verdict
from orchestrator.versions.dates import DATE, today
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import short
from orchestrator.versions.sources import GitRef


def bisect(engine: Engine, question: Question, *, tolerant: bool = False) -> BisectFile:
    """Find when a bug came and went. Ctrl-C raises Interrupted, with what is known so far.

    At the engine's deadline, that answer is returned, marked as `interrupted`. If `tolerant`, so it
    is after an error in the midst of the search.
    """
    bisection = _Bisection(engine, question)
    try:
        with suppress(TimeIsUp), engine.task("bisect"):
            bisection.run()
    except KeyboardInterrupt:
        raise Interrupted(bisection.answer().model_copy(update={"interrupted": True})) from None
    except ReproError as error:
        answer = bisection.answer()
        if isinstance(error, Cancelled) or not (tolerant and answer.timeline):
            raise
        return answer.model_copy(update={"detail": str(error)})
    return bisection.answer()


def build_first_probe(engine: Engine, question: Question) -> None:
    """Build the environment of the version before the pin, which a search goes to first."""
    _, line = _locate(engine, question)
    before = line.ancestry.parents[line.versions.index(line.pin)]
    if before is not None and line.versions[before] not in line.unobtainable:
        engine.build_ahead(question.cell(line.move_to(line.versions[before])))


def _locate(engine: Engine, question: Question) -> tuple[Environment, Line]:
    with engine.task(question.over) as task:
        axis_for(question, None).check(question, engine.installer, task)
        environment = engine.result(engine.environment(question.cell()))
        axis = axis_for(question, environment)
        return environment, axis.line(question, environment, engine.installer, task)


def _shown_by(newest: Result | None, line: Line) -> dict[str, Result]:
    """A hit stands for a probe of the last release. A miss may be the other packages' doing."""
    last = line.versions[-1]
    if newest is None or newest.builds or newest.commits or last in line.unobtainable:
        return {}
    is_a_hit = newest.verdict is Verdict.REPRODUCED
    return {last: newest} if is_a_hit and version_of(line.name, newest.versions) == last else {}


class _Bisection:
    """`answer` may be asked for at any time."""

    def __init__(self, engine: Engine, question: Question) -> None:
        self._question, self._deps = question, question.deps
        self._engine, self._policy = engine, Policy(reuse=not question.fresh)
        self._pin: Result | None = None
        self._rate = HitRate(1, 1)
        self._walks: list[Walk] = []
        self._boundaries: list[Boundary] | None = None
        self._checks: list[Result] = []
        self._notes: list[str] = []
        self._references_held = False

    def run(self) -> None:
        cell = self._question.cell()
        self._question.check()
        check_locks([cell])
        try:
            environment, line = _locate(self._engine, self._question)
        except EnvError:
            self._pin = self._run(cell)
            if self._pin.verdict is not Verdict.UNTESTED:
                raise  # the pin is sound, and its neighbours cannot be listed
            return
        self._pin = self._run(cell)
        if self._pin.verdict is not Verdict.REPRODUCED:
            return
        pin = self._pin
        if pin.costs:  # one comparison has measured many runs already
            self._rate = HitRate(len(pin.costs.own), len(pin.costs.own))
        else:
            pin = measure(self._run, cell, pin)
            self._rate = rate_of(pin)
        if self._rate.flaky:
            self._notes.append(self._rate.describe(self._rate.per_probe, " at the pin"))
        if line.package:
            self._hold_references_if_needed(line)
        is_dated = line.of_releases and self._deps is Deps.ERA
        was_correct = is_dated and self._hold_if_date_matters(line, environment) is Verdict.CORRECT
        if line.of_releases and self._question.brief and not self._question.limits.low:
            line = self._recent(line, from_the_pin=was_correct)
        self._search(line, pin)

    def _recent(self, line: Line, *, from_the_pin: bool) -> Line:
        with self._engine.task(line.name) as task:
            low = line.pin if from_the_pin else oldest_recent(line, self._engine.installer, task)
        if low is None:
            return line
        self._question = replace(self._question, limits=replace(self._question.limits, low=low))
        return _locate(self._engine, self._question)[1]

    def _run(self, cell: Cell) -> Result:
        return self._engine.run_one(cell, self._policy)

    def _search(self, line: Line, pin: Result) -> None:
        question = self._question

        def cell_at(version: str) -> Cell:
            return question.cell() if version == line.pin else self._moved(line, version)

        self._notes += line.notes
        walk = self._walk(line, cell_at)
        walk.results |= {**_shown_by(question.newest, line), line.pin: pin}
        if question.everything:
            walk.probe(version for version in line.versions if version not in line.unobtainable)
        walk.search()
        self._rate = walk.rate
        self._boundaries = [self._examine(walk, before, after) for before, after in walk.changes()]
        if line.of_releases and line.package and question.ref:
            for boundary in list(self._boundaries):
                sides = (boundary.before_verdict, boundary.after_verdict)
                if Verdict.REPRODUCED in sides and not boundary.cleared:
                    self._narrow(self._boundaries, boundary, line.package, question.ref)

    def _moved(
        self, line: Line, version: str, day: date | None = None, others: Mapping[str, str] = {}
    ) -> Cell:
        """A reference that pins a package keeps its own date, which may be later than this one."""
        moves = line.move_to(version)
        if day:
            moves[DATE] = str(day)
        cell = self._question.cell({**moves, **others}, self._deps)
        if self._references_held:
            return with_pinned_references(cell, self._question.cell())
        if moves.pop(DATE, None):
            return with_pinned_references(cell, self._question.cell(moves, self._deps))
        return cell

    def _walk(self, line: Line, cell_at: Callable[[str], Cell]) -> Walk:
        newest = self._question.newest
        walk = Walk(
            self._engine,
            self._policy,
            line,
            cell_at,
            self._rate,
            brief=self._question.brief and not self._walks,
            to_the_fix=newest is not None and newest.verdict is Verdict.CORRECT,
        )
        self._walks.append(walk)
        return walk

    def _check(self, cell: Cell) -> Result:
        self._checks.append(self._run(replace(cell, repeat=self._rate.per_probe)))
        return self._checks[-1]

    def _hold_references_if_needed(self, line: Line) -> None:
        """A reference moves with the probes only if it is still right with the pin's version."""
        pin = self._question.cell()
        moved = with_pinned_references(pin, self._moved(line, line.pin))
        if have_same_environments(pin, moved) or not (self._pin and self._pin.references):
            return
        if self._check(moved).verdict is not Verdict.REPRODUCED:
            self._references_held = True
            self._notes.append(
                f"The bug is not seen against a reference that has {line.name} {short(line.pin)} "
                "too. So the reference kept the versions that it has at the pin."
            )

    def _hold_if_date_matters(self, line: Line, environment: Environment) -> Verdict | None:
        """Releases get the dependencies of their own time, so the pin must fail with its own.

        Returns its verdict with those, if they had to be given up.
        """
        with self._engine.task(line.name) as task:
            released = dates.newest_release(self._question, self._engine.installer, task, line)
        if released is None or DATE in self._question.moves:
            return None
        era = min(released + AFTER_RELEASE, today())
        if era == environment.as_of:
            return None
        result = self._check(self._moved(line, line.pin, era))
        if result.verdict is Verdict.REPRODUCED:
            return None
        self._deps = Deps.HELD
        if result.verdict is Verdict.UNTESTED and result.runs:
            self._notes.append(
                f"{line.name} {line.pin} could not be judged with the dependencies of its own time "
                f"({era}). The other versions were held (--deps held)."
            )
        else:
            self._notes.append(
                f"{line.name} {line.pin} is {result.verdict} with the dependencies of its own time "
                f"({era}), so the bug needs the case's. The other versions were held "
                "(--deps held); --over date names the one that matters."
            )
        return result.verdict

    def _examine(self, walk: Walk, before: str, after: str) -> Boundary:
        """Whether a change is the version's own, or else its dependencies'."""

        def run_with(version: str, others: Mapping[str, str]) -> Result:
            day = walk.results[version].as_of
            return self._check(self._moved(walk.line, version, day, others))

        boundary = timeline.boundary(walk.line, walk.results, before, after, walk.rate)
        if name := capped(walk.line, boundary, run_with):
            return boundary.model_copy(update={"kind": Change.CAPPED, "capped": name})
        return self._cleared(walk, boundary)

    def _cleared(self, walk: Walk, boundary: Boundary) -> Boundary:
        """A version is cleared if the one before it does the same among the newer dependencies."""
        before, after = boundary.before, boundary.after
        old, new = walk.results[before], walk.results[after]
        date_moved = new.as_of is not None and new.as_of != old.as_of
        if not (walk.line.package and boundary.also_changed and date_moved):
            return boundary
        crossed = self._check(self._moved(walk.line, before, new.as_of))
        if crossed.cause is Cause.NOISY:
            self._notes.append(
                f"{walk.line.name} {short(before)} is noisy with the dependencies of "
                f"{short(after)}, so those may have made the change."
            )
            return boundary.model_copy(update={"culprit": None})
        # With held versions, the date alone does not give the newer side's dependencies.
        has_the_newer = self._deps is Deps.ERA or all(
            crossed.versions.get(name) in (newer, None)
            for name, (_, newer) in boundary.also_changed.items()
        )
        if has_the_newer and label_of(crossed) == label_of(new):
            return boundary.model_copy(update={"culprit": None, "cleared": True})
        return boundary

    def _narrow(
        self, boundaries: list[Boundary], boundary: Boundary, package: MovedPackage, ref: GitRef
    ) -> None:
        """Replace one of the boundaries by those among its commits, or else say why it stays."""
        place, results = boundaries.index(boundary), self._walks[0].results

        def start(line: Line) -> Walk:
            return self._walk(line, lambda version: self._moved(line, version))

        def keep(why: str, bounds: Sequence[str] = ()) -> None:
            failure = f"{boundary.before} to {boundary.after} was not narrowed to a commit"
            self._notes.append(" ".join([f"{failure}: {why}.", *bounds]))
            boundaries[place] = boundary.model_copy(update={"detail": self._notes[-1]})

        repository = self._engine.installer.repository(ref.url)
        everything = self._question.everything
        with self._engine.task(package.name) as task:
            narrowing = Narrowing(package, ref, repository, task, start, self._examine, everything)
            try:
                sides = results[boundary.before], results[boundary.after]
                boundaries[place : place + 1] = narrowing.narrow(boundary, sides)
            except NotNarrowed as reason:
                keep(str(reason))
            except (ReproError, KeyboardInterrupt) as error:
                why = str(error) if isinstance(error, EnvError) else "the search was cut short"
                keep(why, narrowing.bounds())
                raise

    def answer(self) -> BisectFile:
        question, main = self._question, next(iter(self._walks), None)
        probes = [result for walk in self._walks for result in walk.in_order().values()]
        if not probes and self._pin:
            probes = [self._pin]
        stretches = timeline.stretches(main.line, main.results) if main else []
        narrowed = bool(question.limits.low or question.limits.high)
        done = self._boundaries is not None
        results = {version: each for walk in self._walks for version, each in walk.results.items()}
        asked = questions(main.line, main.results) if main else []
        if main and self._boundaries is not None:
            boundaries = self._boundaries
            summary = list(summarise(main.line, boundaries, stretches, results, narrowed=narrowed))
        else:
            boundaries = timeline.unconfirmed(main) if main else []
            summary = [no_answer(self._pin, fresh=question.fresh)]
            summary += [so_far(question.over, boundary, results) for boundary in boundaries]
        notes = list(self._notes)
        for walk in self._walks:
            notes += [*walk.notes, *unjudged(walk.line.name, walk.in_order())]
        worth_searching = self._pin is None or self._pin.verdict is Verdict.REPRODUCED
        return BisectFile(
            case=question.case.name,
            title=question.case.spec.title,
            variant=question.variant,
            over=main.line.name if main else question.over,
            pin=main.line.pin if main else "",
            deps=self._deps,
            probes=tuple(probes),
            checks=tuple(self._checks),
            boundaries=tuple(each for each in boundaries if each.kind is not Change.SYMPTOM),
            symptom_changes=tuple(each for each in boundaries if each.kind is Change.SYMPTOM),
            timeline=tuple(stretches),
            summary=(*summary, *asked),
            questions=tuple(asked),
            notes=tuple(notes),
            rate=round(self._rate.hits / self._rate.runs, 4) if main else None,
            repeats=self._rate.per_probe,
            command=question.command,
            narrowed=narrowed,
            reaches_the_newest=not question.limits.high,
            interrupted=worth_searching and not done,
        )
