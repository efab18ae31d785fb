"""Everything that a program could use in the release is still there. Additions are welcome."""

import json
import shutil
import subprocess
import sysconfig

import pytest

from tests.released import surface
from tests.released.stored import read

RELEASED = read("surface.json")


def assert_kept(released, current):
    assert surface.removals(released, current) == []
    assert surface.new_demands(released, current) == []


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags_and_arguments(repro, command):
    assert_kept(RELEASED["commands"][command], surface.of_command(repro, command))


def test_the_installed_command_is_the_same_as_the_module(repro):
    argv = [shutil.which("repro", path=sysconfig.get_path("scripts")), "--version"]
    printed = subprocess.check_output(argv, cwd=repro.folder, env=repro.env, text=True)
    assert printed.startswith("repro-orchestrator ")
    assert printed == repro("--version").stdout


def test_the_flags_that_select_cells_may_be_repeated(repro, project):
    tags = ["--tag", "quick", "--tag", "arithmetic"]
    variants = ["--variant", "other", "--variant", "close"]
    dates = ["--with", "date=2020-06-01", "--with", "date=2020-07-01"]
    jobs = repro("plan", *tags, *variants, *dates, "--github").json["include"]
    assert sum(job["cells"] for job in jobs) == 6  # other, its control and close, on both dates


def test_every_json_output_keeps_its_keys_their_types_and_its_exit_code(repro, project):
    for name, released in RELEASED["json"].items():
        assert surface.removals(released, surface.of_json(repro, name)) == [], name


def test_the_case_schema_keeps_its_keys(repro):
    assert_kept(RELEASED["schema"], surface.of_schema(repro))


def test_the_api_keeps_its_names_and_signatures():
    assert_kept(RELEASED["api names"], surface.of_api_names())


def test_what_the_api_returns_and_raises_keeps_its_attributes(repro, same_settings):
    assert_kept(RELEASED["api objects"], surface.of_api_objects(repro))


def test_nox_keeps_its_sessions_and_their_tags(repro):
    assert_kept(RELEASED["nox"], surface.of_nox(repro))


@pytest.mark.parametrize(
    ("session", "args", "key", "code"),
    [
        ("repro", "lookup --variant unresolvable", "results", 3),
        ("matrix", "sums --variant close --shard 1/1", "shard", 0),
        ("bisect", "lookup --over app --with app=1.4", "probes", 1),
    ],
)
def test_nox_passes_on_arguments_and_exit_codes(repro, project, session, args, key, code):
    done = surface.nox(repro, "-s", session, "--", *args.split(), "--json", "-")
    assert done.returncode == code, done
    assert json.loads(done.stdout)[key]
