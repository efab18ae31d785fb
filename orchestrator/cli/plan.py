import json
from typing import Annotated

import typer

from orchestrator.cli import matrix, options
from orchestrator.engine.engine import check_locks
from orchestrator.features.ci.plan import GITHUB_JOBS, plan
from orchestrator.report import terminal
from orchestrator.store.results_file import MAX_SHARDS
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Deps

GitHub = Annotated[
    bool, typer.Option("--github", help="Print a GitHub Actions job matrix, as one line of JSON.")
]
Shards = Annotated[
    int, typer.Option("--shards", metavar="N", min=1, max=MAX_SHARDS, help="The most jobs to make.")
]


def command(
    names: options.CaseNames = None,
    root: options.Root = None,
    tags: options.Tags = None,
    variants: options.Variants = None,
    axes: matrix.Axes = None,
    deps: options.DepsMode = Deps.ERA,
    shards: Shards = GITHUB_JOBS,
    github: GitHub = False,
) -> None:
    """Split a matrix into CI jobs, without building anything. Give `repro matrix --shard` the same
    selection."""
    if github and shards > GITHUB_JOBS:
        raise UsageError(
            f"--shards {shards}: GitHub makes at most {GITHUB_JOBS} jobs from a matrix"
        )
    cells = matrix.selected_cells(names, root, tags, variants, axes, deps)
    check_locks(cells)  # once here, and not in every job
    jobs = plan(cells, shards)
    if github:
        print(json.dumps({"include": [job.model_dump() for job in jobs]}))
        return
    table = terminal.make_table("shard", "cells", "environments")
    for job in jobs:
        terminal.add_row(table, job.shard, str(job.cells), str(job.environments))
    terminal.make_console().print(table)
