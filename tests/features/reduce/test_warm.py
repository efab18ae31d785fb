"""A warm process only screens: new processes decide what a reduction keeps."""

import math
import sys

import pytest

from orchestrator.engine.engine import Engine
from orchestrator.engine.observer import Observer
from orchestrator.features.reduce import best, warm
from orchestrator.features.reduce.reduction import reduce
from orchestrator.spec.case import load_case
from orchestrator.spec.cells import make_cell
from orchestrator.support.errors import Interrupted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm processes")

HEAVY = """
import os
PID, armed, steps = os.getpid(), False, []
def is_warm(): return os.getpid() != PID
def step(name): steps.append(name)
def go():
    if CONDITION: raise KeyError("boom")
"""
SCRIPT = "import heavy\nheavy.step('a')\nheavy.step('b')\nheavy.step('c')\nheavy.go()\n"
NEEDS_B = "import heavy\nheavy.step('b')\nheavy.go()\n"


class Notes(Observer):
    def __init__(self):
        self.heard = []

    def note(self, message):
        self.heard.append(message)


@pytest.fixture
def reducing(repro, index, in_process, monkeypatch):
    """Reduces a script whose package fails on a condition, as if warm processes saved much."""
    monkeypatch.setattr(warm, "_LEAST_CPU_SECONDS", 0)
    monkeypatch.setattr(warm, "_MOST_SHARE", math.inf)
    monkeypatch.setattr(best, "_FIRST_PATIENCE", 10**6)

    def run(condition, script=SCRIPT, jobs=1, sandbox=False, **options):
        index.release("heavy", "1.0", "2024-01-01", HEAVY.replace("CONDITION", condition))
        index.release("heavy", "2.0", "2024-02-01", HEAVY.replace("CONDITION", "False"))
        bug = 'outcome = "error"\nmatch = "KeyError"'
        folder = repro.python_case(script, python='packages = ["heavy==1.0"]', bug=bug)
        with Engine(jobs, run.notes, sandbox=sandbox) as engine:
            return reduce(
                engine,
                make_cell(load_case(folder)),
                on_program=lambda program, _: run.reported.append(program.source),
                **options,
            )

    run.notes, run.reported = Notes(), []
    return run


def test_most_runs_are_warm_in_the_sandbox_and_with_a_witness(reducing):
    reduced = reducing("'b' in steps", jobs=2, sandbox=True, correct_with={"heavy": "2.0"})
    assert (reduced.script, reduced.complete, reducing.notes.heard) == (NEEDS_B, True, [])
    assert reduced.warm_runs > 4


def test_a_cheap_script_gets_no_warm_process(reducing, monkeypatch):
    monkeypatch.setattr(warm, "_LEAST_CPU_SECONDS", 600)
    assert reducing("'b' in steps").warm_runs == 0


def test_it_can_be_turned_off(reducing):
    assert reducing("'b' in steps", warm=False).warm_runs == 0


def test_it_is_not_used_if_it_disagrees_on_the_original(reducing):
    reduced = reducing("'b' in steps and not is_warm()")
    assert (reduced.script, reduced.warm_runs) == (NEEDS_B, 1)
    assert "a warm process is not used" in reducing.notes.heard[0]


def test_a_cut_that_holds_only_when_warm_is_undone_and_never_reported(reducing):
    assert reducing("'b' in steps or is_warm()").script == NEEDS_B
    assert all("step('b')" in script for script in reducing.reported)


def test_a_cut_that_holds_only_in_a_new_process_is_still_made(reducing):
    reduced = reducing("'b' in steps and ('a' in steps or not is_warm())")
    assert (reduced.script, reduced.complete) == (NEEDS_B, True)
    assert "has lost the bug" in reducing.notes.heard[0]


def test_a_candidate_that_breaks_it_is_judged_in_a_new_process(reducing):
    kills = "(is_warm() and 'a' not in steps and os.kill(os.getppid(), 9))"
    assert reducing(f"{kills} or 'b' in steps").script == NEEDS_B


def test_an_interrupt_leaves_only_what_was_confirmed(reducing, monkeypatch):
    def interrupt(self):
        assert "step('b')" not in self.program.source
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(best.BestSoFar, "check_rejections", interrupt)
        with pytest.raises(Interrupted) as interruption:
            reducing("'b' in steps or is_warm()")
    assert (interruption.value.so_far.script, reducing.reported) == (SCRIPT, [SCRIPT])


def test_cuts_are_confirmed_before_the_deadline(reducing, monkeypatch):
    def seconds_left(self):
        return 0 if self.runs > 4 else math.inf

    monkeypatch.setattr(warm.WarmScreen, "seconds_left", property(seconds_left))
    reduced = reducing("'b' in steps")
    assert (reduced.script, reduced.warm_runs) == (NEEDS_B, 5)
