"""One run of one cell, in a scratch folder of its own."""

import contextlib
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.classify.outcome import Observation, observe
from orchestrator.classify.output import Output
from orchestrator.classify.verdict import Judgement, judge, patterns_of
from orchestrator.envs.environment import Environment
from orchestrator.process import resources, runner
from orchestrator.process.regex import Searcher
from orchestrator.process.sandbox import Sandbox
from orchestrator.process.transcript import Transcript
from orchestrator.spec.cells import Cell
from orchestrator.support.errors import EnvError
from orchestrator.support.vocabulary import Cause, Stream


@dataclass(frozen=True)
class Attempt:
    raw: runner.RawRun
    seen: Observation
    judgement: Judgement
    log: str


def lay_out(cell: Cell, folder: Path) -> Path:
    """Copy the case's files to a folder, with the variant's edits made. Returns the script."""
    for file in cell.case.files():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cell.case.folder / file, folder / file)
    script = folder / cell.script
    script.parent.mkdir(parents=True, exist_ok=True)
    script.unlink(missing_ok=True)  # the copy may be read-only
    script.write_text(cell.source, encoding="utf-8", errors="surrogateescape")
    return script


@contextlib.contextmanager
def staged(
    cell: Cell, environment: Environment, bubblewrap: Path | None
) -> Iterator[runner.Launch]:
    """The launch of a cell's script, among copies of its files. They are deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="repro-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        script = lay_out(cell, scratch / "case")
        yield runner.Launch(
            environment.command(script, cell.args, cell.flags),
            environment.variables(scratch, cell.flags, dict(cell.env)),
            scratch / "case",
            cell.timeout,
            cell.memory or resources.usable_memory(),
            # Julia prints its stack on SIGTERM, and Python's faulthandler on SIGABRT.
            backtrace_signal=signal.SIGTERM if cell.script.endswith(".jl") else signal.SIGABRT,
            sandbox=Sandbox(bubblewrap, scratch, environment.folders) if bubblewrap else None,
        )


def attempt(
    cell: Cell, environment: Environment, bubblewrap: Path | None, cancel: threading.Event
) -> Attempt:
    """With `bubblewrap`, the script is confined."""
    patterns, transcript = patterns_of(cell), Transcript()

    def sink(stream: Stream, data: bytes) -> None:
        transcript.write(data)
        output.feed(stream, data)

    try:
        with staged(cell, environment, bubblewrap) as launch, Searcher(patterns) as searcher:
            output = Output(patterns, searcher.search)
            raw = runner.run(launch, sink, cancel)
            output.close()
    except TimeoutError as error:
        raise EnvError(Cause.BROKEN, str(error), transcript.text()) from None
    except OSError as error:
        raise EnvError(
            Cause.BROKEN, f"the script could not be run: {error}", transcript.text()
        ) from None
    seen = observe(output, raw.exit_code, raw.stopped, cell.correct)
    return Attempt(
        raw, seen, judge(cell, seen, output, environment.versions), transcript.text(seen.evidence)
    )
