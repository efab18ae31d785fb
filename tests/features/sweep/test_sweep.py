import json
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support import shelf_issues as issues
from tests.support.command import PYTHON, wait_until
from tests.support.python_index import wheel

HANGS = issues.failing("show(__import__('time').sleep(900))", issues.ROW.format(0))


def states(found):
    return {name: issue["state"] for name, issue in found.items()}


def runs(repro):
    with closing(sqlite3.connect(repro.home / "history.sqlite")) as history:
        return history.execute("select count(*) from results").fetchone()[0]


def test_each_issue_gets_its_state_and_what_is_found_is_kept(repro, shelf, save, sweep):
    save(
        {
            "1": issues.FIXED,
            "2": issues.STILL_THERE,
            "3": issues.GONE,
            "4": issues.CHANGED,
            "5": issues.BADLY_FIXED,
            "6": issues.NOT_REPRODUCED,
            "7": issues.NO_PROGRAM,
            "8": issues.failing("draw(5)", issues.ROW.format(5)),
            "9": issues.wrong("total([1, 2, 3])", 5, 6),
            "10": issues.wrong("total([10, 20])", 29, 30),
            "11": issues.wrong("count([7, 8, 9])", 4, 3),
        }
    )
    found = sweep("reports", "--markdown", "page.md")
    fix = {"shelf": "1.2.0"}
    assert {name: (e["state"], e["fixed_in"], e["duplicates"]) for name, e in found.items()} == {
        "1": ("fixed", fix, ["8"]),
        "2": ("still_there", {}, []),  # the same words as 1, from another function
        "3": ("gone", fix, []),
        "4": ("changed", {}, []),
        "5": ("changed", {}, []),  # it no longer raises, but 1.0.0 shows that it is wrong
        "6": ("not_reproduced", {}, []),
        "7": ("untested", {}, []),
        "8": ("fixed", fix, ["1"]),
        "9": ("fixed", fix, ["10"]),
        "10": ("fixed", fix, ["9"]),
        "11": ("fixed", fix, []),  # the same releases as 9, in another operation
    }
    assert not any(each["or_earlier"] for each in found.values())
    assert list(found) == [str(number) for number in range(1, 12)]
    assert found["1"]["title"] == "show raises an error"
    assert "It was fixed in shelf 1.2.0" in found["1"]["reply"]
    assert "Could you post a whole program" in found["7"]["reply"]
    kept = {each.name for each in (repro.folder / "cases").iterdir()}
    assert kept == {each["case"] for each in found.values()} - {None} == found.keys() - {"6", "7"}

    nightly = repro("matrix", "1", "2", "--json", "-")
    newest = {each["case"]: each["verdict"] for each in nightly.results if each["with"]}
    assert (nightly.code, newest["2"]) == (0, "reproduced")
    assert {"1.3.0": "correct"}.items() <= {
        each["versions"]["shelf"]: each["verdict"]
        for each in nightly.results
        if each["case"] == "1"
    }.items()

    page = (repro.folder / "page.md").read_text()
    command = next(each for each in page.split("`") if each.startswith("repro export 9 "))
    assert repro(*shlex.split(command)[1:]).code == 0


def test_a_later_sweep_runs_only_what_changed_and_leads_with_it(repro, shelf, save, sweep):
    save({"open": issues.STILL_THERE, "other": issues.NOT_REPRODUCED, "wish": issues.NO_PROGRAM})
    first = sweep()
    before = runs(repro)
    done = repro("sweep", "reports", "--markdown", "reports/page.md", "--html", "reports/page.html")
    assert "reading 1" not in done.stderr
    assert "No issue has changed its state." in (repro.folder / "reports/page.md").read_text()

    save({"open": issues.STILL_THERE.replace("\n", "\r\n")})
    assert {name: each["reply"] for name, each in sweep().items()} == {
        name: each["reply"] for name, each in first.items()
    }
    assert runs(repro) == before

    shelf.release("shelf", "1.4.0", "2024-09-01", issues.code_with("def wrap(width): return 0"))
    save({"wish": issues.CHANGED})
    found = sweep("reports", "--markdown", "page.md")
    assert states(found) == {"open": "gone", "other": "not_reproduced", "wish": "changed"}
    assert found["open"]["fixed_in"] == {"shelf": "1.4.0"}
    lead = (repro.folder / "page.md").read_text().split("\n## ")[1]
    assert lead.splitlines() == [
        "Since the last sweep",
        "",
        "- open wrap raises an error: was still there, and is gone in shelf 1.4.0",
        "- wish stack raises an error: was untested, and is changed",
    ]

    save({"wish": issues.CHANGED.replace("stack([1])", "stack([2])")})
    shutil.rmtree(repro.folder / "cases" / "open")
    sweep()
    assert sorted(each.name for each in (repro.folder / "cases").iterdir()) == ["open", "wish"]
    assert "stack([2])" in (repro.folder / "cases/wish/repro.py").read_text()


def test_a_build_is_tried_in_place_of_the_newest_release(repro, shelf, save, sweep):
    def build(more):
        name, data = wheel("shelf", "1.3.0", issues.code_with(more), (), False)
        (repro.folder / name).write_bytes(data)
        return f"shelf=./{name}"

    save({"open": issues.STILL_THERE})
    assert states(sweep()) == {"open": "still_there"}
    case = (repro.folder / "cases/open/case.toml").read_text()
    mended = sweep("reports", "--with", build("def wrap(width): return 0"), "--html", "page.html")
    issue = mended["open"]
    assert (issue["state"], issue["was"], issue["fixed_in"]) == ("gone", "still_there", {})
    assert "With the build of shelf" in issue["reply"]
    assert (repro.folder / "cases/open/case.toml").read_text() == case
    assert str(repro.folder) not in json.dumps(issue) + (repro.folder / "page.html").read_text()
    assert states(sweep("reports", "--with", build(""))) == {"open": "still_there"}
    assert sweep()["open"]["was"] == "still_there"


def test_a_fix_after_a_release_that_cannot_be_tested_may_be_earlier(repro, index, save, sweep):
    issues.release_shelf(index, ("1.0.0", "1.1.0", "1.3.0"))
    index.release("shelf", "1.2.0", "2024-02-15", "", requires=["nowhere"])
    save({"1": issues.FIXED})
    (issue,) = sweep("reports", "--markdown", "page.md").values()
    assert (issue["fixed_in"], issue["or_earlier"]) == ({"shelf": "1.3.0"}, True)
    assert "**fixed in shelf 1.3.0 or earlier**" in (repro.folder / "page.md").read_text()


def test_a_cap_on_a_dependency_is_not_called_a_fix(index, save, sweep):
    error = "ValueError: the lower layer has refused this row"
    index.release("low", "1.0", "2024-01-01", "def f(): return 1")
    index.release("low", "2.0", "2024-02-01", f"def f(): raise ValueError({error[12:]!r})")
    index.release("shelf", "1.1.0", "2024-02-10", "from low import f", ["low"])
    index.release("shelf", "1.2.0", "2024-03-01", "from low import f", ["low<2"])
    save({"capped": issues.failing("f()", error)})
    issue = sweep()["capped"]
    assert (issue["state"], issue["fixed_in"]) == ("changed", {})
    assert "no fix" in issue["reply"]


def test_an_index_that_is_down_costs_no_answer_and_is_not_remembered(repro, shelf, save, sweep):
    save({"open": issues.STILL_THERE})
    shelf.faults["/"] = 503
    assert states(sweep()) == {"open": "untested"}
    shelf.faults.clear()
    assert states(sweep()) == {"open": "still_there"}
    shelf.faults["/"] = 503
    answer = repro("sweep", "reports", "--json", "-").json
    assert answer["issues"][0]["state"] == "still_there"
    assert "releases of shelf could not be listed" in answer["notes"][0]


def test_reports_that_cannot_be_read_cost_only_themselves_and_no_environment(repro, save, sweep):
    save({"wish": issues.NO_PROGRAM, "flood": "x " * 2**20, "empty": "", ".hidden": "x"})
    (repro.folder / "reports" / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    found = sweep()
    assert states(found) == dict.fromkeys(["empty", "flood", "picture", "wish"], "untested")
    assert "larger than the limit" in found["flood"]["finding"]
    assert "is not UTF-8 text" in found["picture"]["finding"]
    assert str(repro.folder) not in json.dumps(found)
    assert not (repro.home / "python-envs").exists()
    assert not (repro.folder / "cases").exists()


def test_a_report_that_is_named_like_a_module_is_not_imported(repro, save):
    save({"wish": issues.NO_PROGRAM})
    for name in ("random", "requests"):
        (repro.folder / "reports" / f"{name}.py").write_text("open('/dev/null/imported', 'w')")
    command = [Path(sys.executable).with_name("repro"), "sweep", ".", "--json", "-"]
    done = subprocess.run(command, cwd=repro.folder / "reports", env=repro.env, capture_output=True)
    assert (done.returncode, b"NotADirectoryError: [Errno" in done.stderr) == (0, False)
    assert "No Python or Julia program" in json.loads(done.stdout)["issues"][-1]["finding"]


def script_of(process):
    """A script of the sweep's that sleeps, once there is one."""
    for each in psutil.Process(process.pid).children(recursive=True):
        try:
            if each.name().startswith("python") and each.cmdline()[-1].endswith("repro.py"):
                return each
        except (psutil.Error, IndexError):
            continue
    return None


def answer_in(file):
    return {each["id"]: each for each in json.loads(file.read_text())["issues"]}


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_sweep_that_is_stopped_leaves_a_page_and_no_script(repro, shelf, save, stop, code):
    save({"1": issues.NO_PROGRAM, "2": HANGS})
    file = repro.folder / "sweep.json"
    with repro.start("sweep", "reports", "--json", file, "-j", "1") as process:
        try:
            script = wait_until(lambda: script_of(process))
            process.send_signal(stop)
            process.communicate(timeout=100)
        finally:
            process.kill()
    wait_until(lambda: not script.is_running() or script.status() == psutil.STATUS_ZOMBIE)
    assert (process.returncode, answer_in(file)["2"]["state"]) == (code, "pending")
    (repro.folder / "reports" / "2.md").unlink()
    resumed = repro("sweep", "reports", "--json", "-")
    assert resumed.json["issues"][0]["state"] == "untested"
    assert "1: untested" not in resumed.stderr


def test_a_turn_whose_process_dies_costs_only_its_issue(repro, shelf, save):
    save({"1": HANGS, "2": issues.STILL_THERE})
    with repro.start("sweep", "reports", "--json", "-", "-j", "1") as process:
        try:
            script = wait_until(lambda: script_of(process))
            forked = [each for each in script.parents() if "forkserver" in each.cmdline()[-1]]
            forked[0].kill()
            stdout, _ = process.communicate(timeout=600)
        finally:
            process.kill()
    first, second = json.loads(stdout)["issues"]
    assert (first["state"], second["state"]) == ("untested", "still_there")
    assert "its process ended" in first["finding"]


def test_with_no_time_at_all_there_is_still_a_page(repro, shelf, save, sweep):
    save({"1": HANGS})
    assert states(sweep("reports", "--max-time", "0.01", "--markdown", "page.md")) == {
        "1": "pending"
    }
    assert "has not finished, with 1 to go" in (repro.folder / "page.md").read_text()


def test_shards_merge_into_the_whole_with_duplicates_across_them(repro, shelf, save):
    other = issues.failing("wrap(7)", issues.ROW.format(7))
    save({"1": issues.STILL_THERE, "2": other, "wish": issues.NO_PROGRAM})
    for number in (1, 2, 3):
        assert (
            repro("sweep", "reports", "--shard", f"{number}/3", "--json", f"{number}.json").code
            == 0
        )
    merged = repro("report", "1.json", "2.json", "3.json", "--json", "-", "--html", "page.html")
    assert (merged.code, merged.json["shard"]) == (0, None)
    assert {each["id"]: each["duplicates"] for each in merged.json["issues"]} == {
        "1": ["2"],
        "2": ["1"],
        "wish": [],
    }
    assert "Likely duplicates" in (repro.folder / "page.html").read_text()
    part = repro("report", "1.json", "2.json", "--markdown", "-")
    assert (part.code, "Incomplete: shard 3/3 is missing" in part.stdout) == (2, True)

    (repro.folder / "last.json").write_text(merged.stdout)
    elsewhere = {"REPRO_HOME": str(repro.folder / "elsewhere")}
    later = repro("sweep", "reports", "--baseline", "last.json", "--json", "-", env=elsewhere)
    assert [each["was"] for each in later.json["issues"]] == ["still_there"] * 2 + ["untested"]
    assert not (repro.folder / "elsewhere" / "python-envs").exists()


def test_since_leaves_out_the_saved_reports_that_are_older(save, sweep):
    dated = "Date: {}\n\nPlease add round shelves, for Python " + PYTHON
    save({"old": dated.format("2023-01-01"), "new": dated.format("2024-06-01"), "undated": "Hm"})
    assert list(sweep("reports", "--since", "2024-01-01")) == ["new", "undated"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nowhere"], "neither a folder nor of the form OWNER/REPO"),
        (["reports/1.md"], "for one report, use `repro triage"),
        (["reports", "--label", "bug"], "saved reports have no labels"),
        (["reports", "--since", "May"], "--since: May is not a date"),
        (["reports", "--shard", "3/2"], "write it as I/N"),
        (["reports", "--max-time", "soon"], "--max-time"),
        (["reports", "--markdown", "reports/1.md"], "one of the inputs"),
        (["reports", "--cases", "reports/1.md"], "cannot write"),
        (["reports", "--save", "copy"], "--save goes with a repository"),
        (["twice"], "would have the same id"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(repro, save, args, message):
    save({"1": issues.FIXED})
    twice = shutil.copytree(repro.folder / "reports", repro.folder / "twice")
    (twice / "1.txt").write_text("Another report")
    done = repro("sweep", *args)
    assert (done.code, message in done.stderr) == (2, True), done
    assert (repro.folder / "reports" / "1.md").read_text() == issues.FIXED
