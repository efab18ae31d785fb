"""Remembering what has been compiled ahead of an environment's first run."""

from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Part
from orchestrator.support.files import digest, write_whole
from orchestrator.support.task import Task


def once(
    step: Callable[[], None],
    inputs: object,
    part: Part,
    cache: Cache,
    task: Task,
    also_in: Sequence[Path] = (),
) -> None:
    """Take a step, unless its marker is in the part's folder and in each of `also_in`."""
    name = f".repro-warm-{digest(part.folder.name, step.__name__, inputs)}"
    markers = [folder / name for folder in (part.folder, *also_in)]
    if all(marker.exists() for marker in markers):
        return
    with cache.lock(f"warm-{part.folder.name}", task):
        if not all(marker.exists() for marker in markers):
            step()
            for marker in markers:
                write_whole(marker, "")
