"""Our own requests, against a server that fails for a while or for good."""

import pytest

from orchestrator.envs import http
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task

FAULTS = {
    "drop": "unreachable",
    "stall": "unreachable",
    "stall in the body": "unreachable",
    "half": "broken",
    429: "unavailable",
    503: "unavailable",
}


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setenv("REPRO_HTTP_TIMEOUT", "1")
    server.pages["/file"] = b"contents"
    return f"{server.url}/file"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_outlasted(server, url, fault, tmp_path):
    server.faults = {"/": [fault, fault]}
    assert http.get(url, Task()) == b"contents"
    server.faults = {"/": [fault]}
    http.download(url, tmp_path / "file", Task())
    assert (tmp_path / "file").read_bytes() == b"contents"


@pytest.mark.parametrize(("fault", "cause"), FAULTS.items())
def test_a_lasting_fault_gets_three_tries_and_its_cause(server, url, fault, cause):
    server.faults = {"/": fault}
    with pytest.raises(EnvError) as raised:
        http.get(url, Task())
    assert (raised.value.cause, len(server.requests)) == (cause, 3)


def test_a_missing_file_is_asked_for_once(server):
    with pytest.raises(EnvError, match="answers 404"):
        http.get(f"{server.url}/absent", Task())
    assert len(server.requests) == 1
