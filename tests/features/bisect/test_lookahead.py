"""What a bisect starts ahead of need, on a real engine and a loopback index."""

import threading
from concurrent.futures import Future

import pytest

from orchestrator import api
from orchestrator.engine.engine import Engine
from orchestrator.features.bisect.lookahead import Lookahead
from orchestrator.process.resources import IdleMeter
from orchestrator.spec.cells import make_cell
from tests.support.command import wait_until


@pytest.fixture
def cells(repro, index, monkeypatch):
    """At app 1.0, 1.1 and 1.2."""
    for minor in range(3):
        index.release("app", f"1.{minor}", f"2020-01-0{minor + 1}")
    for name, value in repro.env.items():
        monkeypatch.setenv(name, value)
    case = api.load(repro.python_case("import app", python='packages = ["app==1.0"]'))
    return [make_cell(case, moves={"app": f"1.{minor}"}) for minor in range(3)]


def wait(lookahead, cell, until, certain=(), likely=()):
    """With a probe that lasts until a condition holds."""
    probe = Future()
    waiting = threading.Thread(target=lookahead.wait, args=({cell: probe}, certain, likely))
    waiting.start()
    try:
        wait_until(until)
    finally:
        probe.set_result(None)
        waiting.join()


def fetched(index, version):
    return any(path.startswith(f"/files/app-{version}") for path in index.requests)


def test_a_wrong_guess_is_stopped_and_does_not_spoil_a_later_need(cells, index, monkeypatch):
    monkeypatch.setattr(IdleMeter, "read", lambda _: 1.0)
    monkeypatch.setenv("REPRO_HTTP_TIMEOUT", "600")
    index.faults["/files/app-1.1"] = "stall"
    with Engine(2) as engine:
        lookahead = Lookahead(engine)
        wait(lookahead, cells[0], lambda: fetched(index, "1.1"), likely=[cells[1]])
        index.faults.clear()
        wait(lookahead, cells[0], lambda: fetched(index, "1.2"), likely=[cells[2]])
        # The stalled build holds this environment for two minutes, unless it was stopped.
        assert engine.submit(cells[1]).result(timeout=90).outcome == "pass"


def test_busy_cores_make_no_guess_but_a_free_job_runs_what_is_certain(cells, index, monkeypatch):
    monkeypatch.setattr(IdleMeter, "read", lambda _: 0.1)
    with Engine(2) as engine:
        wait(
            Lookahead(engine),
            cells[0],
            lambda: engine.finished([cells[2]]),
            certain=[cells[2]],
            likely=[cells[1]],
        )
    assert [fetched(index, version) for version in ("1.1", "1.2")] == [False, True]
