"""The smallest reproducer so far. Only a candidate that the judge accepts replaces it.

The search goes on from a cut that has passed only a warm screen. Such cuts are confirmed together,
by judging the last of them in new processes, and none is saved or reported until then.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from orchestrator.algorithms.shrink import Cuts, Reducer
from orchestrator.features.reduce.inlining.inliner import TRACE_FILE, Inliner
from orchestrator.features.reduce.judge import CandidateJudge
from orchestrator.features.reduce.packages import LanguagePin
from orchestrator.features.reduce.passes.trace_guided import ExecutionTrace
from orchestrator.features.reduce.references import words_in
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.features.reduce.runner import Runner
from orchestrator.features.reduce.warm import WarmScreen, is_broken
from orchestrator.store.result import Result
from orchestrator.support.files import digest
from orchestrator.syntax.program import ProgramFiles

Part = TypeVar("Part", bound=Hashable)

_FIRST_PATIENCE, _MOST_PATIENCE = 2, 12
"""Cuts wait for their confirmation this many times as long as it takes. Each success raises it."""
_FEW_LINES = 30


class StartOver(Exception):
    """New processes have overruled the warm screen, so the best is not what a pass took it for."""


class BestSoFar:
    def __init__(
        self,
        original: Reproducer,
        judge: CandidateJudge,
        runner: Runner,
        warm: WarmScreen,
        on_better: Callable[[], None],
    ) -> None:
        self.confirmed = original
        self.failed: set[str] = set()
        """Digests of the candidates that the judge rejected."""
        self._judge = judge
        self._runner = runner
        self._on_better = on_better
        self._passed: dict[ProgramFiles, Reproducer] = {}
        self._warm = warm
        self._unconfirmed: list[Reproducer] = []
        self._patience = _FIRST_PATIENCE
        self._confirm_at = 0.0
        self._screened_out: dict[str, Result] = {}
        """The warm run that rejected a candidate, by the candidate's digest."""
        self._rejected_cuts: dict[Reproducer, Result] = {}
        """Those of them that were met as cuts of the present best."""

    @property
    def reproducer(self) -> Reproducer:
        """The one that the search goes on from."""
        return self._unconfirmed[-1] if self._unconfirmed else self.confirmed

    @property
    def program(self) -> ProgramFiles:
        return self.reproducer.program

    @property
    def outside_names(self) -> frozenset[str]:
        """The names that only the workaround's script uses."""
        return frozenset(words_in(self.reproducer.working.source) - words_in(self.program.source))

    def take(self, reproducer: Reproducer) -> None:
        """Keep one that the judge has accepted."""
        if reproducer != self.reproducer:
            self._rejected_cuts.clear()
        self.confirmed = reproducer
        self._unconfirmed.clear()
        self._on_better()

    def _advance(self, reproducer: Reproducer) -> None:
        if reproducer in self._judge.shown or self._judge.standard.screen:  # it was judged
            self.take(reproducer)
            return
        if not self._unconfirmed:
            self._confirm_at = time.monotonic() + self._patience * self._warm.cold_seconds
        self._unconfirmed.append(reproducer)
        self._rejected_cuts.clear()

    def confirm(self) -> None:
        """Judge the screened cuts. If one fails, keep those before it and raise StartOver."""
        cuts = self._unconfirmed.copy()
        if not cuts:
            return
        start = time.monotonic()
        if all(self._hold(cuts[-1:])):
            self._warm.cold_seconds = time.monotonic() - start
            self._patience = min(2 * self._patience + 1, _MOST_PATIENCE)
            self.take(cuts[-1])
            return
        self._patience //= 4
        self._unconfirmed.clear()
        self._rejected_cuts.clear()
        good, bad = -1, len(cuts) - 1
        while bad - good > 1:
            middle = (good + bad) // 2
            if all(self._hold([cuts[middle]])):
                good = middle
                self.take(cuts[middle])
            else:
                bad = middle
        raise StartOver

    def check_rejections(self) -> None:
        """Raise StartOver if the warm screen turns out to have rejected a good cut of the best."""
        if not self._rejected_cuts:
            return
        doubtful = self._warm.doubtful(self._rejected_cuts)
        good = next((each for each in doubtful if all(self._hold([each]))), None)
        if good is None and self._warm.still_agrees_on(self.reproducer):
            return
        self._warm.give_up("it has lost the bug where a new process has not")
        self._screened_out.clear()
        self._rejected_cuts.clear()
        if good:
            self.take(good)
        raise StartOver

    def _confirm_if_due(self, ahead: float = 0) -> None:
        """`ahead` is the seconds that the next step will take."""
        if time.monotonic() >= self._confirm_at or self._warm.seconds_left <= ahead:
            self.confirm()

    def _try(self, candidates: Sequence[Reproducer]) -> Iterator[bool]:
        """Screen the candidates if that pays, and otherwise judge them."""
        if candidates and self._warm.is_ready_for(self.reproducer):
            self._confirm_if_due()
            return self._screen(candidates)
        if candidates:
            self.confirm()
        return self._hold(candidates)

    def _screen(self, candidates: Sequence[Reproducer]) -> Iterator[bool]:
        self._runner.engine.check()
        keys = {each: digest(each) for each in candidates}
        known = self.failed | self._screened_out.keys()
        objections = self._warm.objections([each for each in keys if keys[each] not in known])
        for candidate, key in keys.items():
            objection = self._screened_out.get(key) if key in known else next(objections)
            if key in self.failed:
                yield False
            elif objection is None:
                self._passed[candidate.program] = candidate
                yield True
            elif is_broken(objection):
                yield from self._hold([candidate])
            else:
                self._screened_out[key] = self._rejected_cuts[candidate] = objection
                yield False

    def _hold(self, candidates: Sequence[Reproducer]) -> Iterator[bool]:
        self._runner.engine.check()
        keys = [digest(each) for each in candidates]
        fresh = [key not in self.failed for key in keys]
        answers = self._judge.holds(
            [each for each, new in zip(candidates, fresh, strict=True) if new]
        )
        for candidate, key, is_fresh in zip(candidates, keys, fresh, strict=True):
            holds = is_fresh and next(answers)
            if holds:
                self._passed[candidate.program] = candidate
            else:
                self.failed.add(key)
            yield holds

    def _probe(self, programs: Sequence[ProgramFiles]) -> Iterator[bool]:
        return self._try([self.reproducer.with_program(each) for each in programs])

    def cut(self, cuts: Cuts[Part, ProgramFiles]) -> Iterator[ProgramFiles]:
        """Try the cuts. Each smaller program that is accepted is kept and yielded."""
        self._passed.clear()

        def build(parts: frozenset[Part]) -> ProgramFiles | None:
            self._runner.engine.check()
            program = cuts.build(parts)
            return program if program and self._judge.is_worth_a_run(program) else None

        reducer = Reducer(self._probe, self._runner.engine.jobs)
        for program in reducer.cut(replace(cuts, build=build), self.program):
            self._advance(self._passed[program])
            yield program

    def rebuild(self, alternatives: Callable[[ProgramFiles], Iterator[ProgramFiles]]) -> bool:
        """Keep the first alternative that is accepted. The workaround gets the same change."""
        best = self.reproducer
        workarounds = alternatives(best.working)
        for program in alternatives(best.program):
            candidate = best.with_program(program)
            if best.workaround is not None:
                candidate = replace(candidate, workaround=next(workarounds, program).source)
            is_worth_a_run = program != best.program and self._judge.is_worth_a_run(program)
            if is_worth_a_run and all(self._try([candidate])):
                self._advance(candidate)
                return True
        return False

    def drop_packages(self, packages: Sequence[LanguagePin]) -> None:
        # One at a time: each candidate is a build, which takes every core by itself.
        reducer = Reducer(self._hold)
        for better in reducer.cut(Cuts([packages], self.reproducer.without), self.reproducer):
            self.take(better)

    def trace(self, inliner: Inliner) -> ExecutionTrace:
        """A witness may need code that the failing run never reaches, so each is traced too."""
        trace = ExecutionTrace()
        # Tracing lines makes slow imports several times slower, and a few lines are soon tried.
        is_short = not self.program.others and self.program.lines <= _FEW_LINES
        is_dear = is_short and inliner.traces_lines and self._warm.is_ready_for(self.reproducer)
        if is_dear or not self._judge.is_worth_tracing(self.program):
            return trace
        self._confirm_if_due(ahead=2 * self._warm.cold_seconds)
        runs = []
        for config in self._judge.standard.configs:
            program = config.program_of(self.reproducer)
            notes: list[str] = []
            once = replace(config, cell=replace(config.cell, repeat=1)).alone()
            collect = partial(_read_notes, notes)
            future = self._runner.start(once, self.reproducer, inliner.traced(program), collect)
            runs.append((program, notes, future))
        results = [self._runner.result(future) for *_, future in runs]
        for program, notes, _ in runs:
            trace.add(notes, program, self.program)
        trace.failed_alike = self._judge.ends_alike(results[0], self.reproducer)
        return trace


def _read_notes(notes: list[str], folder: Path) -> None:
    file = folder / TRACE_FILE
    if file.is_file() and not file.is_symlink():
        notes += file.read_text(encoding="utf-8", errors="replace").splitlines()
