"""One reduction from start to end: confirm the original, cut its script, then drop its packages."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

from orchestrator.algorithms.shrink import Cuts, Reducer
from orchestrator.engine.engine import Engine, check_locks
from orchestrator.features.reduce import packages
from orchestrator.features.reduce.judge import Judge, OutOfTime
from orchestrator.features.reduce.script import shrink
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Record
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Outcome


class Summary(Record):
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


class Reduction:
    """Whenever it is stopped, `summary` has the best so far. `save` is given each better script."""

    def __init__(
        self, engine: Engine, cell: Cell, judge: Judge, save: Callable[[str], None]
    ) -> None:
        self._engine, self._cell, self._judge, self._save = engine, cell, judge, save
        self._best, self._complete = cell, False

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
        cell, environment = self._best, self._engine.environment(self._cell).result()

        def build(dropped: frozenset[packages.Named]) -> Cell:
            return replace(cell, request=packages.without(cell.request, environment, dropped))

        # One at a time: each candidate is a build, which takes every core by itself.
        reducer = Reducer[Cell](lambda cells: map(self._judge.in_another, cells))
        for best in reducer.cut(Cuts([packages.unimported(cell, environment)], build), cell):
            self._best = best

    def summary(self) -> Summary | None:
        """None until the original has been seen to fail."""
        if (original := self._judge.original) is None:
            return None
        kept = [pin for _, pin in packages.named(self._best.request)]
        names = {pin.name for pin in kept}
        return Summary(
            case=original.case,
            variant=original.variant,
            outcome=original.outcome,
            signature=original.signature,
            runs=self._judge.runs,
            complete=self._complete,
            lines_before=len(self._cell.source.splitlines()),
            lines_after=len(self._best.source.splitlines()),
            script=self._best.source.encode(errors="replace").decode(),
            packages={
                pin.name: redact(
                    original.commits.get(pin.name) or original.versions.get(pin.name, pin.version)
                )
                for pin in kept
            },
            dropped=tuple(
                pin.name for _, pin in packages.named(self._cell.request) if pin.name not in names
            ),
            as_of=original.as_of,
        )
