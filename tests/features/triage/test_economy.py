"""What a triage leaves out, and what it does side by side."""

import pytest
from packaging.tags import sys_tags

from tests.support import shelf_issues as issues
from tests.support.command import PYTHON, wait_until
from tests.support.python_index import wheel

BUG = "def f(): raise ValueError('the bug is in this very function')"
FIX = "def f(): return 1"
REPORT = issues.failing("f()", "ValueError: the bug is in this very function")


def publish(index, version, code, tag="py3-none-any", python=None):
    filename, data = wheel("shelf", version, code, (), False)
    day = f"2024-{int(version.split('.')[1]) + 1:02}-01"
    index.publish("shelf", filename.replace("py3-none-any", tag), data, day, python=python)


def downloaded(index):
    return {path.split("-")[1] for path in index.requests if path.startswith("/files/")}


def test_no_release_is_fetched_that_its_metadata_rules_out_or_the_newest_vouches_for(index, triage):
    native = str(next(iter(sys_tags())))
    index.publish("shelf", "shelf-1.0.0.tar.gz", b"It would have to be compiled", "2023-01-01")
    publish(index, "1.0.1", BUG, tag="cp27-cp27mu-manylinux1_x86_64")
    publish(index, "1.0.2", BUG, tag=native, python=">=3.99")
    for minor in range(1, 9):
        publish(index, f"1.{minor}.0", BUG, tag=native)
    answer = triage(REPORT, until="bisect")
    assert downloaded(index) == {"1.1.0", "1.8.0"}
    unusable, hits = answer["bisect"][0]["timeline"]
    assert unusable["unobtainable"] == ["1.0.0", "1.0.1", "1.0.2"]
    assert (hits["verdict"], hits["first"], hits["last"]) == ("reproduced", "1.1.0", "1.8.0")


@pytest.mark.index
def test_a_fix_is_followed_into_releases_that_need_a_later_python(repro, index, triage):
    """The other Pythons come from conda-forge."""
    repro.env["REPRO_RUNTIME_SOURCES"] = "installed,conda-forge"
    publish(index, "1.1.0", BUG)
    publish(index, "1.2.0", BUG)
    for version, code in (("1.3.0", BUG), ("1.4.0", FIX), ("1.5.0", FIX)):
        publish(index, version, code, python=">=3.11")
    report = REPORT.replace(f"Python {PYTHON}", "Python 3.10")
    answer = triage(report, "--markdown", "reply.md", until="bisect")
    assert (answer["fix"]["last_bad"], answer["fix"]["first_good"]) == ("1.3.0", "1.4.0")
    reply = (repro.folder / "reply.md").read_text()
    assert ("no longer fails in shelf 1.4.0" in reply, "be installed" in reply) == (True, False)


def test_a_case_with_a_reference_is_reduced_while_another_stage_waits(repro, index):
    """The newest release never arrives, so only stages beside that one can find anything."""
    publish(index, "1.0.0", FIX)
    publish(index, "1.1.0", BUG)
    publish(index, "1.2.0", BUG)
    index.faults["/files/shelf-1.2.0"] = "stall"
    report = REPORT.replace("import shelf\n", "import shelf\nunused = 2\n")
    (repro.folder / "report.md").write_text(f"{report}\nIt works with shelf 1.0.0.\n")
    log = repro.folder / "log"
    with log.open("w") as stderr, repro.start("triage", "report.md", stderr=stderr) as process:
        try:
            wait_until(lambda: "so far: Reproduced." in log.read_text())
            wait_until(lambda: any(repro.home.glob("notes/triages/*")))
            assert "stage: reduce" in log.read_text()
            assert "stage: bisect" not in log.read_text()
            process.terminate()
            assert process.wait(100) == 130
        finally:
            process.kill()
