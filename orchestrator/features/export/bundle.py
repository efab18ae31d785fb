"""One cell's folder: its files, its environment, and the commands that run it there."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from orchestrator.engine.attempt import lay_out
from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.julia.pkg import MANIFEST
from orchestrator.envs.runtimes.probe import EXECUTABLE_STACK
from orchestrator.features.export.inline import python_version, requirements, with_metadata
from orchestrator.spec.cells import Cell
from orchestrator.spec.flags import juliacall_options
from orchestrator.spec.project import PREFERENCES_FILE, PROJECT_FILE
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Language

_REQUIREMENTS = "repro-requirements.txt"
_JULIA = ("julia", "--startup-file=no", "--project=.")
# The `julia` on PATH may be juliaup's launcher, and juliacall needs the real one.
_JULIA_EXE = """"$(julia --startup-file=no -e 'print(joinpath(Sys.BINDIR, "julia"))')\""""


def write_bundle(cell: Cell, environment: Environment, folder: Path) -> list[str]:
    """Returns the lines to type in a POSIX shell there. The last one runs the script."""
    python, julia = environment.python, environment.julia
    inline = python is not None and cell.language is Language.PYTHON
    lay_out(
        replace(cell, source=with_metadata(cell, python)) if python and inline else cell, folder
    )
    # A lock for another Julia version would win over the Manifest that is written here.
    for lock in (*folder.glob("python-*.lock"), *folder.glob("Manifest*.toml")):
        lock.unlink()
    commands = _write_project(julia, folder) if julia else []
    if julia and EXECUTABLE_STACK.items() <= julia.runtime.env.items():
        # Without it, this Julia starts on no machine with a new glibc. An old glibc ignores it.
        commands[:0] = (f"export {name}={value}" for name, value in EXECUTABLE_STACK.items())
    variables = {name: shlex.quote(value) for name, value in _settings(cell, environment).items()}
    if environment.embedded:
        variables = {
            "PYTHON_JULIACALL_EXE": _JULIA_EXE,
            "PYTHON_JULIACALL_PROJECT": '"$PWD"',
            **variables,
        }
    script = f"./{cell.script}" if cell.script.startswith("-") else cell.script
    if python is None:
        words = [*_JULIA, *cell.flags, script]
    elif inline:
        words = ["uv", "run", script]
    else:
        words = _julia_beside_python(cell, environment, python, folder, script)
    return [
        *commands,
        " ".join([*(f"{n}={v}" for n, v in variables.items()), shlex.join([*words, *cell.args])]),
    ]


def _write_project(julia: Part, folder: Path) -> list[str]:
    for name in (PROJECT_FILE, MANIFEST, PREFERENCES_FILE):
        if (julia.folder / name).is_file():
            (folder / name).unlink(missing_ok=True)  # a copy of the case's own may be read-only
            (folder / name).write_text(
                redact((julia.folder / name).read_text(encoding="utf-8")), encoding="utf-8"
            )
    return [shlex.join([*_JULIA, "-e", "import Pkg; Pkg.instantiate()"])] if julia.versions else []


def _settings(cell: Cell, environment: Environment) -> dict[str, str]:
    # Without these handlers a crash prints nothing, and so has no signature to compare.
    settings = {"PYTHONFAULTHANDLER": "1"} if environment.python else {}
    if environment.python and environment.julia:
        settings["JULIA_CONDAPKG_BACKEND"] = "Null"
    if environment.embedded:
        settings |= {"PYTHON_JULIACALL_HANDLE_SIGNALS": "yes", **juliacall_options(cell.flags)}
    joined = environment.beside_runtimes(dict(cell.env))
    return settings | {
        name: joined[name] if name in EXECUTABLE_STACK else value for name, value in cell.env
    }


def _julia_beside_python(
    cell: Cell, environment: Environment, python: Part, folder: Path, script: str
) -> list[str]:
    (folder / _REQUIREMENTS).write_text(
        "".join(f"{line}\n" for line in requirements(python)), encoding="utf-8"
    )
    uv = [
        "uv",
        "run",
        "--no-project",
        "--python",
        python_version(cell, python),
        "--with-requirements",
        _REQUIREMENTS,
    ]
    if not environment.embedded:
        return [
            *uv,
            "sh",
            "-c",
            'JULIA_PYTHONCALL_EXE="$(command -v python)" "$@"',
            "sh",
            *_JULIA,
            *cell.flags,
            script,
        ]
    driver = Path(environment.command(Path(script), (), ())[1])
    shutil.copyfile(driver, folder / driver.name)
    return [*uv, "python", driver.name, script]
