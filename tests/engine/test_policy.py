"""One engine, with reuse, keeping and collecting chosen for each submission."""

import pytest

from orchestrator import api
from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import DISCARD, FRESH, REUSE, Policy
from orchestrator.spec.cells import make_cell


@pytest.fixture
def case(repro, in_process):
    more = "[variants.control]\ncontrol = true"
    return api.load(repro.python_case("open('made.txt', 'w').write('by the script')", more=more))


def test_a_result_is_kept_and_reused_only_where_that_is_asked_for(case):
    cell = make_cell(case)
    with Engine() as engine:
        (discarded,) = engine.run([cell], DISCARD)
        assert (discarded.log, engine.history.of_case("case")) == (None, [])
        (fresh,) = engine.run([cell], FRESH)
        assert (fresh.reused, fresh.log is None) == (False, False)
        (reused,) = engine.run([cell], REUSE)
        assert (reused.reused, reused.log) == (True, fresh.log)
        assert [result.variant for result in engine.history.of_case("case")] == ["base", "control"]


def test_each_run_hands_back_its_files_before_they_go_and_is_never_reused(case):
    cell, collected = make_cell(case, repeat=2), {}

    def collect(folder):
        collected[folder] = (folder / "made.txt").read_text()

    with Engine() as engine:
        engine.run([cell])
        (result,) = engine.run([cell], Policy(reuse=True, collect=collect))
    assert (result.reused, list(collected.values())) == (False, ["by the script"] * 2)
    assert not any(folder.exists() for folder in collected)
