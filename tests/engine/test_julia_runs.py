"""Real Julia, provoked into each kind of failure."""

import pytest

from tests.support.provocations import LIMITED, PROVOCATIONS, provoking_case

pytestmark = pytest.mark.julia


@pytest.mark.parametrize(
    ("version", "options"), [("1.9.4", []), ("1.10.4", ["--sandbox"]), ("1.12.5", [])]
)
def test_each_outcome(repro, real_julia, server, version, options):
    repro.put_on_path(real_julia(version))
    scripts = {name: (script, "") for name, script in PROVOCATIONS.items()} | LIMITED
    provoking_case(repro, f"v{version}", scripts)
    done = repro.run(
        *options, env={"JULIA_PKG_SERVER": server.url, "REPRO_JULIA_REGISTRY": server.url}
    )
    assert {name: done[name]["outcome"] for name in scripts} == {name: name for name in scripts}
    assert done["llvm_verification"]["signature"] == "Instruction does not dominate all uses!"
    assert done["segfault"]["signature"] == "SIGSEGV in unsafe_load < gc_mark_mine"
    assert done["error"]["signature"].startswith("BoundsError: attempt to access 1-element")
    assert server.requests == []


@pytest.mark.parametrize("version", ["1.6.5", "1.12.5"])
def test_a_test_set_does_not_hide_the_cause(repro, real_julia, version):
    repro.put_on_path(real_julia(version))
    bodies = {
        "threw": '@test error("one")',
        "outside": 'wait(@async error("two"))',
        "failed": "@test 1 + 1 == 3",
    }
    scripts = {
        name: (f'using Test\n@testset "all" begin\n{body}\nend', "")
        for name, body in bodies.items()
    }
    provoking_case(repro, version, scripts)
    done = repro.run()
    assert [done[name]["signature"] for name in bodies] == ["one", "two", "Test Failed: 1 + 1 == 3"]


def test_the_users_own_julia_files_are_neither_read_nor_written(repro, real_julia, server):
    repro.put_on_path(real_julia("1.10.4"))
    own = repro.folder / "user" / ".julia"
    for path, text in {
        "config/startup.jl": "exit(7)",
        "environments/v1.10/Project.toml": "broken [",
    }.items():
        (own / path).parent.mkdir(parents=True)
        (own / path).write_text(text)
    before = sorted(own.rglob("*"))
    script = 'using Printf\n@assert !any(occursin(".julia"), [DEPOT_PATH; Base.load_path()])\n'
    script += "println(ARGS, Base.JLOptions().opt_level)"
    repro.julia_case(
        script, "1.10", top='args = ["é x"]', julia='flags = ["-O1"]\npackages = { Printf = "*" }'
    )
    env = {
        "HOME": str(own.parent),
        "JULIA_DEPOT_PATH": str(own),
        "JULIA_PROJECT": "@v1.10",
        "JULIA_PKG_SERVER": server.url,
    }
    result = repro.run(env=env)["base"]
    assert (result["outcome"], result["excerpt"], result["versions"]) == (
        "pass",
        '["é x"]1\n',
        {"julia": "1.10.4"},
    )
    assert (sorted(own.rglob("*")), server.requests) == (before, [])


@pytest.mark.parametrize("version", ["1.6.5", "1.8.3"])
def test_old_builds_of_conda_forge_start_and_run_pkg(online, world, version):
    world.release("Old", "1.0.0", "2020-01-01")
    online.julia_case("using Old\nprintln(VERSION)", version, julia='packages = { Old = "1.0.0" }')
    result = online.run()["base"]
    assert (result["outcome"], result["excerpt"]) == ("pass", f"{version}\n"), result
    assert result["runtimes"]["julia"]["source"] == "conda-forge"
