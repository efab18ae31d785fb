import textwrap
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.classify.incidental import varying
from orchestrator.classify.numbers import Tolerance
from orchestrator.classify.values import contains, first_difference, first_missing, steady_lines

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
floats = st.floats(-1e30, 1e30).filter(lambda x: abs(x) > 1e-30)


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        *((each, "1") for each in ("1.0", "1.", "1e0", "1.0f0", "+1", "np.float64(1.0)", "(1+0j)")),
        ("0.30000000000000004", "0.3"),
        ("-0.0", "0.0"),
        ("NaN32 -Inf Infinity", "nan -inf inf"),
        ("1e400", "1.0000001e400"),
        ("[ 1.  -2.5]", "[1.0 -2.5]"),
        ("[ 1.  2.]", "[1. 2.]"),
        ("array([1. , 2.5])", "array([1.00000001, 2.5       ])"),
        ("[[1. 2.\n  3.]\n [4. 5.\n  6.]]\n", "[[1. 2. 3.]\n [4. 5. 6.]]\n"),
        ("array([1.0000001, 2.],\n      dtype=float32)", "array([1., 2.], dtype=float32)"),
        (
            "Matrix{Float64}:\n 1.0  2.0\n 3.0  4.0\n",
            "Matrix{Float64}:\n 1.0        2.0\n 3.0000001  4.0\n",
        ),
        ("[1. +0.j  2.5-1.j]", "[1.0+1.e-17j 2.5-1.0e+00j]"),
        ("1.0 - 1.0e-17im", "1.0 + 0.0im"),
        ("(1e-17+12j)", "12j"),
        ("NaN + NaN*im", "nan+nanj"),
        ("<A object at 0x7f3a5c0d1e50>", "<A object at 0x7f11aa0d1000>"),
        ("  0.000012 seconds\n", " 10.400000 seconds (3 allocations: 1 KiB, 9% gc time)\n"),
    ],
)
def test_the_same_values_agree_however_they_are_written(printed, expected):
    assert first_difference(printed, expected) is None
    assert first_difference(expected, printed) is None


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("1.00001", "1.0"),
        ("100000001", "100000000"),
        ("np.int64(100000001)", "100000000"),
        pytest.param("9" * 100_000, "9" * 99_999 + "8", id="long integers"),
        ("nan", "1.0"),
        ("inf", "-inf"),
        ("1e400", "inf"),
        ("1e-17", "0.0"),
        ("1+2j", "1-2j"),
        ("12j", "1+2j"),
        ("{'01': 4}", "{'1': 4}"),
        ("0x0000000000000005", "0x0000000000000006"),
        ("Float64", "Float32"),
        ("v1.2.30", "v1.2.3"),
        ("1e99999999999999999999", "2"),
        ("a  b 1.0", "a b 1.00"),
        ("a\tb", "a b"),
        ("a \n", "a\n"),
        ("a", "a\n"),
        ("a\n\n", "a\n"),
        ("   42\n", "42\n"),
        ("   42\nthen\n1.0\n", "42\nthen\n1.00\n"),
        ("[   42]", "[42]"),
        ("['  1', '2']", "[' 1', '2']"),
        ("[1,2]", "[1, 2]"),
        ("1\n2\n", "1 2\n"),
        ("[[1 2]\n [3 4]]", "[[1 2 3 4]]"),
        ("[1 2]", "[1 2 3]"),
        ("3 seconds", "4 seconds"),
        ("", "0"),
    ],
)
def test_other_values_and_other_text_differ(printed, expected):
    assert first_difference(printed, expected)
    assert first_difference(expected, printed)


def test_the_tolerances_are_used():
    assert not first_difference("1.01 1e-9", "1.0 0.0", Tolerance(rtol=0.02, atol=1e-8))
    assert first_difference("101", "100", Tolerance(rtol=0.5, atol=5))
    assert first_difference("-0.0", "0.0", Tolerance(0, 0))


def test_the_first_difference_is_shown_with_its_line():
    found = first_difference("ok\n[0. 0.]\n7\n", "ok\n[1. 2.]\n8\n")
    assert (found.line, str(found)) == (2, "printed `[0. 0.]`, expected `[1. 2.]`")
    assert str(first_difference("a\n", "a\nb\n")) == "printed nothing, expected `b`"
    assert str(first_difference("a", "a\n")) == r"printed `a`, expected `a\n`"
    long = first_difference("1 " * 500 + "777" + " 1" * 500, "1 " * 500 + "888" + " 1" * 500)
    assert "777" in long.printed and "888" in long.expected and len(long.printed) < 200


@pytest.mark.parametrize(
    "line",
    [
        "solved in 0.{}1s",
        "time: 1.{}",
        "compile_time = {}.5e-3",
        "{}1 ms",
        "pointer 0x7f3a5c0d1e5{}",
        "pid 123{}",
        "14023456789012{}",
        "17900{}0000.51",
        "2026-01-02 10:11:1{},123 INFO done",
        "/tmp/repro-abcdefg{}/case/repro.py",
    ],
)
def test_what_varies_between_two_runs_is_left_out_and_the_result_is_not(line):
    def output(run, result):
        return f"{line.format(run)} gives {result}\nlater: 3 seconds\n"

    ignored = varying(output(1, 5), output(2, 5))
    assert first_difference(output(3, 5), output(1, 5))
    assert not first_difference(output(3, 5), output(1, 5), ignored=ignored)
    assert first_difference(output(3, 6), output(1, 5), ignored=ignored)
    assert first_difference(output(3, 5).replace("3 sec", "4 sec"), output(1, 5), ignored=ignored)
    quoted = "".join(steady_lines(output(1, 5), ignored))
    assert contains(output(3, 5), quoted) and not contains(output(3, 6), quoted)


@pytest.mark.parametrize("line", ["0.{}", "sum {}", "word{}", "0x9f3a5c0d1e5a77b{}"])
def test_a_result_that_varies_is_not_left_out(line):
    first, second = f"took 1.5 s\n{line.format(1)}", f"took 2.5 s\n{line.format(2)}"
    assert first_difference(second, first, ignored=varying(first, second)).line == 2


@pytest.mark.parametrize(
    ("output", "quoted", "held"),
    [
        ("start\npi 3.14159\nmore\n[1. 2.] \n", "pi 3.14\n\n[1.0 2.0]", True),
        ("[1. 2.\n 3.]\n", "[1. 2. 3.]", True),
        ("1.2345e-07\n", "1.23e-7", True),
        ("3.146\n", "3.14", False),
        ("[0.3 0.2]\n", "[0. 0.]", False),
        ("0.54\n", "0.5", False),
        ("0.3\n", "0.30000000000000004", False),
        ("0.0\n", "-0.0", False),
        ("error 1\n", "1", False),
        ("2\n1\n", "1\n2", False),
        ("1\n", "1\n1", False),
        ("a  b\n", "a b", False),
    ],
)
def test_quoted_lines_are_found_to_the_precision_that_they_have(output, quoted, held):
    assert contains(output, quoted) is held


def test_a_missing_line_is_shown_beside_the_one_that_is_most_like_it():
    found = first_missing("hello\ngrad [0. 0.]\nbye\n", "grad [1. 2.]")
    assert (found.line, str(found)) == (2, "printed `grad [0. 0.]`, expected `grad [1. 2.]`")
    assert str(first_missing("", "1")) == "printed nothing, expected `1`"


def row(values, form, width):
    text = "[" + " ".join(format(value, form) for value in values) + "]"
    return textwrap.fill(text, width, subsequent_indent=" ", break_on_hyphens=False) + "\n"


@seeded
@given(st.lists(floats, min_size=2, max_size=30), st.integers(40, 120), st.data())
def test_layout_never_matters_and_one_changed_element_always_does(values, width, data):
    expected = row(values, "", 75)
    assert not first_difference(row(values, ".9e", width), expected)
    values[data.draw(st.integers(0, len(values) - 1))] *= 1.001
    assert first_difference(row(values, ".9e", width), expected)


@seeded
@given(*[st.text("01.e-+j[](), \nnaif", max_size=14)] * 2, st.integers(1, 5))
def test_any_text_agrees_with_itself_and_pieces_change_nothing(one, other, size):
    pieces = [one[start : start + size] for start in range(0, len(one), size)]
    assert not first_difference(pieces, one)
    assert contains(one, one)
    assert first_difference(pieces, other) == first_difference(one, other)


@pytest.mark.parametrize("width", [75, 10**6])
def test_a_very_long_row_is_compared_to_its_end(width):
    values = [n + 0.5 for n in range(3000)]
    assert not first_difference(row(values, ".6e", width), row(values, "", 60))
    found = first_difference(row([*values[:-1], 7], ".6e", width), row(values, "", 60))
    assert "7.000000e+00]" in found.printed


def test_memory_does_not_grow_with_the_output():
    def output(last):
        yield from ("x" * 2**12 + "\n" for _ in range(4))
        yield from (("y" * 1000 + "\n") * 64 for _ in range(500))
        yield last

    tracemalloc.start()
    found = first_difference(output("1"), output("2"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.line, found.printed) == (32005, "1")
    assert peak < 2**23


def test_a_missing_line_is_shown_beside_the_line_in_its_place():
    assert first_missing("1.2\n0.9\n0.6\n", "2.0\n2.5\n3.1").printed == "1.2"
    assert first_missing("1.2\n0.9\n0.6\n", "3.1").printed == "0.6"
    found = first_missing("a:\n3\n1\n\nb:\n1\n3\n", "a:\n1\n3\nb:\n1\n3")
    assert (found.line, found.printed, found.expected) == (2, "3", "1")
