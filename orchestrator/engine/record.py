"""Turning what happened to a cell into its Result."""

import contextlib
import hashlib
import os
import re
import shlex
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from orchestrator.classify.signature import scrub
from orchestrator.classify.verdict import Judgement, is_as_expected
from orchestrator.engine.attempt import Attempt
from orchestrator.envs.environment import Environment
from orchestrator.envs.model import PLATFORM
from orchestrator.spec.cells import Cell
from orchestrator.store.logs import head_and_tail, save_log
from orchestrator.store.result import Result, RuntimeUsed
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.text import clip, redact
from orchestrator.support.vocabulary import Deps, Outcome, Verdict
from orchestrator.versions.names import name_key

_RULES = 2
"""Raise this when a change to classification could change a verdict, so that older results are not reused."""


def case_argument(cell: Cell) -> str:
    """How a command line, typed here, names the cell's case."""
    folder = cell.case.folder
    with contextlib.suppress(ValueError):
        folder = folder.relative_to(Path.cwd())
    return (
        cell.case_name
        if folder.parent == Path("cases") or folder.parent.parent.name == "shipped"
        else str(folder)
    )


def rerun_command(cell: Cell) -> str:
    words = ["repro", "run", case_argument(cell), "--variant", cell.variant]
    own = cell.case.variants[cell.variant].moves
    words += [
        word
        for name, v in cell.moves
        if own.get(name) != v
        for word in ("--with", f"{name}={redact(v)}")
    ]
    words += ["--deps", str(cell.deps)] if cell.deps is not Deps.ERA else []
    words += ["--sandbox"] if cell.sandbox and not cell.case.spec.sandbox else []
    return shlex.join([*words, *(["--repeat", str(cell.repeat)] if cell.run_all else [])])


def fingerprint(cell: Cell, environment: Environment) -> str:
    """Everything that could change a run's verdict, except how many runs are made."""
    # Locks are left out: what they say is in the environment's key.
    files = (
        file
        for file in cell.case.files()
        if not re.fullmatch(r"python-.*\.lock|Manifest.*\.toml", str(file))
    )
    contents = {
        str(file): hashlib.sha256((cell.case.folder / file).read_bytes()).hexdigest()
        for file in files
    }
    run = (
        cell.script,
        cell.source,
        cell.args,
        cell.env,
        cell.flags,
        cell.timeout,
        cell.memory,
        cell.sandbox,
        contents,
    )
    judged = (cell.bug, cell.correct, cell.control, cell.case.spec.known)
    usual = digest(
        _RULES,
        PLATFORM,
        environment.key,
        environment.embedded,
        cell.case_name,
        cell.variant,
        run,
        judged,
    )
    if environment.julia and (target := os.environ.get("JULIA_CPU_TARGET")):
        usual = digest(usual, target)
    return digest(usual, cell.trial) if cell.trial else usual


def _about(cell: Cell, environment: Environment | None) -> dict[str, Any]:
    """The fields that are known before anything is run."""
    versions = (
        environment.versions
        if environment
        else {n: redact(v) for n, v in cell.request.asked.items()}
    )
    named = {pin.key for side in cell.request.sides for pin in side.pins} | {
        str(s.language) for s in cell.request.sides
    }
    fields: dict[str, Any] = {
        "case": cell.case_name,
        "variant": cell.variant,
        "title": cell.case.spec.title,
        "url": cell.case.spec.url,
        "control": cell.control,
        "moves": {name: redact(version) for name, version in cell.moves},
        "deps": cell.deps,
        "sandbox": cell.sandbox,
        "versions": versions,
        "direct": tuple(name for name in versions if name_key(name) in named),
        "expected": cell.expected(versions),
        "platform": PLATFORM,
        "script_sha256": hashlib.sha256(cell.source.encode(errors="surrogateescape")).hexdigest(),
        "rerun": rerun_command(cell),
    }
    if environment:
        runtimes = (part.runtime for part in environment.parts)
        fields |= {
            "as_of": environment.as_of,
            "commits": {
                n: redact(c)
                for part in environment.parts
                for n, c in part.resolution.commits.items()
            },
            "runtimes": {
                str(r.language): RuntimeUsed(version=r.version, source=r.source, build=r.build)
                for r in runtimes
            },
            "command": tuple(environment.command(Path(cell.script), cell.args, cell.flags)),
        }
    return fields


def _result(
    cell: Cell, environment: Environment | None, judgement: Judgement, **fields: Any
) -> Result:
    about = _about(cell, environment)
    return Result(
        **about,
        verdict=judgement.verdict,
        symptom=judgement.symptom,
        known=judgement.known,
        as_expected=is_as_expected(judgement, about["expected"]),
        finished=datetime.now(timezone.utc).replace(microsecond=0),
        **fields,
    )


def ran(
    cell: Cell, environment: Environment, shown: Attempt, runs: int, hits: int, home: Path | None
) -> Result:
    failed_control = shown.judgement.verdict is Verdict.UNTESTED
    return _result(
        cell,
        environment,
        shown.judgement,
        outcome=shown.seen.outcome,
        signature=shown.seen.signature,
        evidence=shown.seen.evidence,
        exit_code=shown.raw.exit_code,
        seconds=round(shown.raw.seconds, 3),
        runs=runs,
        hits=hits,
        detail="the control failed, so this environment says nothing about the bug"
        if failed_control
        else None,
        log=save_log(home, redact(cell.label), shown.log) if home else None,
        excerpt=head_and_tail(shown.log),
        fingerprint=fingerprint(cell, environment),
    )


def unbuilt(
    cell: Cell, environment: Environment | None, error: EnvError, home: Path | None
) -> Result:
    lines = [clip(line.rstrip(), 400) for line in error.output.splitlines() if line.strip()]
    start = next(
        (n for n, line in enumerate(lines) if re.match(r"\s*(ERROR|error|fatal|\u00d7)\b", line)),
        len(lines) - 6,
    )
    text = f"{error}\n\n{error.output}"
    return _result(
        cell,
        environment,
        Judgement(Verdict.UNTESTED),
        outcome=Outcome.ENV_ERROR,
        cause=error.cause,
        signature=scrub(str(error)),
        detail=str(error),
        evidence=tuple(lines[max(start, 0) :][:6]),
        log=save_log(home, redact(cell.label), text) if home else None,
        excerpt=head_and_tail(text),
    )


def blocked(cell: Cell, environment: Environment, control: Result) -> Result:
    detail = f"its control {control.variant!r} failed: {control.signature}"
    return _result(
        cell,
        environment,
        Judgement(Verdict.UNTESTED),
        outcome=None,
        cause=control.cause,
        detail=detail,
        log=control.log,
    )


def reused(cell: Cell, environment: Environment, earlier: Result) -> Result:
    """An earlier result under this cell's name. What is expected of it may have changed since."""
    about = _about(cell, environment)
    as_expected = is_as_expected(
        Judgement(earlier.verdict, earlier.symptom, earlier.known), about["expected"]
    )
    return earlier.model_copy(update={**about, "as_expected": as_expected, "reused": True})
