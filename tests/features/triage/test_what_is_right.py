"""Wrong results, slowdowns, and the references that triage writes into a case."""

import pytest
import tomli

from tests.support.command import PYTHON

TOTAL = "import shelf\nprint(shelf.total([2, 3]))"
RAISES = "def total(items): raise ValueError('cannot add up the items of a list')"
FAILURE = "```\nValueError: cannot add up the items of a list\n```\n"


def fence(program, tag="python"):
    return f"\n```{tag}\n{program}\n```\n"


def on(version):
    return f"With shelf {version} on Python {PYTHON}:\n"


def case_of(repro):
    return tomli.loads((repro.folder / "cases/report/case.toml").read_text())


def base_on(repro, version):
    return repro.run("report", "--variant", "base", "--with", f"shelf={version}")["base"]


def releases(index, **totals):
    """Such as `v1_0="return 5"`, which is the body of `total`."""
    for month, (name, body) in enumerate(totals.items(), start=1):
        version = f"{name[1:].replace('_', '.')}.0"
        index.release("shelf", version, f"2024-0{month}-01", f"def total(items):\n    {body}")


PADDED = fence(TOTAL) + "Output:\n```\n4\n```\nExpected:\n```\n5\n```\n"
QUOTED = {
    "padded": PADDED.replace("\n", " \n"),
    "prose": fence(TOTAL) + "This prints 4, but I expected 5.",
    "only the right value": fence(TOTAL) + "The sum should be 5.",
    "comment": fence(f"{TOTAL}  # 4, should be 5"),
    "blocks": fence(TOTAL) + "Output:\n```\n4\n```\nExpected:\n```\n5\n```",
    "blocks by version": fence(TOTAL) + "1.0 prints:\n```\n5\n```\nand 1.1 prints:\n```\n4\n```",
    "two comments": fence(f"{TOTAL}  # 4 (python: 5)\nprint(shelf.total([7]))  # 6 (python: 7)"),
    "comments in a session": fence(
        ">>> import shelf\n>>> shelf.total([2, 3])  # should be 5\n4\n>>> len([7])\n1\n"
        ">>> shelf.total([7])  # expected 7\n6"
    ),
    "padded session": fence(">>> import shelf   \n>>> shelf.total([2, 3])  \n4    ")
    + "It should be 5.",
    "sign": fence("import shelf\nprint(shelf.total([]))  # -1, should be 0"),
    "label": fence("import shelf\nprint('sum =', shelf.total([2, 3]))") + "I get 4 instead of 5.",
    "cell": fence("import shelf\nIn[8]: (\n    shelf.total([2, 3])\n)\nOut[8]: 4")
    + "It should be 5.",
}
BY_A_RUN = {
    "good version": fence(TOTAL) + "The sum is wrong. It worked in shelf 1.0.0.",
    "upgrade": fence(f"{TOTAL}  # 4")
    + "Since we upgraded from shelf 1.0.0 to 1.1.0, this misbehaves.",
    "twin": fence(f"{TOTAL}\n".replace("import shelf", "from shelf import *").replace("shelf.", ""))
    + "The sum is wrong, though this works:"
    + fence("from builtins import sum as total\nprint(total([2, 3]))"),
}


@pytest.mark.parametrize("name", [*QUOTED, *BY_A_RUN])
def test_a_wrong_result_gets_what_is_right_and_no_regex(repro, shelf, triage, name):
    answer = triage(on("1.1.0") + (QUOTED | BY_A_RUN)[name])
    assert (answer["status"], answer["result"]["outcome"]) == ("reproduced", "wrong_result")
    case, fixed = case_of(repro), base_on(repro, "1.2.0")
    assert set(case["correct"]) == ({"prints"} if name in QUOTED else {"same_as"})
    assert set(case["bug"]) == {"outcome", "prints"}
    assert (fixed["verdict"], fixed["checked"]) == ("correct", True)


@pytest.mark.parametrize(
    "text",
    [
        fence(TOTAL) + "I see:\n```\n4\n```",
        fence(">>> import shelf\n>>> shelf.total([2, 3]) == 5\nFalse") + "That is wrong.",
        fence(f"{TOTAL}\nprint(sum([2, 3]))") + "These two differ:\n```\n4\n5\n```",
    ],
    ids=["no complaint", "truth value", "two results"],
)
def test_what_is_right_is_never_inferred_from_a_sentence(repro, shelf, triage, text):
    answer = triage(on("1.1.0") + text, "--markdown", "reply.md", until="latest")
    assert (answer["status"], answer["latest"]["verdict"]) == ("reproduced", "different")
    assert "correct" not in case_of(repro)
    assert "Is that right?" in (repro.folder / "reply.md").read_text()


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (QUOTED["blocks"], "not_reproduced"),
        (QUOTED["blocks by version"], "not_reproduced"),
        (BY_A_RUN["good version"], "not_reproduced"),
        (fence(TOTAL) + "It returns 5 for others, and should be 5 here.", "not_reproduced"),
        (
            fence(f"{TOTAL}\nprint(shelf.VERSION)") + "Wrong. shelf 1.0.0 works.",
            "not_reproduced",
        ),
        (
            fence(TOTAL) + "I see:\n```\n4\n```\nOther sums are fine, such as:\n```\n5\n```",
            "not_reproduced",
        ),
    ],
    ids=["blocks", "by version", "good version", "retold", "prints its version", "later block"],
)
def test_a_version_that_prints_what_is_right_has_no_wrong_result(shelf, triage, text, status):
    assert triage(on("1.2.0") + text)["status"] == status


def test_the_right_line_is_shown_beside_the_bugs_and_not_beside_a_likelier_one(
    repro, shelf, triage
):
    text = fence(f"{TOTAL}\nprint((4, 2))") + "I get:\n```\n4\n```\nExpected:\n```\n(4,)\n```"
    result = triage(on("1.1.0") + text)["result"]
    assert (result["got"], result["want"]) == ("4", "(4,)")


def test_a_program_that_prints_nothing_gets_a_question_that_fits(shelf, triage):
    program = fence("import shelf\ndef f(items):\n    print(shelf.total(items))")
    answer = triage(on("1.1.0") + program + "This is wrong:\n```\n4\n```")
    assert answer["questions"][0].startswith("Here the program prints nothing.")


def test_a_trailing_space_can_be_the_bug(repro, index, triage):
    releases(index, v1_1="return '2 rows '", v1_2="return '2 rows'")
    text = fence(TOTAL) + "```\n2 rows \n```"
    assert triage(on("1.1.0") + text)["status"] == "reproduced"
    assert base_on(repro, "1.2.0")["verdict"] == "different"
    answer = triage(on("1.2.0") + text + "\nThat is wrong.")
    assert answer["status"] == "unjudged"
    assert "only by spaces at the ends" in answer["questions"][0]


def test_a_due_error_that_never_comes(repro, index, triage):
    releases(index, v1_1="return 5", v1_2="raise KeyError(items)")
    assert (
        triage(on("1.1.0") + fence(TOTAL) + "This should raise a KeyError.")["status"]
        == "reproduced"
    )
    assert base_on(repro, "1.2.0")["verdict"] == "correct"


def test_garbage_that_varies_is_the_bug_until_it_is_steady(repro, index, triage):
    releases(
        index,
        v1_1="return [139651977256144 + __import__('secrets').randbits(32), 0]",
        v1_2="return [5, 0]",
    )
    answer = triage(on("1.1.0") + fence(TOTAL) + "That is garbage:\n```\n[884213, 0]\n```")
    assert (answer["status"], case_of(repro)["bug"].get("varies")) == ("reproduced", True)
    steady = base_on(repro, "1.2.0")
    assert (steady["verdict"], steady["checked"]) == ("correct", False)


def test_garbage_is_held_against_a_good_version_and_never_quoted(repro, index, triage):
    releases(index, v1_0="return 5.0", v1_1="return 0.0", v1_2="return 5e-324")
    answer = triage(on("1.1.0") + fence(f"{TOTAL}  # 4.74e-322") + "Wrong. shelf 1.0.0 works.")
    assert (answer["status"], case_of(repro)["bug"]) == ("reproduced", {"outcome": "wrong_result"})
    assert base_on(repro, "1.2.0")["verdict"] == "reproduced"


def test_a_random_program_that_prints_other_numbers_shows_nothing(shelf, triage):
    program = "import random, shelf\nprint(shelf.total([random.random()]))"
    answer = triage(on("1.2.0") + fence(program) + "That is wrong:\n```\n-0.25\n```")
    assert answer["status"] == "unjudged"


@pytest.mark.parametrize(
    ("text", "reference"),
    [("Expected output:\n```\n5\n```", "the output in the report"), ("", "shelf 1.0.0")],
    ids=["quoted", "the good side of the bisect"],
)
def test_an_error_that_gives_way_to_garbage_is_not_fixed(repro, index, triage, text, reference):
    raises = RAISES.partition(": ")[2]
    releases(index, v1_0="return sum(items)", v1_1=raises, v1_2="return None")
    answer = triage(
        on("1.1.0") + fence(TOTAL) + FAILURE + text, "--markdown", "reply.md", until="bisect"
    )
    assert (answer["reference"], answer["latest"]["verdict"]) == (reference, "different")
    assert [each["kind"] for each in answer["bisect"][0]["boundaries"]].count("fixed") == 0
    assert "printed `None`, expected `5`" in (repro.folder / "reply.md").read_text()
    assert repro.run("report")["base"]["fingerprint"] == answer["result"]["fingerprint"]


@pytest.mark.parametrize(
    ("newest", "verdict"), [("sum(items)", "correct"), ("-1", "different"), ("4", "reproduced")]
)
def test_a_reference_that_the_newest_release_breaks_is_quoted(
    repro, index, triage, newest, verdict
):
    plain = "def total(items): return sum(items)"
    fast = "def fast(f): return lambda items: {}"
    index.release("shelf", "1.1.0", "2024-01-01", f"{plain}\n{fast.format(4)}")
    index.release("shelf", "1.2.0", "2024-02-01", fast.format(newest))
    program = "import shelf\n{}def f(items):\n    return shelf.total(items)\nprint(f([2, 3]))"
    text = fence(program.format("@shelf.fast\n")) + "The sum is wrong, though this works:"
    answer = triage(on("1.1.0") + text + fence(program.format("")), until="bisect")
    assert (answer["status"], answer["latest"]["verdict"]) == ("reproduced", verdict)
    assert case_of(repro)["correct"]["prints"].strip() == "5"
    assert (answer["fix"] or {}).get("first_good") == ("1.2.0" if verdict == "correct" else None)


def test_an_error_that_has_gone_without_a_reference_is_not_called_fixed(repro, index, triage):
    releases(index, v1_1=RAISES.partition(": ")[2], v1_2="return None")
    triage(on("1.1.0") + fence(TOTAL) + FAILURE, "--markdown", "reply.md", until="latest")
    reply = (repro.folder / "reply.md").read_text()
    assert "no longer fails; its result was not checked" in reply


def test_going_on_after_an_error_hides_no_other_error(repro, index, triage):
    code = "def put(x): raise TypeError('no None here')\ndef mean(): return {}"
    index.release("shelf", "1.1.0", "2024-01-01", code.format("1 / 0"))
    index.release("shelf", "1.2.0", "2024-02-01", code.format(0).replace("put", "add"))
    session = ">>> import shelf\n>>> shelf.put(None)\n>>> shelf.mean()\nZeroDivisionError"
    assert triage(on("1.1.0") + fence(f"{session}: division by zero"))["status"] == "reproduced"
    assert base_on(repro, "1.2.0")["verdict"] == "different"


@pytest.mark.parametrize(
    ("version", "status"), [("1.1.0", "reproduced"), ("1.2.0", "not_reproduced")]
)
def test_a_cost_is_compared_with_the_version_that_was_cheaper(
    repro, index, triage, version, status
):
    releases(index, v1_0="return 100", v1_1="return 900", v1_2="return 110")
    program = "import shelf\ntimeit = shelf.total\nprint(timeit([]))"
    answer = triage(f"# total is slow\n{on(version)}{fence(program)}It is fine on shelf 1.0.0.")
    assert answer["status"] == status
    if status == "reproduced":
        assert (answer["result"]["ratio"], case_of(repro)["bug"]["factor"]) == (9, 3.7)


@pytest.mark.index
def test_a_wrong_gradient_is_found_by_finite_differences_only_if_the_report_complains(
    repro, triage
):
    program = (
        "import autograd.numpy as np\nfrom autograd import grad\n"
        "print(grad(lambda x: np.linalg.norm(x * (1 + 2j)))(1.5))"
    )
    report = f"With autograd 1.8.0 on Python {PYTHON}:{fence(program)}"
    assert triage(report + "Is this the way to use it?")["status"] == "unjudged"
    answer = triage(report + "The gradient is wrong.")
    assert (answer["status"], answer["reference"]) == ("reproduced", "finite differences")
    assert float(answer["result"]["want"]) == pytest.approx(5**0.5)
    assert answer["command"].startswith("uv run")
