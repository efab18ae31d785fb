"""A warm process gives each run what a new one would, and keeps nothing of the last."""

import contextlib
import os
import shutil
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import tomlkit

from orchestrator.languages.fork_server import fork_server_of
from orchestrator.process.bubblewrap import Bubblewrap
from orchestrator.process.landlock.backend import Landlock
from orchestrator.process.runner import Launch
from orchestrator.process.sandbox import Sandbox, installation_of, own_python
from orchestrator.process.warm.launcher import WarmLauncher
from orchestrator.support.errors import Cancelled
from orchestrator.support.vocabulary import Language, Outcome, Stream
from tests.support.julia_world import commit, package_files, uuid_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm processes")

SERVER = "import os\nprint(os.getppid())"
BACKENDS = {
    "none": lambda: None,
    "bubblewrap": lambda: Bubblewrap(Path(shutil.which("bwrap"))),
    "Landlock": Landlock,
}


@dataclass
class Ran:
    code: int
    stopped: Outcome | None
    stdout: str
    stderr: str
    folder: Path


@contextlib.contextmanager
def warm(tmp_path, language=Language.PYTHON, program=None, backend="none", memory=None, more=()):
    launcher = WarmLauncher(fork_server_of(language), patience=300)
    program, backend = str(program or own_python()[0]), BACKENDS[backend]()

    def run(text, timeout=600, cancel=None, **files):
        scratch = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        folder = scratch / "case"
        folder.mkdir(parents=True)
        (scratch / "home").mkdir()
        (folder / "script").write_text(text)
        for name, content in files.items():
            (folder / f"{name}.py").write_text(content)
        env = {name: os.environ[name] for name in ("PATH", "GLIBC_TUNABLES") if name in os.environ}
        env |= {"HOME": str(scratch / "home"), "JULIA_NUM_THREADS": "1", **dict(more)}
        sandbox = backend and Sandbox(backend, scratch, tuple(installation_of(program)))
        launch = Launch(
            [program, str(folder / "script")], env, folder, timeout, memory, sandbox=sandbox
        )
        output = dict.fromkeys(Stream, "")

        def sink(stream, data):
            output[stream] += data.decode()

        raw = launcher(launch, sink, cancel or threading.Event())
        return Ran(raw.exit_code, raw.stopped, *output.values(), folder)

    before = set(psutil.Process().children(recursive=True))
    with contextlib.closing(launcher):
        yield run
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_file_module_or_process_of_one_run_reaches_the_next(tmp_path, backend):
    messy = """
import json, os, time, helper
json.mark = helper.VALUE
os.makedirs("made/deep")
open(os.path.expanduser("~/note"), "w").close()
daemon = os.fork()
if not daemon:
    os.setsid()
    time.sleep(600)
print(os.getppid(), daemon, end="")
"""
    with warm(tmp_path, backend=backend) as run:
        server, daemon = run(messy, helper="VALUE = 1").stdout.split()
        looks = f"""
import json, os, helper
print(os.getppid(), hasattr(json, "mark"), helper.VALUE, os.listdir(os.path.expanduser("~")))
print(os.path.exists("made"), flush=True)
os.kill({daemon}, 0)
"""
        ran = run(looks, helper="VALUE = 2")
    assert ran.stdout == f"{server} False 2 []\nFalse\n"
    assert f'File "{ran.folder}/script", line 5' in ran.stderr
    assert (ran.code, ran.stderr.splitlines()[-1].split(":")[0]) == (1, "ProcessLookupError")


@pytest.mark.parametrize("backend", ["bubblewrap", "Landlock"])
def test_a_run_is_confined(tmp_path, backend):
    secret = tmp_path / "secret"
    secret.write_text("text")
    with warm(tmp_path, backend=backend) as run:
        assert run(SERVER).code == 0
        assert run(f"open({str(secret)!r})").code == 1
        assert run("open('../../inbox/files/more', 'w')").code == 1


def test_a_crash_and_a_timeout_leave_the_server_alive(tmp_path):
    with warm(tmp_path) as run:
        server = run(SERVER).stdout
        assert run("import ctypes\nctypes.string_at(0)").code == -11
        assert run("while True: pass", timeout=0.5).stopped is Outcome.TIMEOUT
        assert len(run("print('x' * 10**7)").stdout) == 10**7 + 1
        assert run(SERVER).stdout == server


@pytest.mark.parametrize(
    "script", ["import os\nos.kill(os.getppid(), 9)", "x = b'x' * 2**28\nwhile True: pass"]
)
def test_a_run_that_ends_the_server_shows_nothing_and_the_next_has_another(tmp_path, script):
    with warm(tmp_path, memory=2**27) as run:
        server = run(SERVER).stdout
        with pytest.raises(OSError, match="warm process"):
            run(script)
        assert run(SERVER).stdout not in ("", server)


def test_cancelling_ends_everything(tmp_path):
    cancel = threading.Event()
    with warm(tmp_path) as run:
        run(SERVER)
        threading.Timer(0.3, cancel.set).start()
        with pytest.raises(Cancelled):
            run("while True: pass", cancel=cancel)


@pytest.mark.julia
@pytest.mark.parametrize(
    ("version", "backend"), [("1.9.4", "none"), ("1.10.4", "Landlock"), ("1.12.5", "bubblewrap")]
)
def test_julia_keeps_packages_and_forgets_methods(tmp_path, real_julia, version, backend):
    script = """
println(any(id -> id.name == "Base64", keys(Base.loaded_modules)), " ", applicable(sin, :a))
using Base64
Base.sin(::Symbol) = VALUE
const value = sin(:a)
println(@__MODULE__, " ", value, " ", readchomp(`echo child`), " ", ccall(:getppid, Cint, ()))
"""
    with warm(tmp_path, Language.JULIA, real_julia(version), backend) as run:
        server = run(script.replace("VALUE", "1")).stdout.split()[-1]
        assert run("unsafe_store!(Ptr{Int}(8), 1)").code == -11
        ran = run(script.replace("VALUE", "2") + "error(:boom)")
    assert (ran.code, ran.stdout) == (1, f"true false\nMain 2 child {server}\n")
    assert f"in expression starting at {ran.folder}/script:7" in ran.stderr


@pytest.mark.julia
def test_julia_loads_a_package_whose_extension_came_first(tmp_path, real_julia):
    project = tmp_path / "project"
    files = package_files("Host", "1.0.0", extensions={"Guest": ""})
    commit(project / "Host", files, "Host", "2020-01-01")
    commit(project / "Guest", package_files("Guest", "1.0.0"), "Guest", "2020-01-01")
    deps = {name: uuid_of(name) for name in ("Guest", "Host")}
    entries = {name: [{"uuid": uuid, "path": name}] for name, uuid in deps.items()}
    entries["Host"][0] |= {"weakdeps": ["Guest"], "extensions": {"HostGuestExt": "Guest"}}
    (project / "Project.toml").write_text(tomlkit.dumps({"deps": deps}))
    manifest = {"manifest_format": "2.0", "deps": entries}
    (project / "Manifest.toml").write_text(tomlkit.dumps(manifest))
    more = {"JULIA_PROJECT": str(project), "JULIA_DEPOT_PATH": str(tmp_path / "depot")}
    with warm(tmp_path, Language.JULIA, real_julia("1.9.4"), more=more) as run:
        assert run("using Guest, Host").code == 0
        ran = run('print(any(id -> id.name == "HostGuestExt", keys(Base.loaded_modules)))')
    assert ran.stdout == "true"
