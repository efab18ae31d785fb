"""Screening candidates in warm processes. Nothing that is seen here is kept without a new one."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace

from orchestrator.features.reduce.judge import CandidateJudge, is_right
from orchestrator.features.reduce.packages import LanguagePin
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.features.reduce.runner import Runner
from orchestrator.languages.fork_server import fork_server_of
from orchestrator.process.warm.launcher import WarmLauncher
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Cause, Outcome

_LEAST_CPU_SECONDS = 1.5
"""A cheaper script has too little start-up to save."""
_MOST_SHARE = 0.75
"""Of a new process's time. A warm run that takes more does not pay for the confirmations."""
_WARM_UP_RUNS = 8
"""Warming up is not worth it with less time left than this many new processes take."""
_CONFIRMING_RUNS = 2
"""The time of this many new processes is kept back from the deadline, to confirm the last cuts."""
_BREAKS = 3
_SAMPLE = 2
_MEMORY_FAULTS = (Outcome.SEGFAULT, Outcome.GC_SEGFAULT, Outcome.ABORT)


class WarmScreen:
    """Has warm processes for one set of packages at a time."""

    def __init__(self, runner: Runner, judge: CandidateJudge, *, is_allowed: bool) -> None:
        self._runner, self._judge, self._standard = runner, judge, judge.standard
        self._is_allowed = is_allowed
        self._packages: tuple[LanguagePin, ...] | None = None
        self._launchers: list[WarmLauncher] = []
        """The subject's, and then each witness's."""
        self._breaks = self._trials = 0
        self.runs = 0
        self.cold_seconds = 0.0
        """What it last took to judge a good candidate in new processes."""

    @property
    def seconds_left(self) -> float:
        """Until the last cuts have to be confirmed."""
        return self._runner.engine.seconds_left - _CONFIRMING_RUNS * self.cold_seconds

    def is_ready_for(self, best: Reproducer) -> bool:
        """Whether to screen the cuts of this reproducer. New packages need new processes."""
        if best.packages != self._packages:
            self.close()
            self._packages = best.packages
            own = self._standard.subject.seconds
            self.cold_seconds = sum(each.seconds or own for each in self._standard.configs)
            if self._may_pay():
                self._warm_up(best)
        if self._breaks >= _BREAKS:
            self.give_up("it keeps breaking")
        return bool(self._launchers) and self.seconds_left > 0

    def _may_pay(self) -> bool:
        """A cost, a hang and a flaky bug's rate all belong to a new process."""
        subject, original = self._standard.subject, self._standard.original
        assert original
        return (
            self._is_allowed
            and sys.platform == "linux"
            and len(subject.cell.request.sides) == 1
            and subject.cell.repeat == 1
            and not original.costs
            and original.outcome not in (Outcome.TIMEOUT, Outcome.OUT_OF_MEMORY)
            and subject.cpu_seconds >= _LEAST_CPU_SECONDS
            and self.seconds_left > _WARM_UP_RUNS * self.cold_seconds
        )

    def _warm_up(self, best: Reproducer) -> None:
        """The first run shows the processes what to load, and the second what they then save."""
        configs = (self._standard.subject, *self._standard.witnesses)
        fork_server = fork_server_of(configs[0].cell.language)
        if fork_server is None:
            return
        self._launchers = [
            WarmLauncher(fork_server, each.timeout or each.cell.timeout) for each in configs
        ]
        with self._runner.engine.task(configs[0].cell.label) as task:
            task.say("warming up")
            result = self._try(best) and self._try(best)
        if result is None:
            self.give_up("the program ends differently in it")
        elif result.seconds > _MOST_SHARE * configs[0].seconds:
            self.close()

    def _try(self, best: Reproducer) -> Result | None:
        """The failing run of a reproducer that is known to hold, or None if it does not here."""
        self._trials += 1  # or the engine would remember the last
        future = self._start(0, best)
        return None if self._objection(best, future) else future.result()

    def still_agrees_on(self, best: Reproducer) -> bool:
        return not self.is_ready_for(best) or self._try(best) is not None

    def objections(self, candidates: Sequence[Reproducer]) -> Iterator[Result | None]:
        """For each candidate, the run that speaks against it, if any."""
        for candidate, future in [(each, self._start(0, each)) for each in candidates]:
            objection = self._objection(candidate, future)
            self._breaks += bool(objection and is_broken(objection))
            yield objection

    def _objection(self, candidate: Reproducer, future: Future[Result]) -> Result | None:
        if not self._judge.is_alike(result := self._result(future), candidate):
            return result
        for place, witness in enumerate(self._standard.witnesses, 1):
            if not is_right(witness, result := self._result(self._start(place, candidate))):
                return result
        return None

    def _start(self, place: int, candidate: Reproducer) -> Future[Result]:
        config = (self._standard.subject, *self._standard.witnesses)[place]
        warm = replace(
            config,
            cell=replace(config.cell, trial=f"warm {self._trials}"),
            timeout=min(config.timeout or config.cell.timeout, max(self.seconds_left, 1)),
            launcher=self._launchers[place],
        )
        return self._judge.start(warm, candidate)

    def _result(self, future: Future[Result]) -> Result:
        result = self._runner.result(future)
        self.runs += result.runs
        return result

    def doubtful(self, rejections: dict[Reproducer, Result]) -> list[Reproducer]:
        """The rejected candidates that a new process should see before a reduction is complete.

        A fork may hang where a new process would not, and it has another heap. Of the rest, those
        that raised no error are the likeliest to have lost the bug to the warm process.
        """
        assert self._standard.original
        needs_heap = self._standard.original.outcome in _MEMORY_FAULTS
        sure, others = [], []
        for candidate, result in rejections.items():
            is_error = result.outcome is Outcome.ERROR
            if result.outcome is Outcome.TIMEOUT or (needs_heap and not is_error):
                sure.append(candidate)
            else:
                others.append(candidate)
        others.sort(key=lambda each: rejections[each].outcome is Outcome.ERROR)
        return sure + others[:_SAMPLE]

    def give_up(self, reason: str) -> None:
        if self._launchers:
            self._runner.engine.observer.note(f"a warm process is not used, since {reason}")
        self.close()

    def close(self) -> None:
        while self._launchers:
            self._launchers.pop().close()
        self._breaks = 0


def is_broken(result: Result) -> bool:
    """Whether the warm process ended, as it does at the memory limit, and so showed nothing."""
    return result.cause is Cause.BROKEN
