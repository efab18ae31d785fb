"""`nox -s matrix` against a plain noxfile, on four Catalyst releases x four scripts.

Each contender starts with a download cache of its own, and installs the same releases as of the
same dates. At ten times the size, each script is run ten times: there are not forty releases.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Figure, copies, timed

CASE = "catalyst-grad-vmap"
VERSIONS = ("0.11.0", "0.12.0", "0.13.0", "0.15.0")
VARIANTS = ("base", "qjit-jacobian", "qjit-grad-sum")
"""The control is the fourth script."""
NOX = (sys.executable, "-m", "nox")
TOOLS = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

PLAIN = """
import nox

@nox.session(python="3.11", venv_backend="uv")
@nox.parametrize("version, until", {releases!r})
def catalyst(session, version, until):
    session.install("--exclude-newer", until, f"pennylane-catalyst=={{version}}")
    for _ in range({scale}):
        session.run("python", "repro.py", "forward")
        for form in ("grad-of-qjit", "qjit-jacobian", "qjit-grad-sum"):
            output = session.run("python", "repro.py", form, success_codes=[1], silent=True)
            assert "Use leaves the current parent region" in output
"""


def _ours(folder: Path, scale: int, *flags: str) -> tuple[float, list[dict]]:
    selection = [
        f"--with=pennylane-catalyst={','.join(VERSIONS)}",
        *(f"--variant={name}" for name in VARIANTS),
    ]
    session = [*NOX, "--noxfile", ROOT / "noxfile.py", "--no-venv", "-s", "matrix", "--"]
    run = timed(*session, *selection, "--strict", "--json=-", *flags, cwd=folder, env=TOOLS)
    results = json.loads(run.stdout)["results"]
    assert len(results) == 4 * len(VERSIONS) * scale, "another number of scripts was run"
    assert {result["reused"] for result in results} == {"--resume" in flags}
    return run.seconds, results


def _plain(
    folder: Path, releases: list[tuple[str, str]], scale: int, *flags: str
) -> tuple[float, float]:
    """Seconds cold, and reusing the environments without even asking uv if they are up to date."""
    folder.mkdir()
    shutil.copy(ROOT / "cases" / CASE / "repro.py", folder)
    (folder / "noxfile.py").write_text(PLAIN.format(releases=releases, scale=scale))
    env = {**TOOLS, "UV_CACHE_DIR": str(folder / "uv-cache")}
    nox = (*NOX, "--error-on-missing-interpreters", *flags)
    cold, warm = timed(*nox, cwd=folder, env=env), timed(*nox, "-R", cwd=folder, env=env)
    shutil.rmtree(folder)  # several gigabytes
    return cold.seconds, warm.seconds


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    folder = workspace / "ours"
    copies(CASE, folder / "cases", scale)
    cold, results = _ours(folder, scale)
    warm, _ = _ours(folder, scale)
    resumed, _ = _ours(folder, scale, "--resume")
    shutil.rmtree(folder)
    yield Figure("ours, cold", cold, "s")
    yield Figure("ours, warm", warm, "s")
    yield Figure("ours, --resume", resumed, "s")
    releases = sorted(
        {(each["versions"]["pennylane-catalyst"], f"{each['as_of']}T23:59:59Z") for each in results}
    )
    for name, flags, (faster, far_faster) in (
        ("plain nox", (), (None, 20)),
        ("parallel nox", ("--allow-parallel", "--parallel=auto"), (1, None)),
    ):
        their_cold, their_warm = _plain(workspace / "plain", releases, scale, *flags)
        yield Figure(f"{name}, cold", their_cold, "s")
        yield Figure(f"{name}, warm", their_warm, "s")
        yield Figure(f"against {name}, cold", their_cold / cold, "times as fast", at_least=faster)
        yield Figure(f"against {name}, warm", their_warm / warm, "times as fast", at_least=faster)
        yield Figure(
            f"against {name}, --resume", their_warm / resumed, "times as fast", at_least=far_faster
        )
