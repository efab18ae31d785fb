"""One run of one cell, in a scratch folder of its own."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.classify.expected import needs_whole_stdout
from orchestrator.classify.outcome import Observation
from orchestrator.classify.output import Output
from orchestrator.classify.verdict import Assessment, Judgement, assess, patterns_of
from orchestrator.envs.environment import Environment
from orchestrator.languages import definition_of, exit_watch
from orchestrator.languages.failures import Script
from orchestrator.process import resources, runner
from orchestrator.process.landlock.backend import describe_unsupported
from orchestrator.process.regex import Searcher
from orchestrator.process.sandbox import Backend, Sandbox
from orchestrator.process.transcript import Transcript
from orchestrator.spec.cells import Cell
from orchestrator.store.result import TestResult
from orchestrator.support.errors import EnvError, SpecError
from orchestrator.support.spool import Spool
from orchestrator.support.vocabulary import Cause, Stream
from orchestrator.syntax.final_statements import exit_watch_for

FOLDER = "case"
"""The working folder's name, in a run's scratch folder."""


@dataclass(frozen=True)
class Attempt:
    raw: runner.RawRun
    seen: Observation
    judgement: Judgement
    log: str
    stdout: Spool
    if_departing: Assessment | None = None
    """Set if stdout has still to be compared with a reference's: what a difference would mean."""
    folder: Path | None = None
    """Its working folder, if that was kept. Its home and temporary folders are beside it."""
    tests: dict[str, TestResult] = field(default_factory=dict)


def lay_out(cell: Cell, folder: Path) -> Path:
    """Copy the case's files to a folder, with the variant's edits made. Returns the script."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in () if cell.suite else cell.case.contents():
        original = cell.case.folder / path
        if original.is_dir():
            (folder / path).mkdir(exist_ok=True)
        else:
            shutil.copy(original, folder / path, follow_symlinks=original.exists())
    for name, text in (*cell.overlay, (cell.script, cell.source)):
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)  # the copy may be read-only
        file.write_text(text, encoding="utf-8", errors="surrogateescape")
    return folder / cell.script


@contextlib.contextmanager
def snapshot(cell: Cell) -> Iterator[Path]:
    """The cell's files as they are now. An edit to the case then reaches none of its runs."""
    with contextlib.ExitStack() as kept:
        try:
            scratch = tempfile.TemporaryDirectory(prefix="repro-", ignore_cleanup_errors=True)
            folder = Path(kept.enter_context(scratch), "case")
            lay_out(cell, folder)
        except (OSError, SpecError) as error:
            raise EnvError(Cause.BROKEN, f"the script could not be run: {error}") from None
        yield folder


def command_of(
    cell: Cell, environment: Environment, script: str | Path, options: Sequence[str] = ()
) -> list[str]:
    return [*environment.command(cell.language, cell.flags), *options, str(script), *cell.args]


def _install_exit_watch(cell: Cell, folder: Path, env: dict[str, str]) -> Sequence[str]:
    """Returns the options that load it, unless that is done through `env`."""
    watch = None if cell.suite else exit_watch_for(cell.script, cell.source, cell.language)
    return watch.install(folder, env) if watch else ()


def launch_of(
    cell: Cell, environment: Environment, files: Path, scratch: Path, backend: Backend | None
) -> runner.Launch:
    folder = scratch / ("driver" if cell.suite else FOLDER)
    shutil.copytree(files, folder, symlinks=True)
    env = environment.variables(scratch, cell.flags, dict(cell.env))
    options = _install_exit_watch(cell, scratch / exit_watch.FOLDER, env)
    return runner.Launch(
        argv=command_of(cell, environment, folder / cell.script, options),
        env=env,
        cwd=folder,
        timeout=cell.timeout,
        memory=cell.memory or resources.usable_memory(),
        backtrace_signal=definition_of(cell.language).backtrace_signal,
        sandbox=Sandbox(backend, scratch, environment.folders) if backend else None,
    )


@contextlib.contextmanager
def scratch_folder(*, keep: bool) -> Iterator[Path]:
    if keep:
        yield Path(tempfile.mkdtemp(prefix="repro-")).resolve()
        return
    with tempfile.TemporaryDirectory(prefix="repro-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _refused_call(backend: Backend, seen: Observation) -> str | None:
    """Most programs do without a call that the sandbox lacks. This finds those that end of it."""
    failure = "\n".join(seen.evidence)
    for number in backend.own_errors:
        name, words = errno.errorcode[number], os.strerror(number)
        # As Python, libuv and Julia's SystemError give it. The words alone could be a bug's own.
        if re.search(rf"\[Errno {number}\]|\({name}\)|SystemError: .*: {words}", failure):
            return f"needs a system call that failed with {name}"
    return None


def check_supported(
    backend: Backend | None, raw: runner.RawRun, seen: Observation, transcript: Transcript
) -> None:
    if backend and (what := raw.unsupported or _refused_call(backend, seen)):
        problem = describe_unsupported("the script", what)
        raise EnvError(Cause.UNAVAILABLE, problem, transcript.text())


@contextlib.contextmanager
def system_errors(transcript: Transcript, cancel: threading.Event) -> Iterator[None]:
    """Turn what keeps a run from starting or from being read into EnvError."""
    try:
        yield
    except TimeoutError as error:
        raise EnvError(Cause.BROKEN, str(error), transcript.text()) from None
    except OSError as error:
        runner.raise_if_interrupted(cancel)
        problem = f"the script could not be run: {error}"
        raise EnvError(Cause.BROKEN, problem, transcript.text()) from None


def attempt(
    cell: Cell,
    environment: Environment,
    files: Path,
    cancel: threading.Event,
    *,
    backend: Backend | None = None,
    collect: Callable[[Path], None] | None = None,
    keep: bool = False,
    launcher: runner.Launcher = runner.run,
) -> Attempt:
    """`files` is its snapshot. With a `backend`, the script is confined.

    `collect` is given its working folder.
    """
    patterns, transcript = patterns_of(cell), Transcript()

    def sink(stream: Stream, data: bytes) -> None:
        transcript.write(data)
        output.feed(stream, data)

    with (
        system_errors(transcript, cancel),
        scratch_folder(keep=keep) as scratch,
        Searcher(patterns) as searcher,
    ):
        launch = launch_of(cell, environment, files, scratch, backend)
        script = Script(cell.script, cell.source, str(launch.cwd))
        output = Output(patterns, searcher.search, script, whole_stdout=needs_whole_stdout(cell))
        raw = launcher(launch, sink, cancel)
        output.close()
        if raw.exit_code:  # that may be why it failed
            resources.check_room(scratch.parent)
        unfinished = os.path.lexists(scratch / exit_watch.FOLDER / exit_watch.UNFINISHED)
        (seen, judgement), if_departing = assess(
            cell, output, raw.exit_code, raw.stopped, environment.versions, unfinished
        )
        check_supported(backend, raw, seen, transcript)
        if collect:
            collect(launch.cwd)
    log, folder = transcript.text(seen.evidence), launch.cwd if keep else None
    return Attempt(raw, seen, judgement, log, output.stdout, if_departing, folder)
