"""`repro lock`: writing down what a case resolves to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.envs.builder import Builder
from orchestrator.envs.model import PLATFORM
from orchestrator.spec import locks
from orchestrator.spec.case import Case
from orchestrator.spec.request import Side
from orchestrator.support.files import write_whole
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from orchestrator.versions.releases import minor_of


def _shares_project(side: Side, others: Iterable[Case]) -> bool:
    sides = (
        each for case in others if case.project == side.project for each in locks.own_sides(case)
    )
    return any(each.project and locks.inputs_of(each) != locks.inputs_of(side) for each in sides)


def lock_case(
    case: Case, runtimes: Mapping[str, str], others: Iterable[Case], builder: Builder, task: Task
) -> Iterator[Path]:
    """Write the lock for the case's runtime, or for those in `runtimes`, and renew the locks that it has already."""
    for own in locks.own_sides(case):
        if not own.own:
            continue
        first = runtimes.get(own.language, own.runtime)
        rest = (
            []
            if own.language in runtimes
            else [m for m in locks.locks_of(own) if m != minor_of(first)]
        )
        for version in (first, *rest):
            side = replace(own, runtime=version)
            runtime = builder.runtime(side, task)
            resolution = builder.resolver(side, runtime, task).resolve(side, renew=True)
            minor = minor_of(runtime.version)
            # A Manifest serves every platform, but Python's dependencies differ between them.
            facts = {"platform": PLATFORM} if side.language is Language.PYTHON else {}
            path = locks.destination(side, minor, shared=_shares_project(side, others))
            write_whole(
                path,
                locks.render(
                    side, minor, resolution.lock, resolved_as_of=resolution.as_of, **facts
                ),
            )
            yield path
