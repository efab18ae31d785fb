"""How far a case is trusted, and whether its code is confined."""

from dataclasses import dataclass, replace

from orchestrator.languages.side import Side
from orchestrator.spec.case import Case, UntrustedCase
from orchestrator.spec.cells import Cell
from orchestrator.support.errors import EnvError
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.sources import (
    GitRef,
    Local,
    Revision,
    parse_source,
)

HOW_TO_TRUST = "read it, and then pass --trust or set `trusted = true` in its case.toml"


def is_pull_request(runtime: str) -> bool:
    """Such a build is a stranger's code, and a runtime is first started outside the sandbox."""
    return runtime.casefold().startswith("pr")


@dataclass(frozen=True)
class Precautions:
    sandbox: bool = False
    """Whether every case is confined, and not only those that ask for it or are untrusted."""
    trusted: bool | None = None
    """None leaves it to each case. If it is False, `sandbox` still says whether to confine."""

    def trusts(self, case: Case) -> bool:
        return case.trusted if self._leaves_it_to(case) else bool(self.trusted)

    def confines(self, case: Case) -> bool:
        return self.sandbox or case.spec.sandbox or (self._leaves_it_to(case) and not case.trusted)

    def _leaves_it_to(self, case: Case) -> bool:
        return self.trusted is None and not isinstance(case, UntrustedCase)

    def for_side(self, side: Side, case: Case) -> Side:
        trusted, brings_a_project = self.trusts(case), bool(case.suite) and not case.in_memory
        own = trusted or not (brings_a_project or isinstance(case, UntrustedCase))
        return replace(side, confined=self.confines(case), trusted=trusted, own_checkouts=own)

    def for_cell(self, cell: Cell) -> Cell:
        sides = tuple(self.for_side(side, cell.case) for side in cell.request.sides)
        request = replace(cell.request, sides=sides)
        return replace(cell, sandbox=self.confines(cell.case), request=request)

    def refusal(self, cell: Cell) -> EnvError | None:
        """A stranger's case could name the user's files, a program to start, or any address.

        What the user gives with `--with` is their own choice.
        """
        case = cell.case
        for version in sorted(case.named_versions.intersection(cell.request.asked.values())):
            source, named = parse_source(version), f"case.toml names {redact(version)}"
            if isinstance(source, Local) and (self.confines(case) or not self.trusts(case)):
                problem = f"{named}, and a confined case may name no path"
                return EnvError(Cause.UNAVAILABLE, f"{problem}; move it from there to --with")
            if isinstance(source, GitRef | Revision) and not self.trusts(case):
                problem = f"{named}, and an untrusted case may name no repository"
                return EnvError(Cause.UNAVAILABLE, f"{problem}; {HOW_TO_TRUST}")
        for side in cell.request.sides if not self.trusts(case) else ():
            table = case.spec.table_of(side.language)
            is_its_own = side.runtime in (table and table.version, *case.named_versions)
            if is_its_own and is_pull_request(side.runtime):
                problem = f"case.toml names {side.runtime}, which anyone could have written"
                return EnvError(Cause.UNAVAILABLE, f"{problem}; {HOW_TO_TRUST}")
        return None
