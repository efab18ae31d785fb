"""The Python interface. Everything else in the package is internal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.engine.engine import Engine
from orchestrator.features.bisect.axis import Limits
from orchestrator.features.bisect.bisection import Bisection
from orchestrator.features.bisect.question import Question
from orchestrator.spec.case import Case
from orchestrator.spec.catalog import select
from orchestrator.spec.cells import moves_by_case, parse_move, pinned_cells
from orchestrator.spec.models import BASE
from orchestrator.store.bisection import BisectFile
from orchestrator.store.result import Result
from orchestrator.support.errors import EnvError, ReproError, SpecError, UsageError
from orchestrator.support.vocabulary import Deps, Outcome, Verdict

__all__ = [
    "BisectFile",
    "Case",
    "EnvError",
    "Outcome",
    "ReproError",
    "Result",
    "SpecError",
    "UsageError",
    "Verdict",
    "bisect",
    "load",
    "run",
]


def load(case: str | Path, *, cases: str | Path | None = None) -> Case:
    """A case, by name or by path. Raises SpecError with all its faults, or UsageError if there is none."""
    return select([str(case)], root=None if cases is None else Path(cases))[0]


def _moves(case: Case, versions: Mapping[str, str] | None) -> dict[str, str]:
    moves = dict(parse_move(f"{name}={version}") for name, version in (versions or {}).items())
    return moves_by_case([case], moves)[case.name]


def _deps(mode: str) -> Deps:
    if mode not in tuple(Deps):
        raise UsageError(f"deps must be one of {', '.join(Deps)}, not {mode!r}")
    return Deps(mode)


def run(
    case: Case,
    *,
    variants: Sequence[str] = (),
    versions: Mapping[str, str] | None = None,
    deps: str = "era",
    repeat: int | None = None,
    jobs: int | None = None,
    sandbox: bool = False,
) -> list[Result]:
    """`repro run`, with `versions` for `--with`. An environment that cannot be built is a result, not an exception."""
    if any(count is not None and count < 1 for count in (repeat, jobs)):
        raise UsageError("repeat and jobs must be at least 1")
    cells = pinned_cells([case], variants, _moves(case, versions), _deps(deps), repeat)
    with Engine(jobs, sandbox=sandbox) as engine:
        return engine.run(cells)


def bisect(
    case: Case,
    over: str,
    *,
    first: str | None = None,
    last: str | None = None,
    probe_all: bool = False,
    repo: str | None = None,
    variant: str = BASE,
    versions: Mapping[str, str] | None = None,
    deps: str = "era",
    jobs: int | None = None,
    sandbox: bool = False,
) -> BisectFile:
    """`repro bisect`. If the pin does not reproduce, the timeline is empty and the one probe is the pin's."""
    question = Question(
        case,
        over,
        Limits(first, last),
        probe_all,
        repo,
        variant,
        _moves(case, versions),
        _deps(deps),
    )
    with Engine(jobs, reuse=True, sandbox=sandbox) as engine:
        return Bisection(question, engine).run()
