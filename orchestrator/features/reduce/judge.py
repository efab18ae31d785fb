"""Whether a candidate still shows the failure that the original showed."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace

from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import DISCARD
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Result
from orchestrator.support.errors import EnvError, ReproError, UsageError
from orchestrator.support.vocabulary import Cause, Exit, Outcome, Verdict

_SLOWER = 5
_LEAST_TIMEOUT = 20
_WITNESS = (
    "pass --correct-with NAME=VERSION, a version without the bug,"
    " on which each cut must still be correct"
)


class NotReproduced(ReproError):
    exit_code = Exit.UNEXPECTED


class OutOfTime(ReproError):
    exit_code = Exit.UNTESTED


def _failure(result: Result) -> object:
    """Any script that prints nothing has a wrong result, so what it got must stay the same too."""
    return result.verdict, result.symptom, result.outcome, result.signature, result.got


def _trial(cell: Cell, first: Result) -> Cell:
    """A cut may leave an endless loop, which should not cost the case's whole time limit."""
    patient = first.outcome is Outcome.TIMEOUT or cell.repeat > 1
    timeout = cell.timeout
    if not patient:
        enough = max(_LEAST_TIMEOUT, _SLOWER * first.seconds)
        timeout = min(timeout, enough)
    return replace(cell, timeout=timeout, controls=())


class Judge:
    """`witness` is the same variant on versions that lack the bug.

    `deadline` is on the monotonic clock.
    """

    def __init__(
        self, engine: Engine, cell: Cell, witness: Cell | None, deadline: float | None
    ) -> None:
        self._engine = engine
        self._cell = cell
        self._witness = witness
        self._deadline = deadline
        self.runs = 0
        self.original: Result | None = None

    def _seconds_left(self) -> float | None:
        if self._deadline is None:
            return None
        return max(0, self._deadline - time.monotonic())

    def _wait(self, future: Future[Result]) -> Result:
        if not wait([future], self._seconds_left()).done:
            message = "--max-time ran out before the original had been run; nothing was written"
            raise OutOfTime(message)
        result = future.result()
        self.runs += result.runs
        return result

    def _expect(self, future: Future[Result], verdict: Verdict, otherwise: str) -> Result:
        result = self._wait(future)
        if result.verdict is Verdict.UNTESTED:
            cause = result.cause or Cause.BROKEN
            raise EnvError(cause, f"{result.label} is untested: {result.detail}")
        if result.verdict is not verdict:
            seen = f"{result.verdict}: {result.signature}" if result.signature else result.verdict
            raise NotReproduced(f"{result.label} {otherwise} (it is {seen})")
        return result

    def confirm(self) -> Result:
        """Run the original, which every candidate is then compared with."""
        first = self._engine.submit(self._cell, DISCARD)
        second = self._engine.submit(self._witness, DISCARD) if self._witness else None
        otherwise = "does not reproduce the bug, so there is nothing to keep"
        original = self._expect(first, Verdict.REPRODUCED, otherwise)
        if self._witness and second:
            correct = self._expect(second, Verdict.CORRECT, "has to be correct")
            self._witness = _trial(self._witness, correct)
        else:
            self._check_distinctive(original)
        self._cell = _trial(self._cell, original)
        self.original = original
        return original

    def _check_distinctive(self, original: Result) -> None:
        if original.outcome is Outcome.WRONG_RESULT:
            correct = self._cell.correct
            if not original.got or (correct and correct.error):
                problem = "a script that does nothing would show this wrong result too"
                raise UsageError(f"{problem}; {_WITNESS}")
        if original.outcome in (Outcome.WRONG_RESULT, Outcome.TIMEOUT):
            risk = f"a cut can cause a {original.outcome} by itself"
            self._engine.observer.note(f"{risk}; check the result, or {_WITNESS}")

    def _start(self, cell: Cell) -> Future[Result]:
        if self._deadline is not None and time.monotonic() >= self._deadline:
            raise OutOfTime
        return self._engine.submit(cell, DISCARD)

    def _same(self, future: Future[Result]) -> bool:
        assert self.original is not None
        return _failure(self._wait(future)) == _failure(self.original)

    def scripts(self, sources: Sequence[str]) -> Iterator[bool]:
        futures = [self._start(replace(self._cell, source=source)) for source in sources]
        for source, future in zip(sources, futures, strict=True):
            yield self._same(future) and self._still_correct(source)

    def _still_correct(self, source: str) -> bool:
        if self._witness is None:
            return True
        future = self._start(replace(self._witness, source=source))
        return self._wait(future).verdict is Verdict.CORRECT

    def in_another(self, cell: Cell) -> bool:
        """Whether the failure is the same with this cell's script and environment."""
        candidate = replace(self._cell, source=cell.source, request=cell.request)
        return self._same(self._start(candidate))
