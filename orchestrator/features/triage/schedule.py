"""When each stage after `reproduce` runs, and how much of the time it may take.

The stages that search versions follow each other. Those that work on the script run beside each
other, and beside the first two if the case has its reference already. Otherwise they wait for the
bisect, which may give it one. For a cost, all take turns, since a measurement needs the cores.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from orchestrator.engine.deadline import in_a_thread
from orchestrator.engine.engine import Engine
from orchestrator.features.triage.answer import Answer
from orchestrator.features.triage.stages import STAGES, StageInput, build_ahead
from orchestrator.spec.cells import Cell
from orchestrator.store.bisection import Change
from orchestrator.store.result import Result
from orchestrator.store.triage import Stage
from orchestrator.support.errors import Cancelled, ReproError, TimeIsUp
from orchestrator.support.vocabulary import Cause

GRACE = 3
"""Seconds past its deadline in which a stage may still put together what it has found."""
_OF_VERSIONS = (Stage.LATEST, Stage.BISECT)


def share(deadline: float, parts: int) -> float:
    """The deadline for work that may take one part of the time that is left."""
    now = time.monotonic()
    return now + (deadline - now) / parts


@dataclass(frozen=True)
class Schedule:
    engine: Engine
    answer: Answer
    deadline: float
    until: Stage
    subject: str | None
    """The package that the report is about, if there was a report."""
    repo: str | None
    builds: Mapping[str, str]

    @property
    def _wanted(self) -> list[Stage]:
        return list(Stage)[1 : list(Stage).index(self.until) + 1]

    def build_ahead(self, cell: Cell, hit: Result) -> None:
        """Start on the stages' first environments, while the case's own runs take one core."""
        if self._wanted and self.engine.jobs > 1 and not cell.request.compiles_packages:
            so_far = self.answer.so_far.model_copy(update={"result": hit})
            given = StageInput(self.engine, cell, so_far, self.subject, builds=self.builds)
            in_a_thread(partial(build_ahead, given, self._wanted))  # the stage reports any error

    def run(self, cell: Cell, with_a_reference: Callable[[Engine], Cell | None]) -> None:
        """`with_a_reference` is called after the bisect, and may write the case anew."""
        wanted = [each for each in self._wanted if each in _OF_VERSIONS or not cell.suite]
        in_turn = [each for each in wanted if each in _OF_VERSIONS or cell.cost_symptom]
        aside = wanted[len(in_turn) :]
        early, late = (aside, []) if cell.references else ([], aside)

        def run_in_turn(stage: Stage, engine: Engine) -> None:
            nonlocal cell
            self._run(stage, cell, engine)
            if stage is Stage.BISECT and (checked := with_a_reference(engine)):
                cell = checked
                self._judge_again(engine, cell)

        with self._side_by_side(early, cell):
            for stage in in_turn:
                parts = 1 if stage is in_turn[-1] and not late else 2
                self._turn(self.engine, stage, parts, partial(run_in_turn, stage))
        with self._side_by_side(late, cell):
            pass

    def run_if_the_reference_broke(self, without_it: Callable[[Engine], Cell | None]) -> None:
        """After `run`, since its stages read the case, which `without_it` may write anew."""

        def run(engine: Engine) -> None:
            if cell := without_it(engine):
                for stage in (each for each in self._wanted if each in _OF_VERSIONS):
                    self._run(stage, cell, engine)

        latest = self.answer.so_far.latest
        if latest and latest.cause is Cause.REFERENCE_FAILED:
            self._turn(self.engine, Stage.LATEST, 1, run)

    def _judge_again(self, engine: Engine, cell: Cell) -> None:
        bisects = self.answer.so_far.bisect or ()
        self._run(Stage.LATEST, cell, engine)
        if any(each.kind is Change.FIXED for answer in bisects for each in answer.boundaries):
            self._run(Stage.BISECT, cell, engine)

    def _run(self, stage: Stage, cell: Cell, engine: Engine) -> None:
        given = StageInput(engine, cell, self.answer.so_far, self.subject, self.repo, self.builds)
        self.answer.add(**STAGES[stage](given))

    def _turn(
        self, engine: Engine, stage: Stage, parts: int, work: Callable[[Engine], None]
    ) -> None:
        """A stage that fails leaves a note, and the others go on."""
        engine.observer.note(f"stage: {stage}")
        scope = engine.scope(share(self.deadline, parts), grace=GRACE)
        with self._noting_a_failure(stage), scope as within:
            work(within)
            if not within.seconds_left:
                self.answer.add(out_of_time=True)
        self.answer.announce()

    @contextmanager
    def _noting_a_failure(self, stage: Stage) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except ReproError as error:
            has_part = stage is Stage.BISECT and self.answer.so_far.bisect
            ending = "was cut short" if has_part else "gave no answer"
            self.answer.note(f"The stage {stage} {ending}: {error}")
            if isinstance(error, TimeIsUp):
                self.answer.add(out_of_time=True)

    @contextmanager
    def _side_by_side(self, stages: Sequence[Stage], cell: Cell) -> Iterator[None]:
        """Run some stages beside the block, and wait for them at its end."""

        def run(stage: Stage) -> None:
            self._turn(aside, stage, 1, partial(self._run, stage, cell))

        running: dict[Stage, Future[None]] = {}
        try:
            with self.engine.scope() as aside:
                running |= {stage: in_a_thread(partial(run, stage)) for stage in stages}
                yield
                left = self.deadline + GRACE - time.monotonic()
                wait(running.values(), min(left, threading.TIMEOUT_MAX))
                for stage, future in running.items():
                    with self._noting_a_failure(stage):
                        if not future.done():
                            raise TimeIsUp
                        future.result()
        finally:
            wait(running.values(), GRACE)  # they have been told to stop
