"""Work that a search starts before it needs it, while it waits for its probes."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import REUSE
from orchestrator.process import resources
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Result

_TICK = 0.05


class Lookahead:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._guesses: dict[Cell, tuple[Future[None], threading.Event]] = {}
        self._runs: dict[Cell, Future[Result]] = {}

    def wait(
        self, probes: Mapping[Cell, Future[Result]], certain: Sequence[Cell], likely: Sequence[Cell]
    ) -> None:
        """Until a probe ends, spare cores run the cells that are `certain` to be needed, and build
        `likely` ones.
        """
        self.abandon(keep=[*probes, *likely])
        meter = resources.IdleMeter()
        while not wait(probes.values(), _TICK, FIRST_COMPLETED).done:
            self._run(certain, self._engine.jobs - len(probes))
            self._build(likely, list(probes), round(meter.read()))

    def abandon(self, keep: Sequence[Cell] = ()) -> None:
        """Stop building the guesses that turned out wrong."""
        for cell in self._guesses.keys() - set(keep):
            self._guesses.pop(cell)[1].set()

    def _run(self, certain: Sequence[Cell], room: int) -> None:
        room -= sum(not future.done() for future in self._runs.values())
        for cell in [cell for cell in certain if cell not in self._runs][: max(room, 0)]:
            self._runs[cell] = self._engine.submit(cell, REUSE)

    def _build(self, likely: Sequence[Cell], needed: Sequence[Cell], idle: int) -> None:
        # A build that waits for the network leaves its core idle, and still has a place.
        busy = sum(not self._engine.environment(cell).done() for cell in needed)
        busy += sum(
            not future.done() for cell, (future, _) in self._guesses.items() if cell not in needed
        )
        # Julia's packages are built one environment at a time, so a wrong guess would hold up the
        # right one.
        new = [
            cell
            for cell in likely
            if cell not in self._guesses and not cell.request.compiles_packages
        ]
        for cell in new[: max(min(idle, self._engine.jobs - busy), 0)]:
            self._guesses[cell] = self._engine.build_ahead(cell)
