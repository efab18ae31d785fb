"""The interestingness test: whether a candidate still shows the original's failure."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.features.reduce.cost import CostScreen
from orchestrator.features.reduce.difference import Departure
from orchestrator.features.reduce.failure import places
from orchestrator.features.reduce.goal import Goal
from orchestrator.features.reduce.hang import Loop, Loops
from orchestrator.features.reduce.inlining.inliner import Inliner
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.features.reduce.runner import RunConfig, Runner
from orchestrator.features.reduce.standard import Standard, described
from orchestrator.store.reduction import NotHeld
from orchestrator.store.result import Result
from orchestrator.support.errors import TimeIsUp
from orchestrator.support.vocabulary import Outcome, Verdict
from orchestrator.syntax.program import ProgramFiles

_SAMPLES = 3
"""Backtraces to take of a hang. One may miss a generator's loop while its caller is running."""


def _failure(result: Result) -> object:
    return result.verdict, result.symptom, result.outcome


def is_right(witness: RunConfig, result: Result) -> bool:
    if witness.prints is not None:
        return (result.outcome, result.got) == (Outcome.PASS, witness.prints)
    return result.verdict is Verdict.CORRECT


@dataclass
class _Run:
    candidate: Reproducer
    future: Future[Result]


class CandidateJudge:
    def __init__(self, runner: Runner, goal: Goal, inliner: Inliner | None) -> None:
        self._runner, self._goal, self._inliner = runner, goal, inliner
        self.standard = Standard(runner, goal)
        self._loop: Loop | None = None
        self._trusts_screen = True
        self.shown: dict[Reproducer, Result] = {}
        """The result of each candidate that has passed every check."""

    def confirm(self) -> Result:
        original = self.shown[self._goal.original] = self.standard.confirm()
        return original

    def not_held(self, best: Reproducer) -> tuple[NotHeld, ...]:
        return (*self.standard.gaps, *([] if self.is_confirmed(best) else [NotHeld.COST]))

    @property
    def _hangs(self) -> bool:
        original = self.standard.original
        return original is not None and original.outcome is Outcome.TIMEOUT

    def objection(self, candidate: Reproducer) -> str | None:
        """Why a candidate is rejected, or None. It may be much slower than the last.

        So it gets the case's whole timeout, and if it is accepted the time limits are set from it.
        """
        if not self._fits(candidate.program):
            return "the `replace` of its reference no longer fits"
        configs, results = (self.standard.subject, *self.standard.witnesses), []
        for config in configs:
            result = self._runner.result(self.start(replace(config, timeout=None), candidate))
            if config is self.standard.subject and not self._is_same(result, candidate):
                return f"it is then {described(result)}"
            if config is not self.standard.subject and not is_right(config, result):
                return f"{result.label} is then {described(result)}"
            results.append(result)
        if not self._is_in_place(results[0]):
            if not candidate.inlined:
                return "it then fails in another place"
            self.standard.place = None  # those frames have become the program's own
        for config, result in zip(configs, results, strict=True):
            config.limit_time(result, inlined=bool(candidate.inlined))
        self.standard.check_references(candidate.program)  # it may have an inlined package's code
        self.shown[candidate] = results[0]
        return None

    def is_confirmed(self, candidate: Reproducer) -> bool:
        """False for one whose cost has only been screened."""
        return self.standard.screen is None or candidate in self.shown

    def confirm_cost(self, candidate: Reproducer) -> bool:
        """Compare a screened candidate in full. Once one has failed that, all must pass it."""
        objection = None if self.is_confirmed(candidate) else self.objection(candidate)
        if objection:
            self._runner.engine.observer.note(f"a cut is undone: in a full comparison, {objection}")
            self._trusts_screen = False
        return objection is None

    def find_loop(self, best: Reproducer) -> None:
        """Find the program's own loop that hangs, if any. Later candidates must hang there too."""
        self._loop = None
        if self._hangs and any(self._loops(best)):
            samples = (self._stack(self._run(best)) for _ in range(_SAMPLES))
            self._loop = next((loops[0] for loops in samples if loops), None)

    def holds(self, candidates: Sequence[Reproducer]) -> Iterator[bool]:
        if screen := self.standard.screen:
            for each in candidates:  # one at a time, or they would slow each other down
                is_costly = self._is_costly(each, screen)
                yield is_costly and (self._trusts_screen or self.objection(each) is None)
            return
        for run in [self._run(each) for each in candidates]:
            holds = self._fails_alike(run) and self._is_correct(run.candidate)
            if holds := holds and self._repeats_itself(run):
                self.shown[run.candidate] = run.future.result()
            yield holds

    def _fits(self, program: ProgramFiles) -> bool:
        return all(reference.fits(program.source) for reference in self._goal.references)

    def is_worth_a_run(self, program: ProgramFiles) -> bool:
        """False if it has lost the hanging loop, a `replace`'s text, or what inlining added."""
        if not self._fits(program) or (self._inliner and not self._inliner.is_intact(program)):
            return False
        return self._loop is None or self._loop in Loops(program, whole=not self.standard.witnesses)

    def is_worth_tracing(self, program: ProgramFiles) -> bool:
        """A costly script is slower still when traced, and one file has little dead code."""
        return self.standard.screen is None or bool(program.others)

    def start(
        self,
        config: RunConfig,
        candidate: Reproducer,
        collect: Callable[[Path], None] | None = None,
    ) -> Future[Result]:
        program = candidate.credited(config.program_of(candidate))
        return self._runner.start(config, candidate, program, collect)

    def _run(self, candidate: Reproducer) -> _Run:
        # A new function makes a new policy, so the engine runs the same candidate again.
        collect = (lambda _: None) if self._hangs else None
        return _Run(candidate, self.start(self.standard.subject, candidate, collect))

    def _is_costly(self, candidate: Reproducer, screen: CostScreen) -> bool:
        if self._runner.engine.seconds_left < screen.seconds_to_confirm and self._trusts_screen:
            raise TimeIsUp("the time that is left is needed to confirm the cuts")
        own, start = None, time.monotonic()
        for config in self.standard.configs:
            program = screen.timed(config.program_of(candidate))
            future = self._runner.start(config.alone(), candidate, program)
            cost = screen.cost_of(self._runner.result(future))
            if cost is None:
                return False
            if not (screen.is_alike(cost) if own is None else screen.is_alike(own, cost)):
                return False
            own = cost if own is None else own
        screen.note_round(time.monotonic() - start)
        return True

    def ends_alike(self, result: Result, candidate: Reproducer) -> bool:
        """Whether a run that was compared with no reference ended as the original did."""
        assert self.standard.original
        if self.standard.compared:
            return result.exit_code == self.standard.original.exit_code
        return self._is_same(result, candidate)

    def is_alike(self, result: Result, candidate: Reproducer) -> bool:
        return self._is_same(result, candidate) and self._is_in_place(result)

    def _is_same(self, result: Result, candidate: Reproducer) -> bool:
        original = self.standard.original
        assert original is not None
        if _failure(result) != _failure(original) or not self._has_same_values(result, original):
            return False
        if self._inliner and result.signature and original.signature:
            return self._inliner.same_signature(
                result.signature, original.signature, candidate.inlined
            )
        return result.signature == original.signature

    def _has_same_values(self, result: Result, original: Result) -> bool:
        if self.standard.screen:
            return result.costs is not None and self.standard.screen.confirms(result.costs)
        if self.standard.keeps_values or not self.standard.compared:
            *_, latest = self.shown.values()  # cuts may have changed them before an inlining
            is_same = result.got == latest.got if self.standard.is_steady else bool(result.got)
            return is_same and result.want == latest.want
        now, before = (Departure.of(each, self.standard.tolerance) for each in (result, original))
        return now.is_like(before, self.standard.tolerance, is_steady=self.standard.is_steady)

    def _is_in_place(self, result: Result) -> bool:
        return self.standard.place is None or self._hangs or self.standard.place in places(result)

    def _repeats_itself(self, run: _Run) -> bool:
        """A new wrong value must come again. Memory that a cut left unset would not give it."""
        got = run.future.result().got
        if not self.standard.is_steady or any(got == each.got for each in self.shown.values()):
            return True
        again = replace(
            self.standard.subject, cell=replace(self.standard.subject.cell, trial="again")
        )
        return self._runner.result(self.start(again, run.candidate)).got == got

    def _loops(self, candidate: Reproducer) -> Loops:
        """A witness shows that a loop can still end, so its body may then be cut."""
        return Loops(candidate.credited(candidate.program), whole=not self.standard.witnesses)

    def _stack(self, run: _Run) -> list[Loop] | None:
        """The loops that a run is stuck in, or None if it does not fail as the original did."""
        result = self._runner.result(run.future)
        if not self.is_alike(result, run.candidate):
            return None
        return self._loops(run.candidate).on_the_stack(result) if self._hangs else []

    def _fails_alike(self, run: _Run) -> bool:
        loops = self._stack(run)
        if self._loop is None:
            return loops is not None
        for _ in range(_SAMPLES - 1):
            if loops == []:
                loops = self._stack(self._run(run.candidate))
        return loops is not None and self._loop in loops

    def _is_correct(self, candidate: Reproducer) -> bool:
        return all(
            is_right(witness, self._runner.result(self.start(witness, candidate)))
            for witness in self.standard.witnesses
        )
