"""Importing how the reporter ran the program."""

import pytest

from tests.support.command import PYTHON
from tests.support.drafts import drafted

JULIA = "```julia\nusing A\nA.f(1)\n```\n"
THREADS = "JULIA_NUM_THREADS"


@pytest.mark.parametrize(
    ("text", "flags", "env"),
    [
        ("$ julia -t 4 -O0 --project=. mwe.jl", ["--threads=4", "-O0"], None),
        (
            "me@box:~/A (main) $ ../bin/julia +1.10 --check-bounds=yes -J a.so",
            ["--check-bounds=yes"],
            None,
        ),
        (
            f"{THREADS}=3 JULIA_DEPOT_PATH=x TOP=$PWD julia mwe.jl\n  Threads: 8 default",
            None,
            {THREADS: "3"},
        ),
        ("Julia Version 1.10.4\nThreads: 8 default, 0 interactive, 4 GC", None, {THREADS: "8"}),
        ("Julia Version 1.9.4\n  Threads: 1 on 8 virtual cores", None, None),
        (
            "$ julia --version\n$ julia --threads=auto a.jl\n  Threads: 8 default",
            ["--threads=auto"],
            None,
        ),
    ],
)
def test_the_one_command_and_the_threads_are_taken(text, flags, env):
    case, files = drafted(f"{JULIA}```\n{text}\n```")
    assert (case["julia"].get("flags"), case.get("env")) == (flags, env)
    assert "whether the bug needs" not in files["case.toml"]
    assert files["repro.jl"] == "using A\nA.f(1)\n"


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("It goes away with `julia -O1`.", "-O1"),
        ("The crash goes away with:\n\n```\n$ julia -O1 mwe.jl\n```", "-O1"),
        ("julia is fine with -O1", "-O1"),
        ("```\n$ julia -O1 mwe.jl\n```\n\nmakes it go away.", "-O1"),
        ("```\n$ julia -O1 mwe.jl  # works\n```", "-O1"),
        (
            "```\n$ SAFE=1 julia mwe.jl\n42\n```\nThat is fine, but without it Julia crashes.",
            "SAFE=1",
        ),
        ("It doesn't crash with:\n\n```\n$ julia -O1 mwe.jl\n```", "-O1"),
        ("It fails by default, but works with:\n\n```\n$ julia -O1 mwe.jl\n```", "-O1"),
        ("### Workaround\n\nRun it like this:\n\n```\n$ julia -O1 mwe.jl\n```", "-O1"),
        ("```\n$ julia mwe.jl\nSegmentation fault\n$ SAFE=1 julia -O1 mwe.jl\n```", "SAFE=1, -O1"),
    ],
)
def test_an_option_that_may_be_the_workaround_is_only_listed(text, listed):
    case, files = drafted(JULIA + text)
    assert (case["julia"].get("flags"), case.get("env")) == (None, None)
    assert f"# - whether the bug needs {listed}; " in files["case.toml"]


@pytest.mark.parametrize(
    "text",
    [
        "It works on 1.10 but crashes on 1.12:\n```\n$ julia -O3 mwe.jl\n```",
        "Here is a minimal working example, which doesn't work:\n```\n$ julia -O3 mwe.jl\n```",
        "```\n$ julia -O3 mwe.jl\nSegmentation fault (core dumped)\n```\nIt works on 1.10.",
        "Most programs are fine.\n```\n$ julia -O3 mwe.jl\nSegmentation fault (core dumped)\n```",
    ],
)
def test_a_command_that_fails_is_taken_though_something_else_works(text):
    assert drafted(JULIA + text)[0]["julia"]["flags"] == ["-O3"]


def test_a_threaded_program_gets_threads_and_a_flaky_one_repeats():
    case, _ = drafted(
        "It crashes intermittently.\n```julia\nusing A\nfetch(Threads.@spawn A.f(1))\n```"
    )
    assert (case["env"], case["repeat"]) == ({THREADS: "2"}, 10)
    assert drafted(JULIA)[0].keys().isdisjoint({"env", "repeat"})


def test_a_bug_that_needs_a_variable_reproduces(repro):
    program = "import os\nif os.environ.get('MODE') == 'a b':\n    os.abort()"
    report = (
        f"On Python {PYTHON}:\n```python\n{program}\n```\n"
        "```\n$ MODE='a b' python a.py\nAborted (core dumped)\n```"
    )
    assert repro("import", "--name", "new", stdin=report).code == 0
    assert repro.run("new")["base"]["verdict"] == "reproduced"
