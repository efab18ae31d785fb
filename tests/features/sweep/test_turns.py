import time
from datetime import date

from orchestrator.engine.deadline import NEVER
from orchestrator.features.sweep.turns import LENGTHS, Queue
from orchestrator.store.sweep import Basis, SweptIssue


def issue(name, turns=0, **more):
    return SweptIssue(id=name, basis=Basis(thread="", identity="", turns=turns), **more)


def test_every_issue_has_a_short_turn_before_any_has_a_long_one():
    queue = Queue(NEVER, 2)
    queue.add(issue("slow", 2), date(2019, 1, 1))
    queue.add(issue("unbuilt", 1), date(2020, 1, 1))
    queue.add(issue("closable", 1, state="gone"), date(2021, 1, 1))
    queue.add(issue("known", was="still_there"), date(2022, 1, 1))
    queue.add(issue("later"), date(2024, 1, 1))
    queue.add(issue("earlier"), date(2023, 1, 1))
    short, middle, long = LENGTHS
    assert [(queue.next.id, queue.take()) for _ in range(6)] == [
        ("earlier", short),
        ("later", short),
        ("known", short),
        ("closable", middle),
        ("unbuilt", middle),
        ("slow", long),
    ]
    assert queue.next is None


def test_a_turn_leaves_the_rest_of_its_round_their_share_of_the_time():
    queue = Queue(time.monotonic() + 4000, 1)
    for number in range(100):
        queue.add(issue(str(number)), None)
    assert 30 <= queue.take() <= 40


def test_first_turns_grow_while_they_end_amid_a_build_and_then_shrink_again():
    queue, lengths = Queue(NEVER, 1), []
    for was_too_short in [True] * 4 + [False] * 9:
        queue.adjust(was_too_short=was_too_short)
        queue.add(issue("next"), None)
        lengths.append(queue.take())
    assert (lengths[:5], lengths[-1]) == ([120, 240, 300, 300, 240], 60)
