"""The jobs that cover a matrix. Their keys are public."""

from collections.abc import Sequence

from orchestrator.features.ci.shards import batches, split
from orchestrator.spec.cells import Cell
from orchestrator.store.result import Record
from orchestrator.support.files import digest

GITHUB_JOBS = 256
"""The most jobs that GitHub Actions makes from one matrix."""


class Job(Record):
    """Holds none of a case's own text, since a workflow pastes these values into commands."""

    shard: str
    """The value for `--shard`."""
    name: str
    """The same, fit for the name of a file or an artifact."""
    cells: int
    environments: int
    cache: str
    """Stays the same while the job asks for the same environments."""


def plan(cells: Sequence[Cell], most: int) -> list[Job]:
    """At most `most` jobs, and none without cells."""
    count = min(most, len(batches(cells)))
    return [
        Job(
            shard=f"{index}/{count}",
            name=f"{index}-of-{count}",
            cells=len(shard.cells),
            environments=len(shard.environments),
            cache=digest(shard.environments),
        )
        for index, shard in enumerate(split(cells, count), start=1)
    ]
