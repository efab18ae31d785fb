"""What import adds to a report's program, and what it says is still lacking."""

import subprocess
import sys

import pytest

from tests.support.drafts import drafted

FAILING = "raise KeyError('the bug')"


def run_draft(program, folder):
    (folder / "repro.py").write_text(drafted(f"```python\n{program}\n```")[1]["repro.py"], encoding="utf-8")
    return subprocess.run([sys.executable, "repro.py"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "program",
    [
        f"def test_it():\n    {FAILING}",
        f"@pytest.mark.parametrize('n', [1])\ndef test_it(n, tmp_path):\n    {FAILING}",
        f"class TestIt:\n    def test_it(self):\n        {FAILING}",
        f"class Checks(unittest.TestCase):\n    @unittest.skipIf(False, '')\n    def test_it(self):\n        {FAILING}",
        f"def test_one():\n    pass\ntest_one()\ndef test_two():\n    {FAILING}",
    ],
)
def test_tests_that_nothing_calls_are_run(program, tmp_path):
    done = run_draft(program, tmp_path)
    assert (done.returncode, "KeyError: 'the bug'" in done.stdout) == (1, True), done
    assert drafted(f"```python\n{program}\n```")[0]["python"]["packages"] == ["pytest"]


def test_a_test_that_crashes_keeps_its_last_words(tmp_path):
    done = run_draft("import os\ndef test_it():\n    os.write(2, b'last words')\n    os.abort()", tmp_path)
    assert (done.returncode, "last words" in done.stderr) == (-6, True)


@pytest.mark.parametrize(
    "program",
    [
        "def test_it():\n    pass\ntest_it()\n",
        "class TestIt:\n    def test_it(self):\n        pass\nTestIt().test_it()\n",
        "import unittest\nclass A(unittest.TestCase):\n    def test_it(self):\n        pass\nunittest.main()\n",
        "class Model:\n    def test_step(self):\n        pass\nModel()\n",
        "from shelf import *\nshow(np.ones(2))\n",
        "def f(np, time):\n    return np.ones(2), time.real\nf(1, 2)\n",
    ],
)
def test_a_whole_program_is_left_as_it_is(program):
    _, files = drafted(f"```python\n{program}```")
    assert files["repro.py"] == program
    assert "# - an import" not in files["case.toml"]
    assert "# - a use" not in files["case.toml"]


def test_the_usual_imports_are_added_and_no_other_name_becomes_a_package():
    program = "@qjit\ndef f():\n    return qml.state(), jnp.ones(2), math.pi, shelf.show(code)\nf()\n"
    case, files = drafted(f"```python\n{program}```")
    added = "import jax.numpy as jnp\nimport math\nfrom catalyst import qjit\nimport pennylane as qml\n"
    assert files["repro.py"].endswith(f"\n{added}\n{program}")
    assert case["python"]["packages"] == ["jax", "pennylane-catalyst", "pennylane"]
    assert "# - an import or a definition of code, shelf\n" in files["case.toml"]


def test_added_imports_follow_what_has_to_come_first(tmp_path):
    program = '"""Doc."""\nfrom __future__ import annotations  # why\nprint(__doc__, math.floor(2.5))'
    assert run_draft(program, tmp_path).stdout == "Doc. 2\n"


@pytest.mark.parametrize(
    "program",
    ["python\nimport a\ndef main():\n    a.f()", "julia\nusing A\nmain() = A.f()", "julia\nfunction main()\n1\nend"],
)
def test_a_program_that_ends_by_defining_a_function_is_flagged(program):
    assert "# - a use of main: " in drafted(f"```{program}\n```")[1]["case.toml"]


def test_variants_are_completed_too():
    report = "```python\nimport a\na.f()\n```\nKeyError: 0\n\nOr:\n```python\nimport b\nb.g(np.ones(2), size)\n```"
    case, files = drafted(report)
    assert "import numpy as np\n" in files["program_2.py"]
    assert case["variants"]["program-2"]["with"] == {"numpy": "*", "b": "*"}
    assert "# Not found: an import or a definition of size\n" in files["case.toml"]
