"""One search along one line: making the probes that it asks for, and confirming what it finds."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from orchestrator.algorithms.bisect import Label
from orchestrator.algorithms.branches import BranchSearch, changes
from orchestrator.algorithms.repeats import HitRate
from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import Policy
from orchestrator.engine.repeats import further_runs, measure, pooled, rate_of, strongest
from orchestrator.features.bisect.axes.axis import Line
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Result
from orchestrator.support.files import digest
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.names import version_of
from orchestrator.versions.releases import short

_NOTES = "bisects"
_CORRECT = (Verdict.CORRECT, None)
_RUNS_TO_CONFIRM = 2
"""The fewest on either side of a steady bug's boundary. One hit is proof enough of a flaky bug."""


def label_of(result: Result) -> Label:
    return None if result.verdict is Verdict.UNTESTED else (result.verdict, result.symptom)


class Walk:
    def __init__(
        self,
        engine: Engine,
        policy: Policy,
        line: Line,
        cell_at: Callable[[str], Cell],
        rate: HitRate,
        *,
        brief: bool = False,
        to_the_fix: bool = False,
    ) -> None:
        """A `brief` walk stops on each side where the bug does, whatever takes its place.

        With `to_the_fix` it still goes on to a newer version that is correct.
        """
        self.line, self.rate = line, rate
        self._brief, self._to_the_fix = brief, to_the_fix
        self.results: dict[str, Result] = {}
        self.notes: list[str] = []
        self._engine, self._policy = engine, policy
        self._cell_at, self._trial = cell_at, ""
        self._versions = [version for version in line.versions if version not in line.unobtainable]
        self._index = {version: index for index, version in enumerate(self._versions)}
        self._confirmed: set[str] = set()
        pin = cell_at(line.pin)
        self._key = digest(pin.case.folder, pin.variant, pin.moves, pin.deps, line.name, line.pin)
        self._path: list[str] = []
        stored: Iterable[Result] = ()
        if policy.reuse:
            earlier_walk = self._engine.installer.cache.recall(_NOTES, self._key) or {}
            self._path = earlier_walk.get("probed", [])
            stored = self._engine.history.of_case(pin.case_name, 500)
        seen = (version_of(line.name, result.versions | result.moves) for result in stored)
        obtainable = [place for place, each in enumerate(line.versions) if each in self._index]
        self._search = BranchSearch(
            line.ancestry.only(obtainable),
            self._index[line.pin],
            _CORRECT,
            earlier=self._indices(self._path),
            cheap=frozenset(self._indices(filter(None, seen))),
            brief=brief,
        )

    def _indices(self, versions: Iterable[str]) -> list[int]:
        return [self._index[version] for version in versions if version in self._index]

    @property
    def _known(self) -> dict[int, Label]:
        places = {self._index[version]: result for version, result in self.results.items()}
        return {place: self._label_at(place, result) for place, result in places.items()}

    def _label_at(self, place: int, result: Result) -> Label:
        """As the search sees it, which ends at a correct version."""
        if not self._brief or result.verdict is Verdict.UNTESTED:
            return label_of(result)
        if result.verdict is Verdict.REPRODUCED:
            return Verdict.REPRODUCED
        return label_of(result) if self._to_the_fix and place > self._search.pin else _CORRECT

    def in_order(self) -> dict[str, Result]:
        """The results so far, oldest version first."""
        return {each: self.results[each] for each in self.line.versions if each in self.results}

    def changes(self) -> list[tuple[str, str]]:
        return [
            (self._versions[before], self._versions[after])
            for before, after in changes(self._search.ancestry, self._known)
        ]

    def probe(self, versions: Iterable[str]) -> None:
        pending = self._start(version for version in versions if version not in self.results)
        while pending:
            self._show(len(pending))
            self._collect(pending)

    def search(self, *, outward: bool = True) -> None:
        """Confirming a side can overturn it, and then the search goes on."""
        self._search = replace(self._search, outward=outward)
        while True:
            self._narrow()
            sides = {version for change in self.changes() for version in change} - self._confirmed
            if not sides:
                self._engine.observer.activity("bisect", None)
                return
            self._engine.observer.activity("bisect", "confirming both sides of each boundary")
            self._confirm(sorted(sides))

    def _start(self, versions: Iterable[str]) -> dict[str, Future[Result]]:
        return {
            version: self._engine.submit(self._probe_at(version), self._policy)
            for version in versions
        }

    def _probe_at(self, version: str) -> Cell:
        return replace(self._cell_at(version), repeat=self.rate.per_probe, trial=self._trial)

    def _show(self, left: int) -> None:
        self._engine.observer.activity("bisect", f"{len(self.results)} probed, about {left} left")

    def _collect(self, pending: dict[str, Future[Result]]) -> None:
        done = self._engine.first_done(pending.values())
        for version in [version for version, future in pending.items() if future in done]:
            self.results[version] = self._engine.result(pending.pop(version))

    def _narrow(self) -> None:
        pending: dict[str, Future[Result]] = {}
        while wanted := [self._versions[index] for index in self._search.wanted(self._known)]:
            pending |= self._start(version for version in wanted if version not in pending)
            self._path = list(dict.fromkeys([*self._path, *wanted]))
            self._engine.installer.cache.remember(_NOTES, self._key, {"probed": self._path})
            self._show(self._search.remaining(self._known))
            self._collect(pending)

    def _confirming(self, version: str) -> Cell | None:
        """What it still takes to confirm a side of a boundary."""
        result, cell = self.results[version], self._probe_at(version)
        if version in self._confirmed or (self.rate.flaky and result.hits):
            return None
        if self.rate.flaky:
            return replace(cell, repeat=2 * self.rate.runs_to_clear)
        if result.costs:  # a comparison has made as many runs as its verdict needs
            return None
        to_clear = 0 if result.hits else self.rate.runs_to_clear
        return further_runs(cell, result, max(_RUNS_TO_CONFIRM, to_clear))

    def _confirm(self, versions: list[str]) -> None:
        cells = {version: self._confirming(version) for version in versions}
        self._run_again({version: cell for version, cell in cells.items() if cell})
        self._confirmed.update(versions)
        unsteady = [version for version in versions if rate_of(self.results[version]).flaky]
        if unsteady and not self.rate.flaky:
            self._turn_flaky(unsteady[0])

    def _turn_flaky(self, version: str) -> None:
        """A bug that passed for steady has wavered, so no version is known to be free of it."""
        run = partial(self._engine.run_one, policy=self._policy)
        self.rate = rate_of(measure(run, self._cell_at(version), self.results[version]))
        where = f" at {self.line.name} {short(version)}"
        self.notes.append(self.rate.describe(self.rate.per_probe, where))
        # A repeated bisect has to find the earlier results as they were, to take the same path.
        self._trial = "flaky"
        self._confirmed.clear()
        missed = [each for each, result in self.results.items() if result.runs and not result.hits]
        self._run_again({each: self._probe_at(each) for each in missed})

    def _run_again(self, cells: dict[str, Cell]) -> None:
        futures = {
            version: self._engine.submit(cell, self._policy) for version, cell in cells.items()
        }
        for version, future in futures.items():
            first, later = self.results[version], self._engine.result(future)
            if later.verdict is not first.verdict:
                change = f"was {first.verdict}, and then {later.verdict} when run again"
                self.notes.append(f"{self.line.name} {version} {change}.")
            if later.verdict is Verdict.UNTESTED:
                continue  # a run that could not be judged is no miss
            if self.rate.flaky:  # the longer series may be the very one that stood for the probe
                self.results[version] = strongest([first, later])
            else:
                self.results[version] = pooled([first, later])
