"""What Julia recompiles between environments.

Each package notes in a file that it is being compiled.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import REPRO, Figure, timed
from tests.support.command import Repro
from tests.support.julia_world import JuliaWorld


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    """Top needs Middle, which needs Bottom.

    Only Middle changes, so each environment should compile two packages.
    """
    world, tally = JuliaWorld(workspace / "world"), workspace / "compiled"
    versions = [f"1.{number}.0" for number in range(30 * scale + 1)]
    releases = [("Bottom", "1.0.0", {}), *(("Middle", each, {"Bottom": "1"}) for each in versions)]
    for name, version, deps in [*releases, ("Top", "1.0.0", {"Middle": "1"})]:
        code = f'open(io -> println(io, "{name}"), "{tally}", "a")' + "".join(
            f"\nimport {dep}" for dep in deps
        )
        world.release(name, version, "2023-01-01", code, deps)
    packages = 'packages = { Top = "1.0.0", Middle = "1.0.0" }'
    Repro(workspace).julia_case("using Top", "1.10.4", top='expect = "correct"', julia=packages)

    def visit(*chosen: str) -> list[str]:
        tally.write_text("")
        timed(
            *REPRO,
            "matrix",
            f"--with=Middle={','.join(chosen)}",
            "--strict",
            cwd=workspace,
            env=world.env,
        )
        return tally.read_text().split()

    assert sorted(visit(versions[0])) == ["Bottom", "Middle", "Top"]
    compiled = visit(*versions[1:])
    yield Figure(
        "packages compiled for each new environment",
        len(compiled) / len(versions[1:]),
        "of 3",
        at_most=2,
    )
    yield Figure(
        "times that the unchanged package was compiled again",
        compiled.count("Bottom"),
        "",
        at_most=0,
    )
    yield Figure(
        f"packages compiled on going back to all {len(versions)}",
        len(visit(*versions)),
        "",
        at_most=0,
    )
    world.close()
