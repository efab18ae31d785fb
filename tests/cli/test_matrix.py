import json
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from orchestrator.spec.case import load_case
from orchestrator.spec.matrix import matrix_cells, parse_axes
from orchestrator.support.errors import UsageError
from tests.support.command import wait_until
from tests.support.results import raw, write

VARIANTS = """
[variants.other]
args = ["other"]
[variants.smoke]
args = ["smoke"]
control = true
"""


def labels(repro, tables, variants=(), given=()):
    case = load_case(
        repro.python_case("pass", python='packages = ["my-lib==1.0"]', more=VARIANTS + tables)
    )
    return sorted(
        cell.label.removeprefix("case/")
        for cell in matrix_cells([case], variants, parse_axes(given))
    )


def test_a_case_without_a_matrix_gives_its_pinned_cells(repro):
    assert labels(repro, "") == ["base", "other", "smoke"]


def test_each_table_is_a_cross_product_and_no_cell_comes_twice(repro):
    tables = """
[[matrix]]
my-lib = ["1.0", "2.0"]
extra = ["3", "4"]
variants = ["base"]
[[matrix]]
my-lib = ["2.0"]
extra = ["4"]
"""
    crossed = [
        f"{name} [extra={a}, my-lib={b}]"
        for name in ("base", "smoke")
        for a in "34"
        for b in ("1.0", "2.0")
    ]
    assert labels(repro, tables) == sorted([*crossed, "other [extra=4, my-lib=2.0]"])


@pytest.mark.parametrize(
    "given", [["My_Lib=5,6"], ["my-lib=5", "my-lib=6,5"], ["python:my-lib=5,6"]]
)
def test_with_takes_the_place_of_an_axis_however_it_is_spelt(repro, given):
    found = labels(repro, '[matrix]\nmy-lib = ["1.0", "2.0"]', ["base"], given)
    assert found == [f"{name} [my-lib={version}]" for name in ("base", "smoke") for version in "56"]


def test_a_named_variant_that_no_table_lists_runs_at_its_pins(repro):
    assert labels(repro, '[matrix]\nmy-lib = ["2.0"]\nvariants = ["base"]', ["other"]) == [
        "other",
        "smoke",
    ]


@pytest.mark.parametrize("text", ["lib", "lib=", "lib=1,,2", "lib=1,two", "=1"])
def test_a_bad_axis_is_refused(text):
    with pytest.raises(UsageError, match="--with"):
        parse_axes([text])


def test_a_huge_product_is_refused_before_it_is_made(repro):
    with pytest.raises(UsageError, match="3,000,000 cells"):
        labels(repro, "", given=[f"{name}={','.join(map(str, range(100)))}" for name in "abc"])


def test_a_matrix_is_run_resumed_compared_and_remembered(repro, index, tmp_path):
    index.release("lib", "1.0", "2024-01-01")
    index.release("lib", "2.0", "2024-02-01")
    runs = tmp_path / "runs"
    script = f"""
        import lib
        print(lib.VERSION, file=open({str(runs)!r}, "a"), flush=True)
        assert lib.VERSION != "2.0", "the bug"
    """
    repro.python_case(
        script,
        top='affects = { lib = ">=2" }',
        python='packages = ["lib==2.0"]',
        bug='outcome = "error"\nmatch = "AssertionError: the bug"',
        more='[matrix]\nlib = ["1.0", "2.0", "latest"]',
    )
    first = repro("matrix", "--json", "first.json")
    assert first.code == 0, first
    grid = [" ".join(line.split()) for line in first.stdout.splitlines()[1:5]]
    assert grid == [
        "versions base",
        "lib 1.0 correct",
        "lib 2.0 reproduced",
        "lib latest (2.0) reproduced",
    ]
    assert len(list((repro.home / "python-envs").iterdir())) == 2

    index.release("lib", "3.0", "2024-03-01")
    runs.unlink()
    second = repro("matrix", "--resume", "--baseline", "first.json", "--json", "-")
    assert runs.read_text() == "3.0\n"
    assert [each["reused"] for each in second.results] == [True, True, False]
    (change,) = second.json["changes"]
    assert (change["kind"], change["with"]) == ("fixed", {"lib": "latest"})
    assert change["also_changed"] == {"lib": ["2.0", "3.0"]}
    assert second.code == 1
    assert "FIXED case/base [lib=latest]" in second.stderr

    (tmp_path / "second.json").write_text(second.stdout)
    third = repro("matrix", "--resume", "--baseline", "second.json")
    assert (third.code, "1 unexpected" in third.stdout, "nothing changed" in third.stdout) == (
        0,
        True,
        True,
    )

    assert (
        repro("history", "cases/case", "--limit", "1", "--json", "-")["base"]["versions"]["lib"]
        == "3.0"
    )
    shutil.rmtree(tmp_path / "cases" / "case")
    rows = repro("history", "case").stdout.splitlines()[2:]
    assert [row.split()[-1] for row in rows].count("fixed") == 1
    assert (len(rows), rows[0].split()[-1]) == (4, "fixed")
    assert "did you mean 'case'" in repro("history", "csae").stderr


def test_controls_run_first_and_cells_with_quick_controls_last(repro, tmp_path):
    order = tmp_path / "order"
    for name, seconds in (("a-quick", 0), ("b-slow", 3)):
        script = f"""
            import sys, time
            print({name!r}, *sys.argv[1:], file=open({str(order)!r}, "a"), flush=True)
            time.sleep({seconds} * len(sys.argv[1:]))
        """
        repro.python_case(
            script, name=name, more='[variants.smoke]\nargs = ["smoke"]\ncontrol = true'
        )
    results = repro("matrix", "-j1", "--json", "-").results
    assert order.read_text().splitlines() == ["a-quick smoke", "b-slow smoke", "b-slow", "a-quick"]
    assert [each["case"] for each in results] == ["a-quick", "a-quick", "b-slow", "b-slow"]


def test_an_interrupted_shard_keeps_what_finished_and_resumes(repro, tmp_path):
    started = tmp_path / "started"
    script = f"""
        import pathlib, sys, time
        if sys.argv[1:] and not pathlib.Path({str(started)!r}).exists():
            pathlib.Path({str(started)!r}).touch()
            time.sleep(600)
    """
    repro.python_case(script, top='expect = "correct"', more='[variants.slow]\nargs = ["wait"]')
    flags = (
        "-j1",
        "--shard",
        "1/1",
        "--baseline",
        write(tmp_path / "old.json", [raw()]),
        "--json",
        "shard.json",
    )
    with repro.start("matrix", *flags) as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    saved = json.loads((tmp_path / "shard.json").read_text())
    assert (process.returncode, saved["interrupted"], saved["changes"][0]["kind"]) == (
        130,
        True,
        "fixed",
    )
    assert repro("report", "shard.json").code == 2
    repro("matrix", *flags, "--resume")
    assert [each["reused"] for each in repro("report", "shard.json", "--json", "-").results] == [
        True,
        False,
    ]


def test_a_history_from_a_newer_release_is_refused_untouched(repro):
    repro.python_case("pass")
    repro.home.mkdir()
    with closing(sqlite3.connect(path := repro.home / "history.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    for done in (repro("history", "case"), repro("matrix", "--resume")):
        assert (done.code, "newer" in done.stderr) == (2, True)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("format", "target", "complaint"), [(2, "new.json", "newer"), (1, "old.json", "inputs")]
)
def test_a_baseline_is_checked_before_anything_runs_and_is_never_written(
    repro, format, target, complaint
):
    repro.python_case("pass")
    (baseline := repro.folder / "old.json").write_text(
        text := json.dumps({"format": format, "results": []})
    )
    done = repro("matrix", "--baseline", baseline, "--json", target)
    assert (done.code, complaint in done.stderr) == (2, True)
    assert (baseline.read_text(), repro.home.exists()) == (text, False)
