"""Running a reproducer through the engine, as the case's cell or as a witness."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.engine.attempt import lay_out
from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import DISCARD
from orchestrator.envs.environment import Environment
from orchestrator.features.reduce.packages import request_for
from orchestrator.features.reduce.references import CaseReference
from orchestrator.features.reduce.reproducer import Reproducer
from orchestrator.process.runner import Launcher, run
from orchestrator.spec.cells import Cell, Reference
from orchestrator.store.result import Result
from orchestrator.support.files import digest
from orchestrator.support.text import encode
from orchestrator.support.vocabulary import Cause, Outcome
from orchestrator.syntax.program import ProgramFiles

_SLOWER = 5
_LEAST_TIMEOUT = 20
_LEAST_WHEN_INLINED = 5
"""The shortest time limit once a package is inlined, when cuts often leave endless loops."""


@dataclass
class RunConfig:
    """A cell that candidates are run in: the failing one, or a witness."""

    cell: Cell
    is_workaround: bool = False
    timeout: float | None = None
    """A shorter limit than the cell's, set once a run has shown how long it takes."""
    reference: CaseReference | None = None
    """Set if the cell is one of the case's own references."""
    prints: str | None = None
    """What a witness prints, where the case quotes only the wrong output."""
    launcher: Launcher = run
    seconds: float = 0
    cpu_seconds: float = 0
    """Both are of the run that set the time limit."""

    def alone(self) -> "RunConfig":
        """The same cell, which the engine will not compare with a reference."""
        return replace(self, cell=replace(self.cell, references=()))

    def program_of(self, reproducer: Reproducer) -> ProgramFiles:
        if self.reference:
            return reproducer.as_reference(self.reference)
        return reproducer.working if self.is_workaround else reproducer.program

    def limit_time(self, result: Result, *, inlined: bool = False) -> None:
        """Set the time limit from a run, so that an endless loop costs less than the timeout."""
        self.seconds, self.cpu_seconds = result.seconds, result.cpu_seconds or 0
        if result.outcome is not Outcome.TIMEOUT and self.cell.repeat == 1:
            least = _LEAST_WHEN_INLINED if inlined else _LEAST_TIMEOUT
            enough = max(least, _SLOWER * result.seconds)
            self.timeout = min(self.cell.timeout, enough)


class Runner:
    """Starts runs and counts them."""

    def __init__(
        self,
        engine: Engine,
        cell: Cell,
        original: Reproducer,
        references: Sequence[CaseReference],
        scratch: Path,
    ) -> None:
        self.engine = engine
        self.runs = 0
        self._cell = cell
        self._original = original
        self._references = {each.name: each for each in references}
        self._scratch = scratch
        self._counted: set[str | None] = set()
        """The fingerprints of the references whose pair of runs has been counted."""

    def result(self, future: Future[Result]) -> Result:
        result = self.engine.result(future)
        self.runs += result.runs + self._further_runs(result)
        return result

    def _further_runs(self, result: Result) -> int:
        """Those of a comparison. The engine runs a reference once for all cells that share it."""
        if result.is_reference:
            self._counted.add(result.fingerprint)
        if result.costs:
            return 1 + len(result.costs.own) + len(result.costs.reference)
        fresh = {each.fingerprint for each in result.references.values()} - self._counted
        self._counted |= fresh
        return len(fresh) * (1 if result.cause is Cause.REFERENCE_FAILED else 2)

    def _cell_of(self, cell: Cell, reproducer: Reproducer) -> Cell:
        if reproducer.packages == self._original.packages:
            return cell
        whole = self.engine.result(self.engine.environment(cell))
        request = request_for(reproducer.packages, cell.request, self._cell.request, whole)
        return replace(cell, request=request)

    def environment(self, reproducer: Reproducer) -> Environment:
        return self.engine.result(self.engine.environment(self._cell_of(self._cell, reproducer)))

    def start(
        self,
        config: RunConfig,
        reproducer: Reproducer,
        program: ProgramFiles,
        collect: Callable[[Path], None] | None = None,
    ) -> Future[Result]:
        """Run a program, in the environment that a reproducer asks for."""
        self.engine.check()
        cell = replace(
            self._cell_of(config.cell, reproducer),
            script=program.script,
            source=program.source,
            timeout=config.timeout or config.cell.timeout,
            controls=(),
        )
        policy = replace(DISCARD, collect=collect, launcher=config.launcher)
        if program.others == self._original.program.others:
            return self.engine.submit(self._with_references(cell, reproducer), policy)
        # The engine takes a script's other files from its case's folder, so it is given a copy.
        scratch = Path(tempfile.mkdtemp(dir=self._scratch))
        case = replace(cell.case, folder=scratch / cell.case.name)
        self._lay_out(program, case.folder)
        cell = replace(cell, case=case, trial=cell.trial + digest(program.others))
        future = self.engine.submit(self._with_references(cell, reproducer), policy)
        future.add_done_callback(lambda _: shutil.rmtree(scratch, ignore_errors=True))
        return future

    def _with_references(self, cell: Cell, reproducer: Reproducer) -> Cell:
        """The cell, with references that have the reproducer's cuts and packages too."""

        def followed(reference: Reference) -> Reference:
            known = self._references.get(reference.cell.variant)
            if known is None:
                return reference
            program, script = reproducer.as_reference(known), reproducer.program
            own = replace(
                self._cell_of(reference.cell, reproducer),
                case=cell.case,
                source=reproducer.credited(program).source,
                overlay=((script.script, script.source),),
            )
            return Reference(own, (), (cell.script, cell.source))

        return replace(cell, references=tuple(map(followed, cell.references)))

    def _lay_out(self, program: ProgramFiles, folder: Path) -> None:
        lay_out(self._cell, folder)
        for path in self._original.program.files.keys() - program.files.keys():
            (folder / path).unlink(missing_ok=True)
        for path, text in program.others.items():
            file = folder / path
            mode = file.stat().st_mode if file.exists() else None
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # the copy may be read-only
            file.write_bytes(encode(text))
            if mode is not None:
                file.chmod(mode)
