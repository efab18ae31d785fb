"""A ready environment, and how to start a script in it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from orchestrator.envs.julia.pkg import julia_variables
from orchestrator.envs.model import Resolution, Runtime
from orchestrator.process import environ
from orchestrator.process.sandbox import installation_of
from orchestrator.spec.flags import juliacall_options

_EMBED = Path(__file__).with_name("embed_julia.py")


@dataclass(frozen=True)
class Part:
    """One language's half of an environment."""

    runtime: Runtime
    folder: Path
    resolution: Resolution
    versions: Mapping[str, str]
    """As installed."""
    direct: tuple[str, ...]
    """The packages that were asked for by name."""


@dataclass(frozen=True)
class Environment:
    python: Part | None
    julia: Part | None
    embedded: bool
    depot: Path

    @property
    def parts(self) -> tuple[Part, ...]:
        return tuple(part for part in (self.python, self.julia) if part)

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for environments with equal contents."""
        return tuple(part.folder.name for part in self.parts)

    @property
    def versions(self) -> dict[str, str]:
        """The runtimes first, then every package."""
        runtimes = {str(part.runtime.language): part.runtime.version for part in self.parts}
        return (
            runtimes
            | dict(sorted(entry for part in self.parts for entry in part.versions.items()))
            | runtimes
        )

    @property
    def as_of(self) -> date | None:
        return max(filter(None, (part.resolution.as_of for part in self.parts)), default=None)

    @property
    def folders(self) -> tuple[Path, ...]:
        """All that a script reads of the environment."""
        runtimes = (
            folder for part in self.parts for folder in installation_of(part.runtime.executable)
        )
        return (
            *runtimes,
            *(part.folder for part in self.parts),
            *([self.depot, _EMBED] if self.julia else []),
        )

    def command(self, script: Path, args: Sequence[str], flags: Sequence[str]) -> list[str]:
        if self.julia and not self.embedded and script.suffix == ".jl":
            return [self.julia.runtime.executable, "--startup-file=no", *flags, str(script), *args]
        assert self.python is not None
        driver = [str(_EMBED)] if script.suffix == ".jl" else []
        return [str(self.python.folder / "bin" / "python"), *driver, str(script), *args]

    def variables(
        self, scratch: Path, flags: Sequence[str], own: Mapping[str, str]
    ) -> dict[str, str]:
        """The whole environment of a script, whose home and temporary folder are made in `scratch`."""
        env = environ.for_script()
        folders = [env["PATH"]]
        for name in ("HOME", "TMPDIR"):
            (scratch / name.lower()).mkdir(exist_ok=True)
            env[name] = str(scratch / name.lower())
        if self.julia:
            # Julia writes to the first depot, so a script cannot change the shared one.
            env |= julia_variables(
                self.julia.runtime, self.julia.folder, [scratch / "depot", self.depot]
            )
            folders.insert(0, str(Path(self.julia.runtime.executable).parent))
        if self.python:
            python = self.python.folder / "bin" / "python"
            env |= {
                "VIRTUAL_ENV": str(self.python.folder),
                "PYTHONFAULTHANDLER": "1",
                "PYTHONUNBUFFERED": "1",
            }
            folders.insert(0, str(python.parent))
            if self.julia:
                env["JULIA_PYTHONCALL_EXE"] = str(python)
        if self.julia and self.embedded:
            env |= {
                "PYTHON_JULIACALL_EXE": self.julia.runtime.executable,
                "PYTHON_JULIACALL_PROJECT": str(self.julia.folder),
                "PYTHON_JULIACALL_STARTUP_FILE": "no",
                # Without Julia's handlers, a crash in its collector leaves an empty log.
                "PYTHON_JULIACALL_HANDLE_SIGNALS": "yes",
                **juliacall_options(flags),
            }
        return {**env, "PATH": os.pathsep.join(folders), **self.beside_runtimes(own)}

    def beside_runtimes(self, own: Mapping[str, str]) -> dict[str, str]:
        """A case's variables, added to those without which the runtimes do not start. The latter are all lists."""
        needed = {name: value for part in self.parts for name, value in part.runtime.env.items()}
        both = {name: f"{needed[name]}:{own[name]}" for name in needed.keys() & own.keys()}
        return {**needed, **own, **both}
