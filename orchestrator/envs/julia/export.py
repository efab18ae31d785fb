"""A Julia environment for someone who has only Julia."""

import shlex
from pathlib import Path

from orchestrator.envs.environment import Part
from orchestrator.envs.toolchain import Portable, ShellExpansion
from orchestrator.languages.definition import Installation
from orchestrator.languages.julia import NO_STARTUP_FILE
from orchestrator.languages.julia.locks import MANIFEST
from orchestrator.languages.julia.project import PREFERENCES_FILE, PROJECT_FILE
from orchestrator.support.text import redact

_INSTALLATION = Installation(
    ("julia",),
    # The `julia` on PATH may be juliaup's launcher, and juliacall needs the real one.
    ShellExpansion(f""""$(julia {NO_STARTUP_FILE} -e 'print(joinpath(Sys.BINDIR, "julia"))')\""""),
    ShellExpansion('"$PWD"'),
)
_INSTANTIATE = ["julia", NO_STARTUP_FILE, "--project=.", "-e", "import Pkg; Pkg.instantiate()"]


def export(part: Part, folder: Path, script: Path | None) -> Portable:
    for name in (PROJECT_FILE, MANIFEST, PREFERENCES_FILE):
        if (part.folder / name).is_file():
            text = redact((part.folder / name).read_text(encoding="utf-8"))
            (folder / name).unlink(missing_ok=True)  # a copy of the case's own may be read-only
            (folder / name).write_text(text, encoding="utf-8")
    setup = (shlex.join(_INSTANTIATE),) if part.versions else ()
    return Portable(f"Julia {part.runtime.version} as `julia`", _INSTALLATION, setup)
