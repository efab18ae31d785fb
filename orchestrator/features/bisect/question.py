"""What a bisect is asked."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.engine.record import case_argument
from orchestrator.features.bisect.axis import Limits
from orchestrator.spec.case import Case
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.spec.models import BASE
from orchestrator.support.errors import UsageError
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Deps, Language
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import check_name, name_key
from orchestrator.versions.sources import GitRef, parse_git


@dataclass(frozen=True)
class Question:
    case: Case
    over: str
    limits: Limits = field(default_factory=Limits)
    everything: bool = False
    repo: str | None = None
    variant: str = BASE
    moves: Mapping[str, str] = field(default_factory=dict)
    deps: Deps = Deps.ERA

    def cell(self, deps: Deps | None = None, **moves: str) -> Cell:
        """The pin's cell, or one that is moved from it."""
        kept = {
            name: v for name, v in self.moves.items() if name_key(name) not in map(name_key, moves)
        }
        return make_cell(self.case, self.variant, {**kept, **moves}, deps or self.deps)

    @property
    def runtime(self) -> Language | None:
        return Language(self.over.lower()) if self.over.lower() in tuple(Language) else None

    @property
    def by_date(self) -> bool:
        return self.over.lower() == DATE

    @property
    def ref(self) -> GitRef:
        """`--repo`, which may be a URL or a path, and may end in #subdirectory=."""
        assert self.repo is not None
        url, _, fragment = self.repo.removeprefix("git+").partition("#")
        url = url if "://" in url else Path(url).expanduser().resolve().as_uri()
        return parse_git(f"git+{url}@HEAD" + (f"#{fragment}" if fragment else ""))

    def check(self) -> None:
        """Refuse what is wrong with the question itself, before anything is built."""
        cell = self.cell()
        try:
            check_name(self.over)
            _ = self.repo and self.ref
        except ValueError as error:
            raise UsageError(str(error)) from None
        if cell.control:
            raise UsageError(f"{self.variant!r} is a control, which never shows the bug")
        if self.runtime and self.runtime not in (side.language for side in cell.request.sides):
            raise UsageError(f"--over {self.runtime}: {self.case.name} does not use {self.runtime}")
        if self.repo and (self.runtime or self.by_date):
            raise UsageError("--repo is the repository of the package that --over names")
        if self.by_date and not any(side.pins for side in cell.request.sides):
            raise UsageError(f"--over date: {self.case.name} has no packages for a date to move")

    @property
    def command(self) -> str:
        options = {"--from": self.limits.low, "--to": self.limits.high, "--repo": self.repo}
        options |= {"--variant": self.variant if self.variant != BASE else None}
        options |= {"--deps": str(self.deps) if self.deps is not Deps.ERA else None}
        words = [
            "repro",
            "bisect",
            case_argument(self.cell()),
            "--over",
            self.over,
            *["--all"] * self.everything,
        ]
        words += [word for option, value in options.items() if value for word in (option, value)]
        words += [
            word for name, version in self.moves.items() for word in ("--with", f"{name}={version}")
        ]
        return redact(shlex.join(words))
