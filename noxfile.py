"""Thin sessions. `nox -s repro -- ARGS` is `repro run ARGS`; likewise `bisect` and `matrix`."""

import hashlib
import os
import subprocess
from pathlib import Path

import nox

ROOT = Path(__file__).parent

nox.needs_version = ">=2025.2"
nox.options.sessions = ["repro"]
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"


def install(session: nox.Session, extras: str = "") -> None:
    """Install the project, unless this environment has it already: a warm run must not need the network."""
    if session.venv_backend == "none":
        return
    stamp = Path(session.virtualenv.location, "repro-installed")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install("-e", f".{extras}")
        stamp.write_text(wanted)


def repro_command(session: nox.Session, *args: str) -> None:
    """Run `repro` where nox was started, and end with its exit code, which session.run would turn into 1."""
    install(session)
    if session._runner.global_config.install_only:
        return
    program = "repro" if session.venv_backend == "none" else os.fspath(Path(session.bin, "repro"))
    with subprocess.Popen([program, *args, *session.posargs], cwd=session.invoked_from) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # it has the interrupt too, and is saving what had finished
    if process.returncode == 1:
        session.error("a cell is not as expected")
    if process.returncode:
        raise SystemExit(process.returncode)


@nox.session
def repro(session: nox.Session) -> None:
    """Build the pinned environments and run the cases."""
    repro_command(session, "run")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests."""
    install(session, "[test]")
    session.run("pytest", *(session.posargs or ["-n", "auto", "--dist", "worksteal"]))


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and the direction of imports."""
    install(session, "[lint]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")


@nox.session
def typecheck(session: nox.Session) -> None:
    """Check the source's types."""
    install(session, "[lint]")
    session.run("mypy")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the figures in docs/benchmarks.md."""
    install(session, "[test]")
    session.run("python", "-m", "benchmarks", *session.posargs)
