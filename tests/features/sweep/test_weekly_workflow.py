"""The steps of the weekly workflow, against a tracker on loopback."""

import re
import shutil

from tests.support import shelf_issues as issues
from tests.support.tracker import REPOSITORY
from tests.support.workflows import WORKFLOWS, run_step


def test_the_second_week_goes_on_from_the_first_on_new_machines(repro, shelf, tracker):
    tracker.open(1, "wrap raises an error; $(touch owned)", issues.STILL_THERE)
    tracker.open(2, "Round shelves", issues.NO_PROGRAM)

    def week(name):
        def step(id_, **env):
            machine = str(repro.folder / f"{name}-{id_}-{env.get('SHARD')}")
            env |= {"GITHUB_REPOSITORY": REPOSITORY, "REPRO_HOME": machine}
            assert run_step(repro, "sweep.yml", id_, **env)[0] == 0

        step("read")
        asked = len(tracker.seen)
        for shard in "12":
            step("shard", SHARD=shard, SHARDS="2", MAX_TIME="20m", GH_TOKEN="")
        (repro.folder / "summary.md").unlink(missing_ok=True)
        step("report")
        assert len(tracker.seen) == asked
        shutil.rmtree(repro.folder / "handover")
        shutil.move(repro.folder / "found", repro.folder / "handover" / "last")
        return (repro.folder / "summary.md").read_text()

    assert "2 issues: 1 still there, 1 untested" in week("first")
    assert (repro.folder / "handover/last/cases/shelf-1/case.toml").exists()
    shelf.release("shelf", "1.4.0", "2024-09-01", issues.code_with("def wrap(width): return 0"))
    assert "was still there, and is gone in shelf 1.4.0" in week("second")
    assert [each.name for each in (repro.folder / "handover/last/cases").iterdir()] == ["shelf-1"]
    assert not (repro.folder / "owned").exists()


def test_only_the_job_that_runs_no_report_holds_a_token():
    text = (WORKFLOWS / "sweep.yml").read_text()
    reading, _, others = text.partition("\n  shard:\n")
    assert re.findall(r"\n    permissions:.*", others) == ["\n    permissions: {}"] * 2
    assert not re.search(r"token|secrets|checkout|no-sandbox", others, re.IGNORECASE)
    assert re.findall(r"actions/cache[\w/]*", text) == ["actions/cache/restore"]
    assert all("--save" in line for line in reading.splitlines() if "repro sweep" in line)
