"""Reducing one script, with probes that start no process."""

import subprocess
from types import SimpleNamespace

import pytest

from orchestrator.features.reduce.best import BestSoFar
from orchestrator.features.reduce.pass_manager import PassManager
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.support.task import Task
from orchestrator.syntax.program import ProgramFiles

JULIA = """\
using LinearAlgebra, Random
"What it is for."
function unused(x)
    x + 1
end
struct Pair2; a::Int; b::Int; end
function main(xs)
    total = 0; count = 0
    for x in xs[2:end]
        if x > 0
            total += x  # sum
        else
            count += 1
        end
    end
    try
        crash(Pair2(1, 2),
              "noise",
              total)
    catch problem
        rethrow()
    end
end
main([1, 2])
"""


def shrunk(source, suffix, holds, width=1, **options):
    """The smallest script, and the batches that were probed."""
    batches, shown = [], set()

    def probe(candidates):
        shown.update(candidates)
        sources = [each.program.source for each in candidates]
        if sources:
            batches.append(sources)
        return map(holds, sources)

    judge = SimpleNamespace(holds=probe, is_worth_a_run=lambda _: True, shown=shown)
    runner = SimpleNamespace(engine=SimpleNamespace(check=lambda: None, jobs=width))
    program = ProgramFiles.of(f"repro.{suffix}", {f"repro.{suffix}": source})
    no_warm = SimpleNamespace(is_ready_for=lambda _: False)
    best = BestSoFar(Reproducer(program, ()), judge, runner, no_warm, on_better=lambda: None)
    PassManager(best, None, "", Task(), has_witness=False, **options).run_all()
    return best.program.source, batches


def raises_key_error(source):
    try:
        exec(source, {})
    except Exception as error:
        assert not isinstance(error, SyntaxError), source
        return repr(error) == "KeyError('boom')"
    return False


def test_python_is_cut_at_every_level():
    source = '''\
"""About."""
import os, functools

@functools.cache
def lookup(key):
    table = {
        "a": 1,
        "b": 2,
    }
    for _ in range(2):
        if os.sep:
            print(key); table[key]  # here

class Unused:
    def method(self): return lookup

lookup("boom")
'''
    best, batches = shrunk(source, "py", raises_key_error, width=3)
    assert best == '{}["boom"]\n'
    assert max(map(len, batches)) > 1


def test_a_definition_that_matters_unseen_stays():
    source = "def hook():\n    raise KeyError('boom')\nprint(hook)\nglobals()['hook']()\n"
    assert shrunk(source, "py", raises_key_error)[0] == source.replace("print(hook)", "")


@pytest.mark.parametrize("width", [1, 64])
@pytest.mark.parametrize(
    "use",
    ["", "filler{i}(1)", "v{next} = filler{i}(v{i})", "table['{i}'] = filler{i}"],
    ids=["unused", "called", "chained", "registered"],
)
def test_sixty_irrelevant_functions_go_in_sixty_probes(use, width):
    lines = [
        f"def filler{i}(x):\n    y = x + {i}\n    return y\n{use.format(i=i, next=i + 1)}\n"
        for i in range(60)
    ]
    lines.insert(25, "def look(key):\n    return table[key]\n")
    source = "".join(["table = {}\nv0 = 0\n", *lines, "look('boom')\nprint('done')\n"])
    best, batches = shrunk(source, "py", raises_key_error, width)
    assert best == "{}['boom']\n"
    assert sum(map(len, batches)) <= 60


def test_an_empty_script_is_never_tried():
    assert shrunk("crash()\n", "py", lambda _: True) == ("crash()\n", [])


def test_an_empty_loop_that_must_stay_costs_the_comments_no_probe():
    loop = "for x in xs\nend\n"
    source = f"# One\nif old\nend\n{loop}# Two\n{loop}# Three\nf(x)\n"
    _, batches = shrunk(source, "jl", lambda _: True)
    assert batches[0] == [f"{loop}f(x)\n"]


@pytest.mark.julia
def test_julia_itself_parses_every_candidate(real_julia):
    best, batches = shrunk(JULIA, "jl", lambda text: "total)" in text and "main([1, 2])" in text)
    assert "".join(best.split()) == "functionmain(xs)total=0;crash(total)endmain([1,2])"
    # With a probe that accepts nothing, every cut of the whole script is offered too.
    batches += shrunk(JULIA, "jl", lambda _: False)[1]
    candidates = [each for batch in batches for each in batch]
    check = """for text in split(read(stdin, String), '\\0')
        println(any(e -> Meta.isexpr(e, (:error, :incomplete)), Meta.parseall(String(text)).args))
    end"""
    argv = [real_julia("1.10.4"), "--startup-file=no", "-e", check]
    broken = subprocess.check_output(
        argv, input="\0".join([*candidates, "f(x) = 1\nend"]), text=True
    ).split()
    assert broken == ["false"] * len(candidates) + ["true"]
