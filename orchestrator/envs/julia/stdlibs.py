"""The libraries that come with a Julia."""

from pathlib import Path
from typing import Any

import tomli
from packaging.version import Version

from orchestrator.envs.model import Runtime
from orchestrator.languages.julia.project import PROJECT_FILE
from orchestrator.versions.names import name_key

_UPGRADABLE_FROM = {"DelimitedFiles": (1, 9), "Statistics": (1, 11)}
"""From these Julias on, Pkg looks for them in the registry, though Julia still has a copy."""


def stdlibs(runtime: Runtime) -> dict[str, dict[str, Any]]:
    """The Project.toml of each standard library, by name key."""
    files = Path(runtime.executable).parent.parent.glob(f"share/julia/stdlib/v*/*/{PROJECT_FILE}")
    return {
        name_key(file.parent.name): tomli.loads(file.read_text(encoding="utf-8")) for file in files
    }


def upgradable(runtime: Runtime) -> list[str]:
    """The names of the standard libraries that this Julia lets a registry replace."""
    series = Version(runtime.version).release[:2]
    return [name for name, first in _UPGRADABLE_FROM.items() if series >= first]
