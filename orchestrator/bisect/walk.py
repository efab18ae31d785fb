"""One search along one axis: making the probes that the algorithm asks for, and confirming what it finds."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from orchestrator.bisect.axis import Axis
from orchestrator.engine.engine import Engine
from orchestrator.envs.environment import Environment
from orchestrator.files import digest
from orchestrator.search import flaky
from orchestrator.search.bisect import Label, Row, changes
from orchestrator.spec.cells import Cell
from orchestrator.spec.versions import version_of
from orchestrator.store.result import Result
from orchestrator.vocabulary import Verdict

_NOTES = "bisects"
_IDLE = 1.0
"""Seconds before spare cores are put to work. Stored results come back sooner, so a repeated bisect builds nothing."""
_STRENGTH = (Verdict.UNTESTED, Verdict.CORRECT, Verdict.DIFFERENT, Verdict.REPRODUCED)


@dataclass(frozen=True)
class Rate:
    """How often the bug hit at the pin."""

    hits: int
    runs: int

    @property
    def flaky(self) -> bool:
        return self.hits < self.runs

    @property
    def per_probe(self) -> int:
        return flaky.repeats_for(self.hits, self.runs) if self.flaky else 1

    @property
    def to_confirm(self) -> int:
        """More than a probe's, so that the probe's own stored result cannot stand in for it."""
        return 2 * self.per_probe if self.flaky else flaky.repeats_for(self.hits, self.runs)


def label_of(result: Result) -> Label:
    return None if result.verdict is Verdict.UNTESTED else (result.verdict, result.symptom)


class Walk:
    def __init__(self, engine: Engine, axis: Axis, cell_at: Callable[[str], Cell], rate: Rate) -> None:
        self.axis, self.results, self.notes = axis, dict[str, Result](), list[str]()
        self._engine, self._cell_at, self._rate = engine, cell_at, rate
        self._versions = [version for version in axis.versions if version not in axis.unobtainable]
        self._index = {version: index for index, version in enumerate(self._versions)}
        self._confirmed: set[str] = set()
        self._ahead: list[Future[Environment]] = []
        sample = cell_at(axis.pin)
        self._key = digest(sample.case.folder, sample.variant, sample.moves, sample.deps, axis.name, axis.pin)
        self._path: list[str] = (engine.builder.cache.recall(_NOTES, self._key) or {}).get("probed", [])
        seen = (version_of(axis.name, {**r.versions, **r.moves}) for r in engine.history.of_case(sample.case_name, 500))
        self._row = Row(
            len(self._versions),
            self._index[axis.pin],
            (Verdict.CORRECT, None),
            earlier=self._indices(self._path),
            cheap=frozenset(self._indices(filter(None, seen))),
        )
        # Julia's packages are built one environment at a time, so a wrong guess would hold up the right one.
        self._guesses = not sample.request.uses_pkg

    def _indices(self, versions: Iterable[str]) -> list[int]:
        return [self._index[version] for version in versions if version in self._index]

    @property
    def _known(self) -> dict[int, Label]:
        return {self._index[version]: label_of(result) for version, result in self.results.items()}

    def changes(self) -> list[tuple[str, str]]:
        return [(self._versions[before], self._versions[after]) for before, after in changes(self._known)]

    def probe(self, versions: Iterable[str]) -> None:
        pending = {version: self._submit(version) for version in versions if version not in self.results}
        while pending:
            self._show(len(pending))
            self._collect(pending, None)

    def search(self, *, outward: bool = True) -> None:
        """Confirming a side can overturn it, and then the search goes on."""
        self._row = replace(self._row, outward=outward)
        while True:
            self._narrow()
            sides = {version for change in self.changes() for version in change} - self._confirmed
            if not sides:
                self._engine.observer.activity("bisect", None)
                return
            self._engine.observer.activity("bisect", "confirming both sides of each boundary")
            self._confirm(sorted(sides))

    def _submit(self, version: str) -> Future[Result]:
        return self._engine.submit(replace(self._cell_at(version), repeat=self._rate.per_probe))

    def _show(self, left: int) -> None:
        self._engine.observer.activity("bisect", f"{len(self.results)} probed, about {left} left")

    def _collect(self, pending: dict[str, Future[Result]], timeout: float | None) -> bool:
        done = wait(pending.values(), timeout, FIRST_COMPLETED).done
        for version in [version for version, future in pending.items() if future in done]:
            self.results[version] = pending.pop(version).result()
        return bool(done)

    def _narrow(self) -> None:
        pending: dict[str, Future[Result]] = {}
        while wanted := [self._versions[index] for index in self._row.wanted(self._known)]:
            pending |= {version: self._submit(version) for version in wanted if version not in pending}
            self._path = list(dict.fromkeys([*self._path, *wanted]))
            self._engine.builder.cache.remember(_NOTES, self._key, {"probed": self._path})
            self._show(self._row.remaining(self._known))
            while not self._collect(pending, _IDLE):
                self._build_ahead(self._known, self._engine.jobs - len(pending))

    def _build_ahead(self, known: Mapping[int, Label], spare: int) -> None:
        for index in self._row.likely(known) if self._guesses else ():
            self._ahead = [future for future in self._ahead if not future.done()]
            if len(self._ahead) < spare:
                self._ahead.append(self._engine.environment(self._cell_at(self._versions[index])))

    def _confirm(self, versions: list[str]) -> None:
        # A hit is its own proof of a flaky bug. A steady one has to hit again.
        again = [v for v in versions if not (self._rate.flaky and self.results[v].verdict is Verdict.REPRODUCED)]
        cells = [replace(self._cell_at(v), repeat=self._rate.to_confirm, run_all=not self._rate.flaky) for v in again]
        for version, second in zip(again, self._engine.run(cells), strict=True):
            first = self.results[version]
            if second.verdict is not first.verdict:
                self.notes.append(
                    f"{self.axis.name} {version} was {first.verdict}, and then {second.verdict} when run again."
                )
            self.results[version] = max(second, first, key=lambda result: _STRENGTH.index(result.verdict))
        self._confirmed.update(versions)
