import json
import shutil
from collections import Counter

import pytest

from orchestrator.features.ci.shards import batches, parse_shard, split, take
from orchestrator.spec.catalog import select
from orchestrator.spec.matrix import matrix_cells
from orchestrator.support.errors import UsageError


def add_case(repro, name, package, versions, variants=0, more="", top=""):
    tables = "".join(f'[variants.v{n}]\nargs = ["{n}"]\n' for n in range(variants))
    matrix = f"[matrix]\n{package} = {json.dumps([f'{n}.0' for n in range(1, versions + 1)])}"
    repro.python_case(
        "pass",
        name=name,
        top=top,
        python=f'packages = ["{package}==1.0"]',
        more=tables + more + matrix,
    )


def cells_in(folder):
    return matrix_cells(select(root=folder / "cases"))


@pytest.fixture
def cells(repro):
    for number in range(9):
        add_case(repro, f"case-{number}", f"lib{number % 7}", 1 + number % 4, number % 3)
    add_case(
        repro, "guarded", "lib9", 3, 1, '[variants.smoke]\ncontrol = true\nwith = { extra = "1" }\n'
    )
    return cells_in(repro.folder)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 100])
def test_shards_cover_each_cell_once_keep_environments_whole_and_are_balanced(cells, count):
    shards = split(cells, count)
    assert Counter(cell for shard in shards for cell in shard.cells) == Counter(cells)
    where = {cell: number for number, shard in enumerate(shards) for cell in shard.cells}
    environments = {(str(cell.request), where[cell]) for cell in cells}
    assert len(environments) == len(dict(environments))
    assert all(where[control] == where[cell] for cell in cells for control in cell.controls)
    sizes = [len(shard.cells) for shard in shards]
    assert max(sizes) - min(sizes) <= (len(batches(cells)[0].cells) if count > 3 else 1)


def test_the_split_depends_on_neither_the_folder_nor_the_order(repro, cells, tmp_path):
    shutil.copytree(repro.folder / "cases", tmp_path / "elsewhere" / "cases")
    (here, label), (there, other) = (
        take(cells, 2, 3),
        take(cells_in(tmp_path / "elsewhere")[::-1], 2, 3),
    )
    assert ({cell.label for cell in here}, label) == ({cell.label for cell in there}, other)
    (repro.folder / "cases" / "guarded" / "repro.py").write_text("print()")
    assert take(cells_in(repro.folder), 2, 3)[1].plan != label.plan


def test_a_slow_case_counts_for_more(repro):
    add_case(repro, "slow", "heavy", 1, top='tags = ["slow"]')
    add_case(repro, "quick", "light", 6)
    assert [len(shard.cells) for shard in split(cells_in(repro.folder), 2)] == [1, 6]


@pytest.mark.parametrize(
    "text", ["0/2", "3/2", "1/0", "1", "", "a/b", "-1/2", "1/2/3", "1/999999999"]
)
def test_a_bad_shard_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        parse_shard(text)


def test_the_plan_stays_within_githubs_limit_and_has_no_empty_job(repro):
    add_case(repro, "wide", "lib", 300)
    jobs = repro("plan", "--github").json["include"]
    assert [job["shard"] for job in jobs] == [f"{index}/256" for index in range(1, 257)]
    assert Counter(job["cells"] for job in jobs) == {1: 212, 2: 44}
    assert len(repro("plan", "--github", "--with", "lib=1,2", "--shards", "5").json["include"]) == 2
    assert repro("plan", "--github", "--shards", "257").code == 2


def test_an_empty_shard_succeeds_and_leaves_a_file_for_the_merge(repro):
    repro.python_case("pass")
    done = repro("matrix", "--shard", "2/2", "--json", "-")
    assert (done.code, done.results, done.json["shard"]["index"]) == (0, [], 2)
