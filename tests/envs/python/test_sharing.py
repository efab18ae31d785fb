"""Environments share their wheels' files, and no script's write reaches another verdict."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from unittest import mock

import pytest

from orchestrator import api
from orchestrator.envs.tools import run_tool
from tests.support.command import wait_until
from tests.support.python_index import SOURCE, wheel

LIB = "MODE = 0\ndef f():\n    if MODE: return 1\n    raise ValueError('bad')\n"
BAD = 'outcome = "error"\nmatch = "^ValueError: bad"'
VICTIM = "import lib\nlib.f()\n"
FIND = """
import importlib.util, os, pathlib, time
file = pathlib.Path(importlib.util.find_spec('lib').origin)
text, status = file.read_text(), file.stat()
def write(text):
    file.write_text(text)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
"""
EDIT = "write(text.replace('MODE = 0', 'MODE = 1'))\n"
READER = FIND + "exec(file.read_text())\nf()\n"
"""It reads the source, since bytecode would hide an edit that keeps the size and the time."""


@pytest.fixture
def case(repro, index):
    """Writes a case that has `lib`, in an environment of its own."""
    index.release("lib", "1.0", "2023-01-01", LIB)

    def write(name, script, **parts):
        index.release(f"for-{name}", "1.0", "2023-01-01")
        python = f'packages = ["lib==1.0", "for-{name}==1.0"]\nas_of = 2023-02-01'
        return repro.python_case(script, name=name, python=python, bug=BAD, **parts)

    return write


def meeting(repro):
    return f"""
import pathlib, time
def tell(name): pathlib.Path({str(repro.folder)!r}, name).touch()
def wait(name):
    while not pathlib.Path({str(repro.folder)!r}, name).exists(): time.sleep(0.02)
"""


def verdicts(done):
    return [result["verdict"] for result in done.results]


def copies(repro, pattern="lib.py"):
    return list(repro.home.rglob(pattern))


def inodes(paths):
    return {path.lstat().st_ino for path in paths}


def edit(file):
    status = file.stat()
    file.write_text(file.read_text().replace("MODE = 0", "MODE = 1"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_module_and_its_bytecode_are_stored_once_and_name_their_own_environment(repro, case):
    script = "import lib, sys\nassert lib.f.__code__.co_filename.startswith(sys.prefix)\nlib.f()"
    case("one", script)
    case("two", script)
    assert verdicts(repro.run("one")) == ["reproduced"]
    assert verdicts(repro.run("two", "--sandbox")) == ["reproduced"]
    for pattern in ("lib.py", "lib.*.pyc"):
        assert (len(copies(repro, pattern)), len(inodes(copies(repro, pattern)))) == (3, 1)


def test_another_command_may_open_an_environment_while_its_bytecode_is_compiled(
    repro, case, in_process
):
    one, others = api.load(case("one", VICTIM)), []

    def compile_and_let_another_in(*args, **more):
        done = run_tool(*args, **more)
        others.append(pool.submit(api.run, one))
        wait(others, 3)  # it has nothing to do but to wait for this one
        return done

    with (
        ThreadPoolExecutor() as pool,
        mock.patch("orchestrator.envs.python.ecosystem.run_tool", compile_and_let_another_in),
    ):
        results = api.run(one) + others[0].result()
    assert [result.verdict for result in results] == ["reproduced"] * 2
    assert len(inodes(copies(repro, "lib.*.pyc"))) == 1


def test_a_disguised_write_is_repaired_in_every_environment_and_in_the_cache(repro, case):
    for name in ("older", "newer"):
        case(name, READER)
    case("writer", FIND + EDIT + READER)
    assert verdicts(repro.run("older")) == ["reproduced"]
    assert verdicts(repro.run("writer")) == ["correct"]
    assert verdicts(repro.run("older", "newer")) == ["reproduced"] * 2
    assert all("MODE = 0" in file.read_text() for file in copies(repro))


def test_fetching_a_wheel_again_does_not_clear_an_environment_that_has_the_old_one(
    repro, case, in_process
):
    older, newer = (api.load(case(name, READER)) for name in ("older", "newer"))
    api.run(older)
    edit(copies(repro)[0])
    with mock.patch("orchestrator.envs.pruning.keep_within_bound"):  # which would remove `older`
        assert [api.run(each)[0].verdict for each in (newer, older)] == ["reproduced"] * 2


@pytest.mark.parametrize("victim", ["older", "newer"])
def test_a_write_is_caught_though_its_command_was_killed(repro, case, victim):
    case("older", READER)
    case("newer", READER)
    case("writer", f"{meeting(repro)}{FIND}{EDIT}tell('written')\nwait('never')")
    repro.run("older")
    with repro.start("run", "writer") as writer:
        wait_until((repro.folder / "written").exists)
        writer.kill()
    assert verdicts(repro.run(victim)) == ["reproduced"]


def test_an_undone_write_is_caught_though_a_new_environment_then_links_the_file(repro, case):
    script = "tell('began')\nwait('written')\nseen = file.read_text()\ntell('read')\nwait('go')\n"
    case("victim", f"{meeting(repro)}{FIND}{script}exec(seen)\nf()")
    case("newer", READER)
    with repro.start("run", "victim") as victim:
        wait_until((repro.folder / "began").exists)
        file = copies(repro)[0]
        text, status = file.read_text(), file.stat()
        edit(file)
        (repro.folder / "written").touch()
        wait_until((repro.folder / "read").exists)
        file.write_text(text)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert verdicts(repro.run("newer")) == ["reproduced"]
        (repro.folder / "go").touch()
        assert "reproduced" in victim.communicate()[0]
    assert victim.returncode == 0


def test_linking_and_pruning_other_environments_disturb_no_run(repro, case):
    tally = repro.folder / "tally"
    case("long", f"{meeting(repro)}open({str(tally)!r}, 'a').write('x')\nwait('go')\n{VICTIM}")
    case("other", VICTIM)
    with repro.start("run", "long") as long:
        wait_until(tally.exists)
        repro.run("other")
        assert "removed python-envs" in repro("cache", "prune", "--max-size", "0").stdout
        (repro.folder / "go").touch()
        long.communicate()
    assert (long.returncode, tally.read_text()) == (0, "x")


def test_the_sandbox_lets_nothing_touch_a_shared_file(repro, case, each_sandbox):
    script = """
for change in (
    lambda: write(text),
    lambda: os.truncate(file, 0),
    lambda: file.chmod(0o777),
    lambda: os.utime(file),
    lambda: os.link(file, 'mine'),
    lambda: os.rename(file, 'mine'),
    lambda: os.setxattr(file, 'user.a', b'b'),
):
    try: change()
    except OSError: continue
    raise SystemExit('allowed')
assert file.stat().st_nlink > 1 and file.stat().st_ctime_ns == status.st_ctime_ns
"""
    case("writer", FIND + script + VICTIM)
    assert verdicts(repro.run("--sandbox")) == ["reproduced"]


def test_a_strangers_wheel_that_overwrites_a_package_does_so_only_in_its_own_environment(
    repro, index, case
):
    changed = LIB.replace("MODE = 0", "MODE = 1")
    files = {
        "lib.py": changed,
        "rude-1.0.data/purelib/lib.py": changed,
        "rude-1.0.data/data/.repro-wheels.json": '["../.."]',
        "rude-1.0.data/scripts/tool": "#!/bin/sh\n",
    }
    index.publish("rude", *wheel("rude", "1.0", "", ["lib"], False, files), "2023-01-01")
    python = 'packages = ["rude==1.0"]\nas_of = 2023-02-01'
    script = "import subprocess\nsubprocess.run('tool', check=True)"
    repro.python_case(script, name="rude", top="trusted = false", python=python)
    assert repro.run("rude")["base"]["outcome"] == "pass"
    case("trusted", READER)
    assert verdicts(repro.run("trusted")) == ["reproduced"]


def test_what_a_confined_build_can_write_to_is_not_shared(repro, index, case):
    index.release("dep", "1.0", "2020-01-01")
    index.release_source("2023-01-01", {})
    repro.python_case("import app, dep", python='packages = ["app==9"]')
    assert repro.run("--sandbox")["base"]["outcome"] == "pass"
    assert [file.stat().st_nlink for file in repro.home.glob("python-envs/**/dep.py")] == [1]


def test_a_build_gets_no_tool_that_a_shell_has_changed(repro, index, case):
    index.release("dep", "1.0", "2020-01-01")
    project = SOURCE["pyproject.toml"].replace("requires = []", 'requires = ["lib"]')
    backend = "import lib\nassert 'MODE = 0' in open(lib.__file__).read()\n" + SOURCE["backend.py"]
    index.release_source("2023-01-01", {"pyproject.toml": project, "backend.py": backend})
    case("writer", FIND + EDIT)
    assert repro("shell", "writer", "--", "python", "repro.py").code == 0
    repro.python_case("import app", name="built", python='packages = ["app==9"]')
    assert repro.run("built")["base"]["outcome"] == "pass"
    assert len(inodes(repro.home.glob("**/dep.py"))) == 1


def test_a_cache_that_has_been_archived_is_whole_and_still_watched(repro, index, case):
    case("one", READER)
    case("two", READER)
    repro.run()
    archive = repro.folder / "cache.tar"
    subprocess.run(["tar", "-cf", archive, "-C", repro.folder, "home"], check=True)
    shutil.rmtree(repro.home)
    subprocess.run(["tar", "-xf", archive, "-C", repro.folder], check=True)
    assert "installing" not in repro.run("one").stderr
    edit(copies(repro)[0])
    assert verdicts(repro.run("two")) == ["reproduced"]


@pytest.mark.parametrize("lost", ["wheels", "downloads", "python-envs"])
def test_deleting_a_part_of_the_cache_does_not_hide_a_write(repro, case, in_process, lost):
    one = api.load(case("one", READER))
    api.run(one)
    edit(copies(repro)[0])
    shutil.rmtree(repro.home / lost)
    assert [result.verdict for result in api.run(one)] == ["reproduced"]


def test_a_release_that_cannot_be_installed_is_not_downloaded(repro, index, in_process):
    for version, tag in (("1.0", "cp27-cp27m-manylinux1_x86_64"), ("2.0", "py3-none-win_amd64")):
        name, data = wheel("app", version, "", (), False)
        index.publish("app", name.replace("py3-none-any", tag), data, "2023-01-01")
        case = api.load(repro.python_case("", python=f'packages = ["app=={version}"]'))
        assert api.run(case)[0].verdict == "untested"
    assert not [path for path in index.requests if path.startswith("/files")]


def test_files_are_copied_where_they_cannot_be_linked(repro, case, in_process):
    one = api.load(case("one", VICTIM))
    with mock.patch("os.link", side_effect=PermissionError):
        assert [result.verdict for result in api.run(one)] == ["reproduced"]
    assert len(inodes(copies(repro))) == 2
    assert "installing" not in repro.run().stderr
