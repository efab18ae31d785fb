"""`repro bisect` with references and quoted output, on packages that are served on loopback."""

import pytest

from orchestrator import api
from orchestrator.report.bisection import markdown
from orchestrator.report.conclusion import conclusion
from tests.support.julia_world import commit, git
from tests.support.python_index import SOURCE

WRONG = 'outcome = "wrong_result"'
COSTLY = 'outcome = "performance"\nmeasure = "printed"\nthan = "good"\nfactor = 4'
SAME_AS = '[correct]\nsame_as = "good"\n'


def publish(index, *values, name="app", first_day=1, requires=()):
    """Release 1.0, 1.1..., five days apart, each with one of these expressions as its VALUE."""
    for minor, value in enumerate(values):
        day = f"2020-01-{first_day + 5 * minor:02}"
        index.release(name, f"1.{minor}", day, f"VALUE = {value}", requires)


def good(version):
    return f'[variants.good]\nwith = {{ app = "{version}" }}'


def case(repro, pin, bug, more="", script="import app\nprint(app.VALUE)", python=""):
    repro.python_case(script, python=f'packages = ["app=={pin}"]\n{python}', bug=bug, more=more)


def bisect(repro, *args, over="app"):
    done = repro("bisect", "case", "--over", over, *args, "--json", "-")
    assert done.code == 0, done
    return api.BisectFile.model_validate(done.json)


def test_other_output_is_asked_about_on_both_sides_and_is_never_a_fix(repro, index):
    publish(index, 7, 2.0, 1.2, 1.2)
    case(repro, "1.1", f'{WRONG}\nprints = "2.0"')
    answer = bisect(repro, "--write")
    asked = [
        "Where the bug prints `2.0`, app 1.2 prints `1.2` instead; is that right?",
        "Where the bug prints `2.0`, app 1.0 prints `7` instead; is that right?",
    ]
    assert list(answer.summary) == [
        "Went from other output to the bug in app 1.1 (after 1.0).",
        "Went from the bug to other output in app 1.2 (after 1.1).",
        *asked,
    ]
    last_seen = "It was last seen in app 1.1, and 1.2 prints something else."
    assert conclusion(answer)[1] == last_seen
    assert "affects" not in (repro.folder / "cases/case/case.toml").read_text()


def test_a_crash_that_gives_way_to_a_wrong_value_is_not_fixed(repro, index):
    publish(index, 6, "1 / 0", 0)
    case(repro, "1.1", 'outcome = "error"\nmatch = "ZeroDivision"', SAME_AS + good("1.0"))
    answer = bisect(repro)
    assert answer.summary == (
        "Introduced in app 1.1 (after 1.0).",
        "Went from the bug to a wrong result in app 1.2 (after 1.1). "
        "1.2 printed `0`, expected `6`.",
    )
    assert conclusion(answer)[1].endswith("and 1.2 printed `0`, expected `6`.")


def test_a_version_at_which_the_reference_fails_is_untested(repro, index):
    publish(index, (0, 6), (0, None), (0, 6), (6, None), (6, 6))
    twin = '[variants.good]\nreplace = { "[0]" = "[1]" }'
    case(repro, "1.0", WRONG, SAME_AS + twin, "import app\nprint(app.VALUE[0] + 0)")
    answer = bisect(repro, "--all", "--write")
    assert answer.summary[1] == "Fixed after app 1.2 and by 1.4. Between them, not tested: 1.3."
    assert [each.first for each in answer.timeline if each.verdict == "untested"] == ["1.1", "1.3"]
    assert answer.notes == ("Untested, since the reference fails or varies: app 1.1, 1.3.",)
    assert '"<=1.2"' in (repro.folder / "cases/case/case.toml").read_text()


@pytest.mark.parametrize(
    ("over", "sentence"),
    [
        ("app", "Introduced between app 1.0 and 1.1, but not by app"),
        ("dep", "Introduced in dep 1.1 (after 1.0)."),
        ("date", "Introduced on 2020-01-06, with dep 1.0 -> 1.1."),
    ],
)
def test_a_pinned_reference_is_not_given_the_dependency_that_has_the_bug(
    repro, index, over, sentence
):
    """The reference is right only because it is older than dep 1.1."""
    publish(index, 6, 0, 0, name="dep")
    publish(index, 0, 0, first_day=2, requires=["dep"])
    pin, date, limits = "1.1", "", []
    if over == "date":  # the days begin at the pin's release, which must precede dep 1.1
        index.release("app", "1.0.1", "2020-01-03", requires=["dep"])
        pin, date, limits = "1.0.1", "as_of = 2020-01-08", ["--to", "2020-01-12"]
    case(repro, pin, WRONG, SAME_AS + good("1.0"), "import dep\nprint(dep.VALUE)", date)
    answer = bisect(repro, *limits, over=over)
    assert answer.summary[0].startswith(sentence)
    assert [each.kind for each in answer.boundaries] == ["introduced"]


def test_commits_are_compared_with_a_reference_that_pins_a_later_release(repro, index):
    publish(index, 0, 6)
    index.release("dep", "1.0", "2019-01-01")
    source = repro.folder / "app"
    shas = [
        commit(source, {**SOURCE, "app.py": f"VALUE = {value}"}, f"To {value}", "2020-01-02")
        for value in (0, 6)
    ]
    git(source, "tag", "v1.0", shas[0])
    git(source, "tag", "v1.1", shas[1])
    case(repro, "1.0", WRONG, SAME_AS + good("1.1"))
    (boundary,) = bisect(repro, "--repo", source).boundaries
    assert (boundary.kind, boundary.culprit, boundary.checked) == ("fixed", shas[1], True)


def test_a_cost_is_compared_once_for_each_version_and_a_noisy_one_is_not_blamed(repro, index):
    publish(index, 10, 30, 80, 11)
    tally = repro.folder / "tally"
    script = f"import app\nopen({str(tally)!r}, 'a').write(app.VERSION + ' ')\nprint(app.VALUE)"
    case(repro, "1.2", COSTLY, good("1.0"), script)
    answer = bisect(repro)
    found = [(each.kind, each.culprit, each.untested, each.ratios) for each in answer.boundaries]
    assert found == [("introduced", None, ("1.1",), (1, 8)), ("fixed", "1.3", (), (8, 1.1))]
    assert answer.summary[1] == (
        "Fixed in app 1.3 (after 1.2). "
        "The cost against the reference's is 8x (8 to 8) at 1.2 and 1.1x (1.1 to 1.1) at 1.3."
    )
    assert answer.notes == ("Noisy, so neither blamed nor called correct: app 1.1 at 3x (3 to 3).",)
    assert (
        conclusion(answer)[1] == "It was fixed in app 1.3 (from 8x to 1.1x the reference's cost)."
    )
    assert "80 against 10" in markdown(answer)
    runs = tally.read_text().split()
    assert [runs.count(version) for version in ("1.1", "1.2", "1.3")] == [7, 7, 7]


def test_a_release_is_not_blamed_if_its_dependencies_alone_make_the_cost_noisy(repro, index):
    publish(index, 1, 3, name="dep")
    publish(index, 10, 30, first_day=2, requires=["dep"])
    case(repro, "1.1", COSTLY, good("1.0"), "import app, dep\nprint(app.VALUE * dep.VALUE)")
    answer = bisect(repro)
    assert [(each.culprit, each.cleared) for each in answer.boundaries] == [(None, False)]
    assert answer.summary[0].startswith("Introduced between app 1.0 and 1.1. ")
    assert "app 1.0 is noisy with the dependencies of 1.1" in answer.notes[0]
