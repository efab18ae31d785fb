"""Whose turn it is, and for how long. Every issue gets a short one before any gets a long one."""

import heapq
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from orchestrator.store.sweep import State, SweptIssue, in_order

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
