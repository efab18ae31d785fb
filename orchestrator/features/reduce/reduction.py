"""One reduction from start to end: confirm the original, cut it, then drop its packages."""

import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from orchestrator.engine.engine import Engine, check_locks
from orchestrator.features.reduce import packages
from orchestrator.features.reduce.best import BestSoFar, StartOver
from orchestrator.features.reduce.checkpoint import SavedState
from orchestrator.features.reduce.goal import Goal
from orchestrator.features.reduce.inlining.inliner import inliner_of
from orchestrator.features.reduce.inlining.stage import Inlining
from orchestrator.features.reduce.judge import CandidateJudge
from orchestrator.features.reduce.pass_manager import PassManager
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.features.reduce.runner import Runner
from orchestrator.features.reduce.warm import WarmScreen
from orchestrator.spec.cells import Cell
from orchestrator.store.reduction import Reduced
from orchestrator.store.result import Result
from orchestrator.support.errors import Interrupted, TimeIsUp
from orchestrator.support.text import redact
from orchestrator.syntax.program import ProgramFiles
from orchestrator.versions.pins import Pin

_OF_THE_BEST = {"got", "want", "ratio", "ratio_interval", "costs"}


def reduce(
    engine: Engine,
    cell: Cell,
    *,
    correct_with: Mapping[str, str] | None = None,
    correct_as: str | None = None,
    inline: Sequence[str] = (),
    warm: bool = True,
    on_program: Callable[[ProgramFiles, int], None] = lambda *_: None,
) -> Reduced:
    """Cut a cell's program and packages while it fails alike. Ctrl-C raises Interrupted.

    Each cut must still be correct under the cell's references, with the moves `correct_with`, and
    in the variant `correct_as`. The packages `inline` become part of the program. `on_program` is
    given each better program and the runs so far. At the engine's deadline, the best so far is
    returned. A reduction that was stopped goes on where it was. Without `warm`, every run is in a
    new process.
    """
    cell.require_a_script("reduce")
    goal = Goal.of(cell, correct_with, correct_as, inline)
    with tempfile.TemporaryDirectory(prefix="repro-", ignore_cleanup_errors=True) as scratch:
        runner = Runner(engine, cell, goal.original, goal.references, Path(scratch))
        reduction = _Reduction(goal, runner, on_program, warm=warm)
        try:
            reduction.run()
        except TimeIsUp:
            if not reduction.has_begun:
                problem = "--max-time ran out before the original had been confirmed"
                raise TimeIsUp(f"{problem}; nothing was written") from None
            reduction.save()
        except KeyboardInterrupt:
            if not reduction.has_begun:
                raise
            reduction.save()
            raise Interrupted(reduction.summary()) from None
    return reduction.summary()


def _version_in(result: Result, pin: Pin) -> str:
    if commit := result.commits.get(pin.name):
        return commit
    return result.versions.get(pin.name, pin.version)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


class _Reduction:
    """One reduction's state. `summary` works once the original has been seen to fail."""

    def __init__(
        self, goal: Goal, runner: Runner, report: Callable[[ProgramFiles, int], None], *, warm: bool
    ) -> None:
        self._goal = goal
        self._runner = runner
        self._report = report
        self._engine = runner.engine
        self._checkpoint = goal.checkpoint(self._engine.installer.cache)
        self._inliner = inliner_of(goal.cell.language)
        self._judge = CandidateJudge(runner, goal, self._inliner)
        self._warm = WarmScreen(runner, self._judge, is_allowed=warm)
        self._best = BestSoFar(goal.original, self._judge, runner, self._warm, self.save)
        self._inlining = Inlining(goal, self._best, self._judge, runner)
        self._reported: ProgramFiles | None = None
        self._screened: list[Reproducer] = []
        """Each best so far that was taken without a full comparison of its cost."""
        self._complete = False
        self.has_begun = False

    def save(self) -> None:
        best = self._best.confirmed
        if not self._judge.is_confirmed(best) and best not in self._screened:
            self._screened.append(best)
        self._checkpoint.save(SavedState(best, frozenset(self._best.failed)))
        program = best.credited(best.program)
        if program != self._reported:
            self._report(program, self._runner.runs)
            self._reported = program

    def run(self) -> None:
        check_locks([self._goal.cell])
        order = self._inlining.plan()
        original = self._judge.confirm()
        self._begin(self._checkpoint.load())
        self._judge.find_loop(self._best.reproducer)
        try:
            self._cut(order, original)
        except TimeIsUp:
            self._confirm_cost()  # the judge stops early, to leave time for this
            raise
        if not self._confirm_cost():
            self._cut(order, original)
        self._checkpoint.save(None)
        self._complete = True

    def _confirm_cost(self) -> bool:
        """Compare the best's cost in full. If that fails, go back to a program that passes."""
        first = self._best.reproducer
        while not self._judge.confirm_cost(self._best.reproducer):
            del self._screened[len(self._screened) // 2 :]
            self._best.take(self._screened[-1] if self._screened else self._goal.original)
        return self._best.reproducer == first

    def _begin(self, saved: SavedState | None) -> None:
        """Resume from the saved state, if any. It is run again, as the machine may have changed."""
        if saved and saved.best != self._goal.original:
            # It is taken before it is checked, so that a stop now does not save the original.
            self._best.confirmed = saved.best
            self.has_begun = True
            self._best.failed.update(saved.failed)
            self.save()
            if objection := self._judge.objection(saved.best):
                self._engine.observer.note(f"starting anew: the earlier result fails; {objection}")
                self._best.confirmed = self._goal.original
                self._best.failed.clear()
            else:
                self._engine.observer.note("resuming the reduction that was stopped")
        self.has_begun = True
        self.save()

    def _cut(self, order: Sequence[str], original: Result) -> None:
        with self._engine.task(self._goal.cell.label) as task, contextlib.closing(self._warm):
            signature = original.signature or ""
            standard = self._judge.standard
            search = PassManager(
                self._best,
                self._inliner,
                signature,
                task,
                has_witness=standard.has_witness,
                keeps_values=standard.keeps_values,
                checks=standard.checks,
            )
            for key in order:
                # A package can leave the environment only after all that need it have.
                for effort in (search.run_coarse, search.run_all):
                    if self._inlining.users_of(key):
                        self._until_confirmed(effort)
                        self._drop_packages()
                if self._inlining.inline(key, order, task):
                    search.keeps_values = standard.keeps_values
                    self._until_confirmed(search.run_coarse)
            self._until_confirmed(search.run_all)
        self._drop_packages()

    def _until_confirmed(self, effort: Callable[[], None]) -> None:
        while True:
            with contextlib.suppress(StartOver):
                effort()
                self._best.confirm()
                return

    def _drop_packages(self) -> None:
        self._best.drop_packages(self._inlining.unimported())

    def summary(self) -> Reduced:
        original = self._judge.standard.original
        assert original is not None
        best = self._best.confirmed
        program = best.credited(best.program)
        versions = {pin.name: redact(_version_in(original, pin)) for _, pin in best.packages}
        asked_for = [pin.name for _, pin in packages.named(self._goal.cell.request)]
        workaround = best.credited(best.working).source
        shown = self._judge.shown.get(best)
        measured = shown.model_dump(include=_OF_THE_BEST) if shown else {}
        return Reduced(
            case=original.case,
            variant=original.variant,
            outcome=original.outcome,
            signature=original.signature,
            runs=self._runner.runs,
            warm_runs=self._warm.runs,
            complete=self._complete,
            lines_before=self._goal.original.program.lines + best.lines_taken,
            lines_after=program.lines,
            script=_printable(program.source),
            packages=versions,
            dropped=tuple(name for name in asked_for if name not in versions),
            as_of=original.as_of,
            inlined=best.inlined,
            not_inlined=self._inlining.refused,
            licences={credit.name: credit.licence for credit in best.credits},
            sources={path: _printable(text) for path, text in program.others.items()},
            workaround=None if best.workaround is None else _printable(workaround),
            reference_scripts={name: _printable(text) for name, text in best.twins},
            not_held=self._judge.not_held(best),
            **measured,
        )
