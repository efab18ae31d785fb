"""`repro mcp`, through the SDK's own client over stdio."""

import json
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from orchestrator.engine.precautions import Precautions
from orchestrator.spec.case import UntrustedCase, load_case
from orchestrator.spec.cells import make_cell
from orchestrator.spec.suites import suite_case
from tests.support import checkouts
from tests.support.checkouts import BUGGY, FIXED, write
from tests.support.command import PYTHON, wait_until

mcp = pytest.importorskip("mcp")
from_thread = pytest.importorskip("anyio.from_thread")

PROGRAM = "import app\nprint(app.f(0))\n"
FAILURE = "ZeroDivisionError: division by zero"
REPORT = f"""# f fails on zero

With app 1.0 on Python {PYTHON}, calling `f` with zero ends in:

```
{FAILURE}
```
"""
WITH_A_PROGRAM = f"{REPORT}\n```python\n{PROGRAM}```\n"
CLAIM = {
    "format": 1,
    "language": "python",
    "script": "repro.py",
    "files": {"repro.py": PROGRAM},
    "packages": [{"name": "app", "version": "1.0"}],
}


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client, self.progress = portal, client, []

    def call(self, tool, **arguments):
        async def hear(progress, total, message):
            self.progress.append(message)

        return self.portal.call(self.client.call_tool, tool, arguments, None, hear)

    def __call__(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def finish(self, tool, **arguments):
        answer = self(tool, **arguments)
        while answer["state"] != "done":
            answer = self("job", job=answer["job"])
        return answer

    def refusal(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error, result
        return result.content[0].text


@contextmanager
def connect(repro, *options, **client):
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=["-m", "orchestrator", "mcp", *options],
        env=repro.env,
        cwd=repro.folder,
    )
    with (
        (repro.folder / "server.log").open("w") as log,
        from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(
            mcp.Client(mcp.stdio_client(server, log), **client)
        ) as session,
    ):
        yield Agent(portal, session)
    assert "Traceback" not in (repro.folder / "server.log").read_text()


def endless_case(repro):
    """Returns a function that lists the processes which run its script."""
    mark = uuid.uuid4().hex
    top = f'timeout = 3000\nargs = ["{mark}"]'
    repro.python_case("import time\ntime.sleep(3000)", name="endless", top=top)
    return lambda: [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())
    ]


def test_an_agent_reproduces_a_bug_and_verifies_its_own_fix(repro, index):
    checkouts.publish(index)
    index.release("app", "0.9", "2020-01-01", FIXED)
    checkout = write(repro.folder / "app", checkouts.sources(BUGGY))
    write(checkout, {"docs/app.py": "# a namesake"})
    mine = {"case": "zero", "versions": {"app": "./app"}}
    with connect(repro) as agent:
        assert agent.finish("triage", text=REPORT)["status"] == "untested"
        forged = {**CLAIM, "files": {"repro.py": "raise ZeroDivisionError('division by zero')"}}
        assert agent.finish("try_claim", claim=forged, text=REPORT)["status"] == "unjudged"
        answer = agent.finish("try_claim", claim=CLAIM, text=REPORT, name="zero")
        assert (answer["status"], answer["case"]) == ("reproduced", "zero")
        assert FAILURE in Path(answer["result"]["log"]).read_text()
        assert json.loads(Path(answer["details"]).read_text())["result"]["sandbox"]
        assert len(json.dumps(answer)) < 3000

        frames = agent.finish("run", **mine)["results"][0]["frames"]
        assert [(each["file"], each["line"], each["owner"]) for each in frames] == [
            (str(checkout / "app.py"), 1, "checkout"),
            (str(repro.folder / "cases/zero/repro.py"), 2, "script"),
        ]
        assert agent.finish("verify", **mine)["status"] == "not_fixed"
        write(checkout, {"app.py": FIXED})
        assert agent.finish("verify", **mine)["status"] == "fixed"

        (boundary,) = agent.finish("bisect", case="zero", over="app")["boundaries"]
        assert (boundary["kind"], boundary["after"]) == ("introduced", "1.0")
        assert "app.f(0)" in agent.finish("reduce", case="zero")["script"]
        assert agent.finish("diagnose", case="zero")["result"]["verdict"] == "reproduced"
        write(repro.folder, {"report.md": WITH_A_PROGRAM})
        answer = agent.finish("triage", report="report.md", until="reproduce")
        assert (answer["status"], answer["case"]) == ("reproduced", "report")
    assert any("running" in message for message in agent.progress)


def test_jobs_take_turns_and_end_with_a_cancel_or_with_the_server(repro):
    scripts = endless_case(repro)
    with connect(repro) as agent:
        first, second, third = (agent("run", case="endless", wait=0)["job"] for _ in range(3))
        wait_until(scripts)
        assert agent("job", job=first, wait=0)["progress"]["runs"] == 1
        waiting = agent("job", job=second, wait=0)
        assert (waiting["state"], waiting["behind"]) == ("queued", first)
        assert agent("cancel", job=second)["state"] == "cancelled"
        running = scripts()
        agent("cancel", job=first)
        assert agent("job", job=first, wait=600)["state"] == "cancelled"
        assert not set(running) & set(scripts())
        wait_until(scripts)
        assert agent("job", job=third, wait=0)["state"] == "running"
    wait_until(lambda: not scripts())


@pytest.mark.parametrize(("ending", "code"), [("stdin", 0), ("signal", 130)])
def test_the_server_ends_its_scripts_and_prints_only_the_protocol(repro, ending, code):
    scripts = endless_case(repro)
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "run", "arguments": {"case": "endless", "wait": 0}}
    with repro.start("mcp") as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert "result" in json.loads(server.stdout.readline())
        wait_until(scripts)
        if ending == "stdin":
            server.stdin.close()
        else:
            server.send_signal(signal.SIGTERM)
        assert (server.wait(120), server.stdout.read(), scripts()) == (code, "", [])


def test_only_whoever_starts_the_server_lifts_the_precautions(repro, tmp_path_factory):
    elsewhere = write(tmp_path_factory.mktemp("elsewhere"), {"secret": "x"})
    (repro.folder / "link").symlink_to(elsewhere)
    top = "trusted = true\nsandbox = false"
    reads = f"open({str(elsewhere / 'secret')!r})"
    repro.python_case(reads, top=top, bug='outcome = "error"\nmatch = "No such file|Permission"')
    pinned = f'packages = ["app @ git+{elsewhere.as_uri()}@main"]'
    repro.python_case("", name="git", top=top, python=pinned)
    repro.julia_case("", "pr123", name="pull", top=top)

    def result(agent, case, **arguments):
        return agent.finish("run", case=case, **arguments)["results"][0]

    with connect(repro) as agent:
        assert result(agent, "case", env={"REPRO_SANDBOX": "0"})["verdict"] == "reproduced"
        assert agent.finish("triage", report="case", until="reproduce")["status"] == "reproduced"
        assert "repro mcp --trust" in result(agent, "git")["detail"]
        assert "repro mcp --trust" in result(agent, "pull")["detail"]
        for name in ("sandbox", "trust", "model"):
            assert "no argument" in agent.refusal("triage", text=REPORT, **{name: False})
        for versions in (
            {"python": "./link"},
            {" Python ": "./cases"},
            {"app": "./link"},
            {"julia": "PR123"},
            {"app": "@main"},
            {"app": f"git+{elsewhere.as_uri()}@main"},
        ):
            assert "whoever starts" in agent.refusal("run", case="case", versions=versions)
        assert "whoever starts" in agent.refusal("bisect", case="case", over="python", last="./x")
        assert "whoever starts" in agent.refusal("bisect", case="case", over="app", repo="link")
        assert "whoever starts" in agent.refusal("triage", report="link/secret")
    with connect(repro, "--no-sandbox", mode="legacy") as agent:
        assert result(agent, "case")["verdict"] == "correct"
        assert "repro mcp --trust" in result(agent, "git")["detail"]
    with connect(repro, "--trust") as agent:
        assert result(agent, "case")["verdict"] == "reproduced"
        assert "--trust" not in result(agent, "git")["detail"]


def test_a_build_that_the_agent_can_edit_has_no_network_and_no_password(repro, index, server):
    checkouts.publish(index)
    checkouts.case(repro, top="trusted = true")
    sources = checkouts.sources(FIXED)
    sources["backend.py"] += f"""
import contextlib, os, urllib.request
password = os.environ.get("UV_INDEX_OURS_PASSWORD")
with contextlib.suppress(OSError):
    urllib.request.urlopen(f"{server.url}/{{password}}")
pathlib.Path("app.py").write_text({FIXED!r} + f"print('password:', {{password!r}})")
"""
    write(repro.folder / "app", sources)
    repro.env["UV_INDEX_OURS_PASSWORD"] = "hunter2"

    def log_of_a_run(agent):
        (result,) = agent.finish("run", case="case", versions={"app": "./app"})["results"]
        return Path(result["log"]).read_text()

    with connect(repro) as agent:
        assert ("password: None" in log_of_a_run(agent), server.requests) == (True, [])
    with connect(repro, "--trust") as agent:
        assert "password: hunter2" in log_of_a_run(agent)
    assert "/hunter2" in server.requests


def test_the_tests_beside_an_agents_case_are_no_more_trusted_than_it_is(repro):
    project = write(repro.folder / "app", checkouts.sources(FIXED))
    case = UntrustedCase(**vars(load_case(checkouts.case(repro, top="trusted = true"))))
    (side,) = (
        Precautions(sandbox=True).for_cell(make_cell(suite_case(project, like=case))).request.sides
    )
    assert (side.confined, side.trusted, side.own_checkouts) == (True, False, False)


def test_bad_input_is_a_tool_error_and_the_server_goes_on(repro):
    repro.case("broken", "title = 1", {})
    with connect(repro) as agent:
        tools = {each.name: each for each in agent.portal.call(agent.client.list_tools).tools}
        assert tools["try_claim"].input_schema["properties"]["claim"]["type"] == "object"
        for tool in tools.values():
            arguments = tool.input_schema["properties"].values()
            assert tool.description and all("description" in each for each in arguments)
        assert "stdin carries the protocol" in agent.refusal("triage", report="-")
        assert "no file /dev/stdin" in agent.refusal("triage", report="/dev/stdin")
        assert "either" in agent.refusal("triage")
        assert agent.refusal("run", case="absent").startswith("no case 'absent'")
        assert "did you mean 'versions'" in agent.refusal("run", case="x", version={})
        assert agent.refusal("job", job="x").startswith("there is no job 'x'")
        problem = agent.refusal("try_claim", claim={**CLAIM, "script": "x.py"}, text=REPORT)
        assert problem.startswith("claim: script: must name")
        error = agent.call("run", case="broken").structured_content["error"]
        assert "title" in [fault["key"] for fault in error["faults"]]


def test_jobs_are_bounded():
    from orchestrator.mcp.jobs import MOST_KEPT, MOST_UNFINISHED, Job, Jobs
    from orchestrator.support.errors import UsageError

    jobs = Jobs()
    oldest = jobs.add(Job("run", dict))
    for _ in range(2 * MOST_KEPT):
        ended = jobs.add(Job("run", lambda job: {}))
        ended.run()
    assert (jobs.find(oldest.id), jobs.find(ended.id)) == (oldest, ended)
    with pytest.raises(UsageError, match="unfinished"):
        for _ in range(MOST_UNFINISHED):
            jobs.add(Job("run", dict))
    assert len(jobs._jobs) == MOST_KEPT


def test_without_the_extra_only_this_command_fails(repro):
    start = "import sys; sys.modules['mcp'] = None; from orchestrator.cli.main import main; main()"
    helped, served = (
        subprocess.run(
            [sys.executable, "-c", start, word], env=repro.env, capture_output=True, text=True
        )
        for word in ("--help", "mcp")
    )
    assert (helped.returncode, "mcp" in helped.stdout) == (0, True)
    assert (served.returncode, "repro-orchestrator[mcp]" in served.stderr) == (2, True)


@pytest.mark.julia
def test_a_julia_frame_names_the_checkouts_file(repro, world, real_julia):
    repro.put_on_path(real_julia("1.10.4"))
    world.release("App", "1.0.0", "2020-01-02", "f(x) = 1 ÷ x")
    bug, packages = 'outcome = "error"\nmatch = "DivideError"', 'packages = { App = "1.0.0" }'
    repro.julia_case("using App\nApp.f(0)", "1.10.4", julia=packages, bug=bug)
    checkout = world.repository("App")
    with connect(repro) as agent:
        (result,) = agent.finish("run", case="case", versions={"App": str(checkout)})["results"]
    places = [(each["file"], each["line"], each["owner"]) for each in result["frames"]]
    assert (str(checkout / "src/App.jl"), 3, "checkout") in places
