"""A reply gives one account of a bisect and of the run on the newest releases."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from orchestrator.features.bisect.bisection import bisect
from orchestrator.features.bisect.question import Question
from orchestrator.features.triage.culprit import culprit_of, fix_of
from orchestrator.report.triage import findings, opening
from orchestrator.spec.case import load_case
from orchestrator.store.triage import TriageFile
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Deps, Language
from orchestrator.versions.releases import parse_range
from tests.support.bisect_world import VERDICTS, World, row, worlds
from tests.support.results import result

STAYS = "still there|No release has fixed|No fix was found|Those are the newest"
GOES = "is gone|no longer fails|was fixed|last seen|another way"


def triaged(bisection, latest=None):
    return TriageFile(
        status="reproduced",
        result=result("reproduced", bisection.pin, direct=["lib"]),
        latest=latest,
        bisect=[bisection],
        culprit=culprit_of([bisection], Language.PYTHON, "lib"),
        fix=fix_of([bisection], latest),
    )


def said(answer):
    return " ".join([opening(answer), *findings(answer)])


@settings(max_examples=80)
@given(worlds(), st.none() | st.integers(3, 8), st.booleans())
def test_no_sentence_contradicts_the_run_on_the_newest_releases(ask, world, deadline, checked):
    """That run has newer dependencies than any probe, so it may have any verdict."""
    bisection, newest = ask(world, deadline), max(world.letters, key=Version)
    for verdict in VERDICTS.values():
        versions = {"lib": newest, "dep": "2.0"}
        latest = result(verdict, newest, versions=versions, direct=["lib"], checked=checked)
        answer = triaged(bisection, latest)
        text = said(answer)
        if verdict == "reproduced":
            assert (re.search(GOES, text), answer.fix) == (None, None), text
        elif verdict != "untested":
            assert not re.search(STAYS, text), text
        assert not ("No release has fixed" in text and re.search(GOES, text)), text


@settings(max_examples=80)
@given(worlds())
def test_the_culprit_and_its_cap_agree_with_what_every_version_does(ask, world):
    answer = triaged(ask(world))
    if culprit := answer.culprit:
        assert world.letters[culprit.last_good] + world.letters[culprit.first_bad] == ".B"
        assert Version(culprit.first_bad) <= Version(world.pin)
        allowed = parse_range(culprit.cap.removeprefix("lib")).contains
        assert allowed(culprit.last_good)
        assert not any(map(allowed, [*culprit.untested, culprit.first_bad]))
        assert opening(answer).startswith("The culprit is ")
    if fix := answer.fix:
        assert world.letters[fix.last_bad] + world.letters[fix.first_good] == "B."


def test_a_late_patch_that_still_has_the_bug_does_not_hide_the_fix(ask):
    world = World({"3.7.0": "B", "3.7.1": "B", "3.8.0": ".", "3.7.2": "B", "3.8.1": "."}, "3.7.0")
    fix = triaged(ask(world)).fix
    assert (fix.last_bad, fix.first_good) == ("3.7.1", "3.8.0")


def test_versions_that_could_not_be_had_are_named_and_share_the_blame(ask):
    text = said(triaged(ask(row(".UUB"))))
    assert text.startswith("The culprit is one of lib 1.1, 1.2, 1.3: 1.0 does not have the bug.")
    assert "These versions of lib could not be installed here: 1.1, 1.2." in text


@pytest.mark.parametrize("error", [None, UsageError("the disk is full")])
def test_an_unfinished_bisect_still_bounds_the_bug(repro, error):
    world = row(".......BB")
    world.pin, submit = "1.8", world.submit

    def fail_in_the_end(cell, policy):
        if world.submitted == 5 and error:
            raise error
        return submit(cell, policy)

    world.submit, world.deadline = fail_in_the_end, 5
    case = load_case(repro.python_case("", python='packages = ["lib"]'))
    question = Question(case, "lib", moves={"lib": world.pin}, deps=Deps.HELD)
    answer = triaged(bisect(world, question, tolerant=True))
    assert answer.culprit is None
    assert re.search(r"incomplete.* It came after lib 1\.[456] and by 1\.7\.", said(answer))
    assert ("the disk is full" in said(answer)) == bool(error)
