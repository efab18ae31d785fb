"""Triage's bisect, which seeks only the nearest boundary on each side."""

from datetime import date

from hypothesis import given, settings
from packaging.version import Version

from orchestrator.features.triage.culprit import fix_of
from tests.support.bisect_world import VERDICTS, World, worlds
from tests.support.results import result


def probed(ask, letters, pin, newest=None):
    """The minor versions that are run. `newest` is the letter of a run on the last release."""
    world = World({f"1.{minor}": letter for minor, letter in enumerate(letters)}, f"1.{pin}")
    latest = newest and result(VERDICTS[newest], list(world.letters)[-1], hits=1, runs=1)
    answer = ask(world, brief=True, newest=latest)
    runs = [each for each in answer.probes if each is not latest]
    return [int(each.versions["lib"][2:]) for each in runs], answer


def test_it_stops_where_the_bug_does_and_takes_the_newest_run_for_a_probe(ask):
    minors, answer = probed(ask, "..D.DDDDDDBBBBBB", 11, newest="B")
    assert minors == [9, 10, 11]
    (hits,) = (each for each in answer.timeline if each.verdict == "reproduced")
    assert (hits.first, hits.last) == ("1.10", "1.15")


def test_it_goes_past_another_failure_only_if_the_newest_release_is_correct(ask):
    assert probed(ask, ".BDDDD..", 1, newest="D")[0] == [0, 1, 2]
    _, answer = probed(ask, ".BDDDD..", 1, newest=".")
    assert [each.sides for each in answer.boundaries][-1] == ("1.5", "1.6")


def test_it_goes_past_a_few_untestable_releases_and_not_through_many(ask):
    assert probed(ask, "...UUB", 5)[1].boundaries[0].sides == ("1.2", "1.5")
    assert probed(ask, "U" * 40 + "BB", 41)[0] == [37, 39, 40, 41]


def test_it_goes_back_four_years(ask, monkeypatch):
    yearly = lambda self, name, version, task: date(2000 + int(version[2:]), 6, 1)  # noqa: E731
    monkeypatch.setattr(World, "released", yearly)
    assert min(probed(ask, "B" * 20, 19)[0]) == 16


@settings(max_examples=150)
@given(worlds())
def test_it_finds_that_the_bug_has_gone_even_from_a_late_patch(ask, world):
    """Here every version has the bug, up to the newest series."""
    newest = max(map(Version, world.letters)).minor
    if Version(world.pin).minor < newest:
        world.letters = {each: "B."[Version(each).minor == newest] for each in world.letters}
        fix = fix_of([ask(world, brief=True)], None)
        assert fix.first_good == f"1.{newest}.0"


@settings(max_examples=150)
@given(worlds())
def test_every_boundary_that_it_names_is_true(ask, world):
    answer = ask(world, brief=True)
    for each in answer.boundaries:
        assert (each.before_verdict, each.after_verdict) == tuple(
            VERDICTS[world.letters[version]] for version in each.sides
        )
        assert each.culprit is None or world.parent(each.after) == each.before
