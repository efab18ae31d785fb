"""Whose turn it is, and for how long. Every issue gets a short one before any gets a long one."""

import heapq
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from orchestrator.features.sweep.turn import Turn, TurnResult
from orchestrator.store.sweep import State, SweptIssue, in_order
from orchestrator.store.triage import Stage

LENGTHS = (60.0, 300.0, 1800.0)
"""Seconds, for an issue's first turn, its second, and any later one."""
_SHORTEST = 30
"""Seconds. In less, little but the first environment would be built."""


@dataclass(frozen=True, order=True)
class Waiting:
    """Those that sort first go first."""

    turns: int
    needs_the_cores: bool
    can_wait: bool
    day: date
    """Issues of one time mostly have the same environment, which is then still in the cache."""
    place: tuple[bool, int, str]
    id: str = field(compare=False)


class Queue:
    def __init__(self, deadline: float, workers: int) -> None:
        self._deadline, self._workers = deadline, workers
        self._heap: list[Waiting] = []
        self._in_round = Counter[int]()
        self._lengths = list(LENGTHS)

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, issue: SweptIssue, day: date | None, *, needs_the_cores: bool = False) -> None:
        """In the first round, a new issue goes ahead. In the others, one that may be closed."""
        assert issue.basis
        turns = issue.basis.turns
        can_wait = issue.state not in (State.FIXED, State.GONE) if turns else issue.was is not None
        place = in_order(issue.id)
        waiting = Waiting(turns, needs_the_cores, can_wait, day or date.max, place, issue.id)
        heapq.heappush(self._heap, waiting)
        self._in_round[turns] += 1

    @property
    def next(self) -> Waiting | None:
        """None once the time is up."""
        return self._heap[0] if self._heap and self._deadline - time.monotonic() > 1 else None

    def take(self) -> float:
        """Remove the next. Returns its seconds, which leave the rest of its round their share."""
        turns, left = heapq.heappop(self._heap).turns, self._deadline - time.monotonic()
        share = left * self._workers / self._in_round[turns]
        self._in_round[turns] -= 1
        length = self._lengths[min(turns, len(LENGTHS) - 1)]
        return min(length, left, max(share, min(_SHORTEST, left / 3)))

    def adjust(self, *, was_too_short: bool) -> None:
        """After a first turn. While those end amid a build, each would begin the same one anew."""
        first = self._lengths[0] * (2 if was_too_short else 0.8)
        self._lengths[0] = min(max(first, LENGTHS[0]), LENGTHS[1])


def answered(issue: SweptIssue, found: SweptIssue) -> SweptIssue:
    return found.model_copy(update={"title": issue.title, "url": issue.url, "was": issue.was})


def after_a_turn(issue: SweptIssue, turn: Turn, result: TurnResult) -> SweptIssue:
    """The issue with what a turn has found. It is finished unless another could find more."""
    assert issue.basis
    has_more_to_do = result.needs_bisect and turn.options.until is not Stage.BISECT
    may_get_longer = result.out_of_time and turn.options.max_time != LENGTHS[-1]
    found = answered(issue, result.issue)
    if may_get_longer and not (result.needs_bisect or found.state is State.STILL_THERE):
        # An earlier turn's answer stands. Without one, the issue still has to have its turn.
        found = issue.model_copy(update={"case": found.case or issue.case})
    basis = {
        "turns": issue.basis.turns + 1,
        "needs_bisect": result.needs_bisect or (may_get_longer and issue.basis.needs_bisect),
        "failed": result.failed,
    }
    is_finished = not (has_more_to_do or may_get_longer)
    return found.model_copy(
        update={"finished": is_finished, "basis": issue.basis.model_copy(update=basis)}
    )
