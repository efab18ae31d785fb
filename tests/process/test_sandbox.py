import platform
import shutil
import subprocess

import pytest
from uv import find_uv_bin

from orchestrator.envs import inventory
from tests.support import programs

PROBES = """
    import os, pathlib, socket, sys, app

    def refused(action):
        try:
            action()
        except OSError:
            return "refused"
        return "allowed"

    secret, port, cache = sys.argv[1:]
    print(
        refused(lambda: socket.create_connection(("127.0.0.1", int(port))).close()),
        refused(pathlib.Path(secret).read_text),
        refused(pathlib.Path(sys.prefix, "planted").touch),
        refused(pathlib.Path(cache, "planted").touch)
        if os.path.exists(f"{cache}/history.sqlite")
        else "refused",
        refused(pathlib.Path("scratch").touch),
    )
"""


def test_a_confined_script_has_no_network_no_home_and_one_place_to_write(repro, index):
    index.release("app", "1.0", "2020-01-01")
    secret = repro.folder / "user" / "secret"
    secret.parent.mkdir()
    secret.write_text("hunter2")
    top = f'args = ["{secret}", "{index.url.rpartition(":")[2]}", "{repro.home}"]'
    env = {"HOME": str(secret.parent)}
    repro.python_case(PROBES, top=top, python='packages = ["app==1.0"]')
    assert repro.run(env=env)["base"]["excerpt"].split() == ["allowed"] * 5
    assert repro.run("--sandbox", env=env)["base"]["excerpt"].split() == ["refused"] * 4 + [
        "allowed"
    ]
    repro.python_case(PROBES, top=f"{top}\nsandbox = true", python='packages = ["app==1.0"]')
    result = repro.run(env=env)["base"]
    assert (result["excerpt"].split(), result["sandbox"]) == (["refused"] * 4 + ["allowed"], True)


def test_without_a_working_sandbox_nothing_runs(repro):
    ran, tools = repro.folder / "ran", repro.folder / "tools"
    tools.mkdir()
    script = f"open({str(ran)!r}, 'w')"
    repro.python_case(script)
    done = repro("run", "--sandbox", env={"PATH": str(tools)})
    assert (done.code, "needs bubblewrap" in done.stderr) == (2, True)
    (tools / "bwrap").symlink_to(shutil.which("false"))
    repro.python_case(script, top="sandbox = true")
    done = repro.run(env={"PATH": str(tools)})
    assert (done.code, "does not start" in done["base"]["detail"], ran.exists()) == (3, True, False)


@pytest.mark.index
def test_a_machine_without_bubblewrap_gets_conda_forges(repro):
    repro.python_case("import os\nassert os.getppid() == 1", top='expect = "correct"')
    env = {"PATH": str(repro.folder), "REPRO_RUNTIME_SOURCES": "installed,conda-forge"}
    done = repro.run("--sandbox", env=env)
    assert (done.code, "downloading bubblewrap (conda-forge)" in done.stderr) == (0, True), done
    again = repro.run("--sandbox", env=env)
    assert (again.code, "downloading" in again.stderr) == (0, False)


@pytest.mark.index
def test_a_python_of_uvs_is_not_reached_through_the_link_that_follows_upgrades(repro, shared_home):
    """conda-forge's Python, laid out as `uv python install` does."""
    store = repro.folder / "user" / ".local" / "share" / "uv" / "python"
    real, link = (
        store / f"cpython-{each}-linux-{platform.machine()}-gnu" for each in ("3.10.12", "3.10")
    )
    shutil.copytree(
        programs.obtain(shared_home, "python", "python==3.10.12").parent.parent, real, symlinks=True
    )
    link.symlink_to(real)
    repro.env["HOME"] = str(repro.folder / "user")
    repro.python_case("import sys\nprint(sys.base_prefix)")

    def prefix():
        return repro.run("--sandbox", "--with", "python=3.10.12")["base"]["excerpt"].strip()

    assert prefix() == str(real)
    # An environment that `uv venv` made, in a cache from before, is made anew.
    (environment,) = repro.home.glob("python-envs/*")
    venv = [
        find_uv_bin(),
        "venv",
        "-q",
        "--allow-existing",
        "--python",
        real / "bin" / "python3.10",
        environment,
    ]
    subprocess.run(venv, env=repro.env, check=True)
    assert str(link) in (environment / "pyvenv.cfg").read_text()
    inventory.record(environment, [])
    assert prefix() == str(real)
