"""Running the drafts of one report through the engine."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.claims.case_files import case_in
from orchestrator.claims.claim import Dated
from orchestrator.claims.draft import Draft
from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import REUSE
from orchestrator.languages.dialect import dialects
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.spec.models import BASE, Symptom
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Cause, Outcome

READINGS = ".readings"
"""Ends the name under which the history keeps the runs of a search, apart from the case's own."""
NOTES = "triages"
"""The kind of note in which the cache keeps reductions, diagnoses and the owners of frames."""
_NOTHING = (Symptom(outcome=Outcome.ERROR, match="(?!)"),)
_MISSING = re.compile(
    r"(?:\w+\.)*(?:Name|UndefVar|Import|ModuleNotFound|Syntax|Indentation|Tab|Parse|FileNotFound"
    r"|Permission|Connection|URL)Error\b|syntax: |SystemError: opening|ArgumentError: Package "
)
"""The errors of a pasted program that lacks something which the reporter had."""


@dataclass(frozen=True)
class Trial:
    draft: Draft
    result: Result
    log: str

    @property
    def ran(self) -> bool:
        return self.result.outcome not in (None, Outcome.ENV_ERROR)

    @property
    def tried_the_bug(self) -> bool:
        return self.ran and self.result.cause is not Cause.NO_TEST_RAN and not self.lacks_something

    @property
    def ended_well(self) -> bool:
        """Whether it ran to its end, or raised the error that the report asks for."""
        due, raised = self.draft.due_error, self.result.exception
        is_due = bool(due and raised and (raised.type or "").rpartition(".")[2] == due)
        return self.tried_the_bug and (self.result.outcome is Outcome.PASS or is_due)

    @property
    def is_on_a_good_version(self) -> bool:
        """Whether it ran on a version that the report says works."""
        return any(
            f"{version}.".startswith(f"{good}.")
            for name, version in self.result.versions.items()
            for good in self.draft.good_versions(name)
        )

    @property
    def signature(self) -> str:
        return self.result.signature or ""

    @property
    def frozen(self) -> Draft:
        """Its draft for a case: the same environment, asked for so that it stays the same."""
        draft, result = self.draft, self.result
        runtime, dated = draft.runtime, draft.dated
        if dialects()[draft.language].pins_patch or not draft.packages:
            runtime = replace(runtime, version=result.versions[runtime.name])
        if draft.packages and not dated and result.as_of:
            dated = Dated(result.as_of, "the day for which the packages were resolved")
        return replace(draft, runtime=runtime, dated=dated, timeout=None)

    def line_of(self, file: str, number: int | None) -> str:
        lines = self.draft.files[file].split("\n")
        return lines[number - 1] if number and number <= len(lines) else ""

    @property
    def statement(self) -> str:
        """The line of the script's top level at which it failed."""
        return self.line_of(self.draft.script, self.result.script_line)

    @property
    def lacks_something(self) -> bool:
        failed = self.result.outcome is Outcome.ERROR
        return failed and (bool(_MISSING.match(self.signature)) or self.ended_in_an_import)

    @property
    def ended_in_an_import(self) -> bool:
        return bool(re.fullmatch(r"\s*(?:import|from|using) [^;]*", self.statement))


def log_of(result: Result) -> str:
    try:
        return Path(result.log or "").read_text(encoding="utf-8", errors="replace")
    except OSError:  # a stored result outlives its log
        return result.excerpt


class TrialRunner:
    """Runs drafts as cases, and counts the runs."""

    def __init__(self, engine: Engine, name: str, scratch: Path) -> None:
        self.engine = engine
        self.runs = 0
        self._name, self.scratch, self._numbers = name, scratch, itertools.count()

    def attempt(
        self, draft: Draft, symptoms: Sequence[Symptom] = (), *, again: bool = False
    ) -> Trial:
        """`symptoms` end a series of repeats, and count even in a thread or a child."""
        cell = self._cell(draft, self._name + READINGS, BASE)
        return self._run(
            draft, replace(cell, bug=tuple(symptoms) or _NOTHING, trial="again" * again)
        )

    def probe(self, draft: Draft, variant: str) -> Trial:
        """Run a variant that may never become part of the case."""
        return self._run(draft, self._cell(draft, self._name + READINGS, variant))

    def confirm(self, draft: Draft, variant: str = BASE) -> Trial:
        """Run the case that a draft makes, just as `repro run` will."""
        return self._run(draft, self.cell(draft, variant))

    def cell(self, draft: Draft, variant: str = BASE) -> Cell:
        return self._cell(draft, self._name, variant)

    def _cell(self, draft: Draft, name: str, variant: str) -> Cell:
        folder = self.scratch / str(next(self._numbers)) / name
        return make_cell(case_in(folder, draft), variant)

    def _run(self, draft: Draft, cell: Cell) -> Trial:
        result = self.engine.run_one(cell, REUSE)
        if cell.variant == BASE:
            self.runs += result.runs
        return Trial(draft, result, log_of(result))
