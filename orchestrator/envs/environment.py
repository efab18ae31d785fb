"""A ready environment, and what a script gets in it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from orchestrator.envs.model import Resolution, Runtime
from orchestrator.languages import juliacall, launch
from orchestrator.languages.definition import Installation
from orchestrator.languages.side import Side
from orchestrator.process import environ
from orchestrator.process.sandbox import installation_of
from orchestrator.support.vocabulary import Language


@dataclass(frozen=True)
class Part:
    """One language's part of an environment."""

    side: Side
    runtime: Runtime
    resolution: Resolution
    folder: Path
    program: str
    """What starts the language with these packages."""
    versions: Mapping[str, str]
    """As installed."""
    direct: tuple[str, ...]
    """The packages that were asked for by name."""
    cache_variables: Callable[[Path], dict[str, str]] = field(compare=False, repr=False)
    """Given a run's scratch folder, the variables that lead the language to the cache."""
    shared: tuple[Path, ...] = ()
    """Folders that it reads, and that other environments read too."""

    @property
    def language(self) -> Language:
        return self.runtime.language


@dataclass(frozen=True)
class Environment:
    parts: tuple[Part, ...]
    embedded: bool = False

    def part(self, language: Language) -> Part:
        return next(part for part in self.parts if part.language is language)

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for environments with equal contents."""
        return tuple(part.folder.name for part in self.parts)

    @property
    def versions(self) -> dict[str, str]:
        """The runtimes first, then every package."""
        runtimes = {str(part.language): part.runtime.version for part in self.parts}
        packages = sorted(entry for part in self.parts for entry in part.versions.items())
        return runtimes | dict(packages) | runtimes

    @property
    def as_of(self) -> date | None:
        return max(filter(None, (part.resolution.as_of for part in self.parts)), default=None)

    @property
    def folders(self) -> tuple[Path, ...]:
        """All that a script reads of the environment."""
        folders = [juliacall.DRIVER] if self.embedded else []
        for part in self.parts:
            folders += [*installation_of(part.runtime.executable), part.folder, *part.shared]
        return tuple(folders)

    @property
    def _installed(self) -> launch.Installations:
        return {
            part.language: Installation((part.program,), part.program, str(part.folder))
            for part in self.parts
        }

    def command(self, language: Language, flags: Sequence[str]) -> list[str]:
        """The words ahead of a script in this language."""
        return launch.command(language, self._installed, flags, embedded=self.embedded)

    def variables(
        self, scratch: Path, flags: Sequence[str], own: Mapping[str, str]
    ) -> dict[str, str]:
        """All of a script's variables. Its home and its temporary folder are made in `scratch`."""
        env = environ.for_script()
        for name in ("HOME", "TMPDIR"):
            folder = scratch / name.lower()
            folder.mkdir(exist_ok=True)
            env[name] = str(folder)
        programs = [str(Path(part.program).parent) for part in self.parts]
        env["PATH"] = os.pathsep.join([*programs, env["PATH"]])
        for part in self.parts:
            env |= part.cache_variables(scratch)
        env |= launch.variables(self._installed, flags, embedded=self.embedded)
        return env | self.beside_runtimes(own)

    def beside_runtimes(self, own: Mapping[str, str]) -> dict[str, str]:
        """A case's variables, and those that the runtimes need to start, which are all lists."""
        needed = {name: value for part in self.parts for name, value in part.runtime.env.items()}
        both = {name: f"{needed[name]}:{own[name]}" for name in needed.keys() & own.keys()}
        return {**needed, **own, **both}
