import json
import time
from collections import Counter

import pytest

from tests.support import shelf_issues as issues
from tests.support.tracker import ISSUES, REPOSITORY


@pytest.fixture
def saved(repro):
    """The text of each post of the threads that `--save` writes, by their numbers."""

    def run(*options, source=REPOSITORY):
        folder = repro.folder / f"threads-{len(list(repro.folder.glob('threads-*')))}"
        done = repro("sweep", source, "--save", folder, *options)
        assert done.code == 0, done
        threads = {int(file.stem): json.loads(file.read_text()) for file in folder.iterdir()}
        return {
            number: [post["text"] for post in each["posts"]] for number, each in threads.items()
        }

    return run


def test_a_tracker_is_swept_and_only_read(repro, tracker, shelf, sweep):
    tracker.open(7, "wrap raises an error", "It fails for me.")
    tracker.comment(7, issues.STILL_THERE)
    tracker.open(8, "A change", issues.FIXED, pull_request={"url": "somewhere"})
    tracker.open(9, "Closed long ago", issues.FIXED, state="closed")
    (issue,) = sweep(REPOSITORY).values()
    assert {key: issue[key] for key in ("id", "title", "url", "state", "case")} == {
        "id": "7",
        "title": "wrap raises an error",
        "url": f"https://github.com/{REPOSITORY}/issues/7",
        "state": "still_there",
        "case": "shelf-7",
    }
    assert {(method, status) for method, _, status in tracker.seen} == {("GET", 200)}

    tracker.seen.clear()
    assert "7: still_there" not in repro("sweep", REPOSITORY).stderr
    assert [status for *_, status in tracker.seen] == [304, 304]

    tracker.comment(7, issue["reply"])
    assert "7: still_there" not in repro("sweep", REPOSITORY).stderr
    tracker.comments[7][0]["body"] = issues.CHANGED
    issue = sweep(REPOSITORY)["7"]
    assert (issue["state"], issue["was"], issue["case"]) == ("changed", "still_there", "shelf-7")


def test_every_page_is_read_even_one_that_comes_after_a_full_one(tracker, saved):
    for number in range(1, 231):
        tracker.open(
            number, f"Wish {number}", "Please", **{"pull_request": {}} if number % 10 == 0 else {}
        )
    for number in range(100):
        tracker.comment(1, f"Comment {number}")
    threads = saved()
    assert (len(threads), 10 in threads, len(threads[1])) == (207, False, 101)
    tracker.comment(1, "One more")
    assert saved()[1][-1] == "One more"


def test_labels_and_a_date_choose_the_issues(tracker, saved):
    tracker.open(1, "Old", "x", "2023-01-01", labels=["bug", "needs triage"])
    tracker.open(2, "New", "x", "2024-05-01", labels=["bug"])
    assert saved("--label", "bug").keys() == {1, 2}
    assert saved("--label", "bug", "--label", "needs triage").keys() == {1}
    assert saved("--since", "2024-01-01", source=f"https://github.com/{REPOSITORY}/").keys() == {2}


@pytest.mark.parametrize("limited", [ISSUES, f"{ISSUES}/1/comments"])
@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_is_waited_out(tracker, saved, limited, status):
    tracker.open(1, "Wish", "Please")
    tracker.comment(1, "Me too")
    asked = []

    def refusal(path):
        asked.extend([time.time()] if path == limited else [])
        if path != limited or time.time() >= int(asked[0]) + 2:
            return None
        used_up = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(asked[0]) + 2)}
        return status, used_up if status == 403 else {"retry-after": "2"}, {}

    tracker.refusal = refusal
    assert saved() == {1: ["Please", "Me too"]}
    assert len(asked) == 2


def test_a_limit_that_outlasts_the_sweep_leaves_the_other_issues_their_turn(tracker, saved, sweep):
    for number in (1, 2, 3):
        tracker.open(number, "Wish", "Please")
    tracker.comment(1, "Me too")
    saved()
    tracker.comment(2, "And me")
    tracker.refusal = lambda path: path != ISSUES and (429, {"retry-after": "3000"}, {})
    tracker.seen.clear()
    found = sweep(REPOSITORY, "--max-time", "20m")
    assert {name: each["state"] for name, each in found.items()} == {
        "1": "untested",
        "2": "pending",
        "3": "untested",
    }
    assert Counter(status for *_, status in tracker.seen)[429] == 1


def test_a_thread_that_fails_or_floods_costs_only_itself(tracker, sweep):
    for number in (1, 2, 3):
        tracker.open(number, "Wish", "Please")
        tracker.comment(number, "x " * 2**20 if number == 2 else "Me too")
    tracker.refusal = lambda path: path == f"{ISSUES}/1/comments" and (500, {}, {})
    found = sweep(REPOSITORY)
    assert [each["state"] for each in found.values()] == ["pending", "untested", "untested"]
    assert "answers 500" in found["1"]["finding"]
    assert "larger than the limit" in found["2"]["finding"]
    assert tracker.url not in json.dumps(found)


def test_only_a_page_of_issues_may_be_larger_than_a_thread(repro, tracker, saved):
    for number in range(1, 41):
        tracker.open(number, "Wish", "\N{GRINNING FACE}" * 2**15)
    assert len(saved()) == 40
    tracker.comment(1, "Me too")
    tracker.comments[1][0]["reactions"] = "x" * 9 * 2**20
    assert len(saved()) == 39
    tracker.refusal = lambda _: (200, {}, ["x" * 32 * 2**20])
    done = repro("sweep", REPOSITORY)
    assert (done.code, "a page of issues that is over 32 MiB" in done.stderr) == (3, True), done


@pytest.mark.parametrize(
    ("answer", "code", "message"),
    [
        ((404, {}, {}), 2, f"GitHub has no repository {REPOSITORY}"),
        ((401, {}, {}), 2, "refuses the token"),
        ((200, {}, {"not": "a list"}), 3, "does not answer as GitHub's API does"),
        ((200, {"Link": '<http://127.0.0.1:9/x>; rel="next"'}, []), 3, "on another server"),
    ],
)
def test_a_tracker_that_cannot_be_listed_leaves_the_last_page(
    repro, tracker, answer, code, message
):
    tracker.refusal = lambda _: answer
    (repro.folder / "page.md").write_text("Last week's")
    done = repro("sweep", REPOSITORY, "--markdown", "page.md")
    assert (done.code, message in done.stderr) == (code, True), done
    assert (repro.folder / "page.md").read_text() == "Last week's"
