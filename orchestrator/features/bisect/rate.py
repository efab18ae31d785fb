"""How often a bug hits, and how many runs it therefore takes to believe a version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.algorithms import repeats
from orchestrator.engine.engine import Engine
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Verdict

STEADY_RUNS = 3
"""A bug that hits in as many runs out of as many is taken for steady, until it wavers somewhere."""
_FLAKY_RUNS = 20
_STRENGTH = (Verdict.UNTESTED, Verdict.CORRECT, Verdict.DIFFERENT, Verdict.REPRODUCED)


@dataclass(frozen=True)
class Rate:
    """How often the bug hit, at a version that has it."""

    hits: int
    runs: int

    @property
    def flaky(self) -> bool:
        return self.hits < self.runs

    @property
    def per_probe(self) -> int:
        return repeats.repeats_for(self.hits, self.runs) if self.flaky else 1

    @property
    def to_confirm(self) -> int:
        """The runs without a hit that a side of a boundary needs. It is always more than a probe makes."""
        return (
            2 * self.per_probe if self.flaky else max(2, repeats.repeats_for(self.hits, self.runs))
        )

    def describe(self, where: str) -> str:
        sure = repeats.confidence(self.hits, self.runs, self.per_probe)
        return (
            f"The bug is flaky: {self.hits} of {self.runs} runs hit it at {where}. A probe makes up to "
            f"{self.per_probe} runs, for {sure:.0%} confidence in a 'correct' at that rate."
        )


def wavers(result: Result) -> bool:
    return 0 < result.hits < result.runs


def further_runs(cell: Cell, result: Result, total: int) -> list[Cell]:
    """What takes a cell's result to `total` runs. Each is a cell of its own, so that they share the cores."""
    return [replace(cell, repeat=1, trial=f"run {number}") for number in range(result.runs, total)]


def strongest(results: Sequence[Result]) -> Result:
    """A hit goes ahead of another failure, and that ahead of a pass. Of equals, the last."""
    return max(reversed(results), key=lambda result: _STRENGTH.index(result.verdict))


def pooled(results: Sequence[Result]) -> Result:
    """Separate runs of one cell, as one result."""
    runs, hits = sum(each.runs for each in results), sum(each.hits for each in results)
    return strongest(results).model_copy(
        update={"runs": runs, "hits": hits, "reused": all(r.reused for r in results)}
    )


def measure(engine: Engine, cell: Cell, seen: Result) -> Rate:
    """The rate of a bug that may be flaky, from fresh runs of a cell where it has been `seen` to hit."""
    (fresh,) = engine.run(
        [replace(cell, repeat=max(cell.repeat, _FLAKY_RUNS), run_all=True, trial="rate")]
    )
    # The earlier runs ended on a hit or a miss of note, so they count only if the fresh ones lack one.
    counted = fresh if wavers(fresh) else pooled([seen, fresh])
    return Rate(counted.hits, counted.runs)
