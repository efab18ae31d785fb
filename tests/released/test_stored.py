"""What the release stored opens whole: every value comes back."""

import json
import platform
import sys

import pytest

from orchestrator import api
from tests.released.stored import (
    FIXTURES,
    losses,
    publish_julia_packages,
    read,
    restore_history,
)
from tests.released.surface import values_of

CASES = read("cases.json")


def in_order(results):
    return sorted(results, key=lambda each: (each["case"], each["variant"], str(each["with"])))


def report(repro, *files):
    return repro("report", *(FIXTURES / file for file in files), "--json", "-")


def history(repro, case):
    """Oldest first."""
    return repro("history", case, "--json", "-").results[::-1]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("name", CASES)
def test_a_case_loads_with_every_value_and_default(name):
    case = api.load(name, cases=FIXTURES / "cases")
    assert losses(CASES[name], values_of(case)) == []


def test_a_case_means_what_it_meant(repro, project):
    def meaning(result):
        keys = ("variant", "with", "control", "outcome", "cause", "verdict", "symptom", "known")
        return {key: result[key] for key in (*keys, "expected", "as_expected", "script_sha256")}

    then, now = read("results.json")["results"], repro.run("lookup").results
    assert [*map(meaning, in_order(now))] == [*map(meaning, in_order(then))]
    assert {each["variant"]: each["outcome"] for each in repro.run("sums").results} == {
        "base": "wrong_result",
        "close": "pass",
        "refused": "expected_error",
    }


def test_the_locks_still_fit_their_cases(repro):
    done = repro("check", "--cases", FIXTURES / "cases")
    assert done.code == 0, done


@pytest.mark.parametrize(
    ("case", "file", "old", "new"),
    [
        ("lookup", "cases/lookup/case.toml", "2020-04-20", "2020-04-21"),
        ("embedded", "cases/embedded/case.toml", 'Extra = "0.1"', 'Extra = "0.1.0"'),
        ("shared-project", "julia_envs/app/Project.toml", '"=1.0.0"', '"= 1.0.0"'),
    ],
)
def test_a_lock_still_knows_what_it_was_made_from(repro, project, case, file, old, new):
    edit(project / file, old, new)
    done = repro("check", case)
    assert (done.code, "stale" in done.stderr) == (2, True), done


def test_a_python_lock_gives_its_versions_and_its_date(repro, project, index):
    index.release("dep", "1.9", "2020-04-01")  # resolving again would take this
    base = repro.run("lookup", "--variant", "base")["base"]
    assert (base["versions"]["app"], base["versions"]["dep"]) == ("1.3", "1.0")
    assert (base["verdict"], base["as_of"]) == ("reproduced", "2020-04-20")


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="on another platform, a lock holds only its versions",
)
def test_a_python_lock_refuses_a_wheel_with_another_hash(repro, project, index):
    index.release("dep", "1.0", "2020-01-01", "TAMPERED = True")
    base = repro.run("lookup", "--variant", "base")["base"]
    assert (base["verdict"], base["cause"]) == ("untested", "broken")


@pytest.mark.julia
def test_a_julia_lock_gives_its_versions_and_its_date(repro, project, world, real_julia):
    repro.put_on_path(real_julia("1.10.4"))
    publish_julia_packages(world)
    world.release("Dep", "1.1.0", "2020-02-02")  # resolving again would take this
    base = repro.run("shared-project")["base"]
    assert (base["verdict"], base["as_of"]) == ("correct", "2020-03-01"), base
    assert (base["versions"]["App"], base["versions"]["Dep"]) == ("1.0.0", "1.0.0")


@pytest.mark.parametrize("file", ["results.json", "unreachable.json", "merged.json"])
def test_a_results_file_comes_back_whole(repro, file):
    stored, opened = read(file), report(repro, file).json
    for each in (stored, opened):
        each["results"] = in_order(each["results"])
        del each["format"]  # what is written now may have a later one
    assert losses(stored, opened) == []


def test_shards_merge_whole_and_know_what_is_missing(repro):
    stored = read("shard-1.json")["results"] + read("shard-2.json")["results"]
    both, one = report(repro, "shard-2.json", "shard-1.json"), report(repro, "shard-1.json")
    assert (both.code, both.json["incomplete"]) == (0, [])
    assert losses(in_order(stored), in_order(both.results)) == []
    assert (one.code, "2/2" in one.json["incomplete"][0]) == (2, True)


def test_a_results_file_serves_as_a_baseline(repro):
    shards = FIXTURES.glob("shard-*.json")
    done = repro("report", *shards, "--baseline", FIXTURES / "old.json", "--json", "-")
    assert losses(read("merged.json")["changes"], done.json["changes"]) == []
    assert done.code == 1


@pytest.mark.parametrize("file", ["bisect.json", "bisect-commits.json"])
def test_a_bisect_file_comes_back_whole(repro, file):
    stored, (opened,) = read(file), report(repro, file).json["bisections"]
    del stored["format"]
    assert losses(stored, opened) == []


def test_stored_files_make_every_report(repro):
    outputs = ["--html", "out.html", "--markdown", "out.md", "--junit", "out.xml"]
    done = repro("report", FIXTURES / "results.json", FIXTURES / "bisect.json", *outputs)
    assert done.code == 3, done
    for name in outputs[1::2]:
        assert "ZeroDivisionError" in (repro.folder / name).read_text(encoding="utf-8")


def test_a_history_comes_back_whole_and_in_order(repro):
    stored = restore_history(repro.home)
    for case in ("lookup", "sums"):
        assert losses([each for each in stored if each["case"] == case], history(repro, case)) == []


def test_a_history_keeps_its_results_when_more_are_added(repro, project):
    stored = [each for each in restore_history(repro.home) if each["case"] == "sums"]
    repro.run("sums", "--variant", "close")
    *earlier, added = history(repro, "sums")
    assert losses(stored, earlier) == []
    assert added["variant"] == "close"


def test_a_result_that_was_waiting_for_a_locked_history_is_added(repro):
    restore_history(repro.home)
    waiting = read("results.json")["results"][0] | {"case": "waiting"}
    pending = repro.home / "history-pending"
    pending.mkdir()
    (pending / "1798365200000000000-5a1c9e07.json").write_text(json.dumps(waiting))
    assert losses([waiting], history(repro, "waiting")) == []
