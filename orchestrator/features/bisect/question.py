"""What a bisect is asked."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.engine.rerun import case_argument
from orchestrator.features.bisect.limits import Limits
from orchestrator.features.bisect.repository import parse_repo
from orchestrator.spec.case import Case
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.spec.models import BASE
from orchestrator.store.result import Result
from orchestrator.support.errors import UsageError
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Deps
from orchestrator.versions.dates import DATE
from orchestrator.versions.names import check_name, name_key
from orchestrator.versions.sources import GitRef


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
    fresh: bool = False
    """No stored result stands in for a run."""
    brief: bool = False
    """Only the nearest boundary on each side is sought.

    Older releases are left out if the pin is correct with the dependencies of its own time.
    """
    newest: Result | None = None
    """A run on the newest releases, which tells a brief search what there is to find after the pin.
    """

    def cell(self, moves: Mapping[str, str] | None = None, deps: Deps | None = None) -> Cell:
        """The pin's cell, or one that is moved from it."""
        moves = moves or {}
        moved = set(map(name_key, moves))
        kept = {
            name: version for name, version in self.moves.items() if name_key(name) not in moved
        }
        return make_cell(self.case, self.variant, {**kept, **moves}, deps or self.deps)

    @property
    def by_date(self) -> bool:
        return self.over.lower() == DATE

    @property
    def ref(self) -> GitRef | None:
        return parse_repo(self.repo) if self.repo else None

    def check(self) -> None:
        """Refuse what is wrong with the question, whatever its axis."""
        try:
            check_name(self.over)
            _ = self.ref
        except ValueError as error:
            raise UsageError(str(error)) from None
        if self.cell().control:
            raise UsageError(f"{self.variant!r} is a control, which never shows the bug")
        if self.cell().is_reference:
            raise UsageError(f"{self.variant!r} is a reference, which never shows the bug")

    def refuse_repo(self) -> None:
        """For an axis that is no package."""
        if self.repo:
            raise UsageError("--repo is the repository of the package that --over names")

    @property
    def command(self) -> str:
        words = ["repro", "bisect", case_argument(self.cell()), "--over", self.over]
        flags = {"--all": self.everything, "--pre": self.limits.pre, "--fresh": self.fresh}
        words += [flag for flag, given in flags.items() if given]
        options = {"--from": self.limits.low, "--to": self.limits.high, "--repo": self.repo}
        for option, value in options.items():
            if value:
                words += [option, value]
        if self.variant != BASE:
            words += ["--variant", self.variant]
        if self.deps is not Deps.ERA:
            words += ["--deps", str(self.deps)]
        for name, version in self.moves.items():
            words += ["--with", f"{name}={version}"]
        return redact(shlex.join(words))
