"""The cache keeps within its bound, and never loses what is in use."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from orchestrator import api
from orchestrator.engine.engine import Engine
from orchestrator.envs import pruning, sharing, usage
from orchestrator.envs.cache import Cache
from orchestrator.envs.leases import Lease
from orchestrator.spec.cells import make_cell
from orchestrator.store.logs import save_log
from orchestrator.support.task import Task

MIB = 2**20


def on_disk(*folders):
    done = subprocess.run(["du", "-scB1", *folders], capture_output=True, text=True, check=True)
    return int(done.stdout.split()[-2])


def add(home, name, size=MIB, used=None):
    """An entry that a finished command has made."""

    def build(folder):
        (folder / "data").write_bytes(os.urandom(size))
        return {}

    cache = Cache(home)
    with cache.lease:
        cache.ensure(*name.split("/"), build, Task())
    if used:
        os.utime(home / name, (used, used))


def names(home):
    return {entry.name for entry in usage.entries(Cache(home))}


@pytest.fixture
def cells(repro, index):
    """A function from a number to a cell whose environment takes a mebibyte of its own."""
    index.release("common", "1.0", "2020-01-01", f"# {'c' * MIB}")
    for number in range(5):
        index.release("app", f"1.{number}", "2020-01-02", f"# {'a' * MIB}", ["common"])

    def cell(number):
        python = f'packages = ["app==1.{number}"]\nas_of = 2020-02-01'
        folder = repro.python_case(
            "import app, common", name=f"v{number}", top='expect = "correct"', python=python
        )
        return make_cell(api.load(folder))

    return cell


def test_the_least_recently_used_go_first_but_never_what_is_leased(tmp_path):
    for used, name in enumerate(("runtimes/leased", "builds/old", "julia-layers/new"), 1):
        add(tmp_path, name, used=used)
    with Lease(tmp_path) as lease:
        lease.take("runtimes/leased")
        with Lease(tmp_path) as second:
            second.take("runtimes/leased")
        os.utime(tmp_path / "runtimes/leased", (1, 1))
        pruning.prune(Cache(tmp_path), int(2.5 * MIB), None)
        assert names(tmp_path) == {"runtimes/leased", "julia-layers/new"}
    pruning.prune(Cache(tmp_path), 0, None)
    assert names(tmp_path) == set()


def test_an_entry_that_cannot_be_removed_does_not_keep_the_others(tmp_path):
    add(tmp_path, "builds/stuck", used=1)
    add(tmp_path, "builds/other", used=2)
    with mock.patch("shutil.rmtree", wraps=shutil.rmtree) as rmtree:
        rmtree.side_effect = [PermissionError(), mock.DEFAULT]
        done = pruning.prune(Cache(tmp_path), 0, None)
    assert (names(tmp_path), len(done.errors)) == ({"builds/stuck"}, 1)


def test_only_entries_that_may_have_grown_are_walked_again(tmp_path):
    add(tmp_path, "builds/one")
    cache = Cache(tmp_path)
    cache.use("downloads/conda").mkdir(parents=True)
    usage.entries(cache)
    (cache.use("downloads/conda") / "package").write_bytes(os.urandom(MIB))
    os.utime(tmp_path / "downloads/conda", (1, 1))
    with mock.patch.object(usage, "walk", wraps=usage.walk) as walk:
        assert usage.size_of(usage.entries(cache)) > 2 * MIB
    assert [call.args[0] for call in walk.call_args_list] == [f"{tmp_path}/downloads/conda"]


def test_a_file_that_runtimes_share_counts_once_whichever_are_left(tmp_path):
    add(tmp_path, "runtimes/one", used=1)
    add(tmp_path, "runtimes/two", size=0, used=2)
    os.link(tmp_path / "runtimes/one/data", tmp_path / "runtimes/two/link")
    assert usage.size_of(usage.entries(Cache(tmp_path))) == pytest.approx(MIB, rel=0.1)
    done = pruning.prune(Cache(tmp_path), int(0.9 * MIB), None)
    assert (len(done.removed), done.left) == (2, 0)


@pytest.mark.parametrize(("free", "bound"), [(500, 20), (12, 7)])
def test_the_default_is_less_where_the_disk_is_short(tmp_path, monkeypatch, free, bound):
    monkeypatch.delenv(usage.VARIABLE, raising=False)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * 2**30))
    assert usage.bound(tmp_path / "new", used=2 * 2**30) == bound * 2**30


@pytest.mark.parametrize("command", ["run", "cache", "doctor"])
def test_a_bad_bound_is_an_error(repro, command):
    repro.python_case("")
    done = repro(command, env={usage.VARIABLE: "plenty"})
    assert (done.code, "REPRO_MAX_CACHE" in done.stderr, done.stdout) == (2, True, "")


def test_room_is_left_for_the_next_build(tmp_path, monkeypatch):
    for used in range(1, 20):
        add(tmp_path, f"builds/{used}", used=used)
    monkeypatch.setenv(usage.VARIABLE, "20MiB")
    pruning.keep_within_bound(Cache(tmp_path))
    assert 17 * MIB < on_disk(tmp_path) < 18 * MIB


def test_a_wheel_stays_if_an_environment_has_linked_it_since_the_cache_was_listed(
    repro, cells, in_process
):
    with Engine(1) as engine:
        engine.run_one(cells(0))
    listed = [each for each in usage.entries(Cache(repro.home)) if each.kind == "wheels"]
    with mock.patch.object(usage, "entries", return_value=listed):
        done = pruning.prune(Cache(repro.home), 0, None)
    assert (len(done.removed), len(done.in_use)) == (0, 2)


def test_a_search_lets_go_and_an_environment_that_was_pruned_is_built_again(
    repro, cells, in_process
):
    os.environ[usage.VARIABLE] = "4MiB"
    with Engine(1) as engine:
        for number in (0, 1, 2, 3, 0):
            with engine.scope() as scope:
                assert scope.run_one(cells(number)).verdict == "correct"
            assert on_disk(repro.home) < 6 * MIB
        held = engine.result(engine.environment(cells(4)))
        for number, repeat in ((1, 1), (2, 1), (3, 1), (1, 2)):
            cell = replace(cells(number), repeat=repeat)
            assert engine.run_one(cell).verdict == "correct"
        assert len(list(repro.home.glob("python-envs/*"))) == 2
        assert held.parts[0].folder.exists()


def test_a_command_that_needs_more_finishes_and_leaves_one_environment(repro, cells):
    for number in range(3):
        cells(number)
    repro.env[usage.VARIABLE] = "1KiB"
    done = repro.run()
    assert [result["verdict"] for result in done.results] == ["correct"] * 3
    assert all(Path(result["log"]).exists() for result in done.results)
    assert len(list(repro.home.glob("python-envs/*"))) == 1
    assert len(list(repro.home.glob("downloads/wheels/archive-v0/*"))) == 2
    assert (repro.home / "history.sqlite").exists()
    assert "The bound is 1.0 kB" in repro("cache").stdout


def test_the_kept_sizes_are_what_the_disk_says(repro, cells, in_process):
    with Engine(1) as engine:
        for number in (0, 1):  # two uvs that fetch one wheel at once each keep a copy
            engine.run_one(cells(number))
    kinds = (repro.home / kind for kind in usage.KINDS if (repro.home / kind).exists())
    size = usage.size_of(usage.entries(Cache(repro.home)))
    assert size == pytest.approx(on_disk(*kinds), rel=0.03)
    assert size < 4.5 * MIB


def test_wheels_wait_for_a_running_uv_and_nothing_goes_in_their_place(tmp_path):
    unpacked = tmp_path / "downloads/wheels/archive-v0/from-a-release"
    unpacked.mkdir(parents=True)
    (unpacked / "data").write_bytes(os.urandom(MIB))
    os.utime(unpacked, (1, 1))
    add(tmp_path, "builds/recent")
    with Lease(tmp_path) as lease:
        lease.take(sharing.IN_USE)
        assert pruning.prune(Cache(tmp_path), int(1.5 * MIB), None).removed == []
    done = pruning.prune(Cache(tmp_path), int(1.5 * MIB), None)
    assert [entry.name for entry in done.removed] == ["wheels/from-a-release"]
    assert not unpacked.exists()


def test_logs_stay_while_their_command_runs(repro):
    log = save_log(repro.home, "label", "text")
    assert "kept logs/" in repro("cache", "prune", "--max-size", "0").stdout
    assert Path(log).exists()
