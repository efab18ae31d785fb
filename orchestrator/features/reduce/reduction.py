"""One reduction from start to end: confirm the original, cut its script, then drop its packages."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date

from orchestrator.algorithms.shrink import Cuts, Reducer
from orchestrator.engine.engine import Engine, check_locks
from orchestrator.features.reduce import packages
from orchestrator.features.reduce.judge import Judge, OutOfTime
from orchestrator.features.reduce.script import shrink
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.spec.values import parse_duration
from orchestrator.store.result import Record, Result
from orchestrator.support.errors import Interrupted, UsageError
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Outcome
from orchestrator.versions.pins import Pin


class Reduced(Record):
    """What `reduce --json` writes. The keys are public."""

    format: int = 1
    case: str
    variant: str
    outcome: Outcome | None
    signature: str | None
    runs: int
    """Those of the original included, and those of its controls not."""
    complete: bool
    """False if the time ran out, or the command was interrupted."""
    lines_before: int
    lines_after: int
    script: str
    packages: dict[str, str]
    dropped: tuple[str, ...]
    as_of: date | None


def reduce(
    engine: Engine,
    cell: Cell,
    *,
    correct_with: Mapping[str, str] | None = None,
    max_time: float | str | None = None,
    on_better: Callable[[str, int], None] = lambda *_: None,
) -> Reduced:
    """Cut a cell's script and packages while it fails alike. Ctrl-C raises Interrupted.

    Each cut must still be correct with the moves `correct_with`. `on_better` is given each better
    script, and the runs so far.
    """
    deadline = _deadline(max_time)
    witness = _witness(cell, correct_with)
    judge = Judge(engine, cell, witness, deadline)
    reduction = _Reduction(engine, cell, judge, lambda source: on_better(source, judge.runs))
    try:
        reduction.run()
    except KeyboardInterrupt:
        if judge.original is None:
            raise
        raise Interrupted(reduction.summary()) from None
    return reduction.summary()


def _deadline(max_time: float | str | None) -> float | None:
    if max_time is None:
        return None
    try:
        return time.monotonic() + parse_duration(max_time)
    except ValueError as error:
        raise UsageError(f"--max-time: {error}") from None


def _witness(cell: Cell, correct_with: Mapping[str, str] | None) -> Cell | None:
    if not correct_with:
        return None
    moves = {**dict(cell.moves), **correct_with}
    return make_cell(cell.case, cell.variant, moves, cell.deps)


def _version_in(result: Result, pin: Pin) -> str:
    if commit := result.commits.get(pin.name):
        return commit
    return result.versions.get(pin.name, pin.version)


class _Reduction:
    """Once the original has been seen to fail, `summary` has the best so far."""

    def __init__(
        self, engine: Engine, cell: Cell, judge: Judge, save: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._cell = cell
        self._judge = judge
        self._save = save
        self._best = cell
        self._complete = False

    def run(self) -> None:
        check_locks([self._cell])
        self._judge.confirm()
        self._save(self._cell.source)
        try:
            reducer = Reducer(self._judge.scripts, self._engine.jobs)
            for source in shrink(self._cell.source, self._cell.language, reducer):
                self._best = replace(self._best, source=source)
                self._save(source)
            self._drop_packages()
        except OutOfTime:
            return
        self._complete = True

    def _drop_packages(self) -> None:
        cell = self._best
        environment = self._engine.environment(self._cell).result()

        def build(dropped: frozenset[packages.Named]) -> Cell:
            return replace(cell, request=packages.without(cell.request, environment, dropped))

        # One at a time: each candidate is a build, which takes every core by itself.
        reducer = Reducer[Cell](lambda cells: map(self._judge.in_another, cells))
        unimported = packages.unimported(cell, environment, self._engine.installer)
        for best in reducer.cut(Cuts([unimported], build), cell):
            self._best = best

    def summary(self) -> Reduced:
        original = self._judge.original
        assert original is not None
        kept = [pin for _, pin in packages.named(self._best.request)]
        versions = {pin.name: redact(_version_in(original, pin)) for pin in kept}
        asked_for = [pin.name for _, pin in packages.named(self._cell.request)]
        dropped = tuple(name for name in asked_for if name not in versions)
        return Reduced(
            case=original.case,
            variant=original.variant,
            outcome=original.outcome,
            signature=original.signature,
            runs=self._judge.runs,
            complete=self._complete,
            lines_before=len(self._cell.source.splitlines()),
            lines_after=len(self._best.source.splitlines()),
            script=self._best.source.encode(errors="replace").decode(),
            packages=versions,
            dropped=dropped,
            as_of=original.as_of,
        )
