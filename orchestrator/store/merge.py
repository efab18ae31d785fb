"""Results files, shards and bisects -> the one file that every report is made from."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from orchestrator.store.baseline import CellChange, by_kind, compare
from orchestrator.store.bisection import BisectFile
from orchestrator.store.result import Result, exit_code, untested_exit
from orchestrator.store.results_file import ResultsFile, read_json, validated
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Exit

_LISTED = 20


class Merged(ResultsFile):
    """A results file, and what `repro report` and `--baseline` add to one. The keys are public."""

    changes: tuple[CellChange, ...] | None = None
    """None without a baseline."""
    bisections: tuple[BisectFile, ...] = ()
    incomplete: tuple[str, ...] = ()
    """A sentence for each part of the run that is not here."""

    def against(self, baseline: Iterable[Result]) -> "Merged":
        return self.model_copy(update={"changes": compare(baseline, self.results)})

    def exit_code(self, *, strict: bool) -> Exit:
        if self.changes is None:
            return exit_code(self.results, strict=strict)
        alarming = any(change.alarming for change in self.changes)
        return Exit.UNEXPECTED if alarming else untested_exit(self.results, strict=strict)


def read_any(path: Path) -> Merged:
    data = read_json(path)
    if "probes" in data and "results" not in data:
        return Merged(results=(), bisections=(validated(BisectFile, data, path),))
    return validated(Merged, data, path)


def _distinct(paths: Sequence[Path]) -> dict[Path, Merged]:
    """A second copy of a file adds nothing; a second run of a shard leaves it open which to believe."""
    files: dict[Path, Merged] = {}
    shards: dict[tuple[str, int, int], Path] = {}
    for path in paths:
        file = read_any(path)
        if file in files.values():
            continue
        if shard := file.shard:
            first = shards.setdefault((shard.plan, shard.count, shard.index), path)
            if first != path:
                raise UsageError(
                    f"{first} and {path} are both shard {shard.index}/{shard.count}; pass one of them"
                )
        files[path] = file
    return files


def _gaps(files: dict[Path, Merged]) -> Iterator[str]:
    plans: dict[tuple[str, int], dict[int, Path]] = {}
    for path, file in files.items():
        yield from file.incomplete
        if file.interrupted and not file.incomplete:
            yield f"{path.name} is from a run that was interrupted"
        if file.shard:
            plans.setdefault((file.shard.plan, file.shard.count), {})[file.shard.index] = path
    for (_, count), present in plans.items():
        if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in present]:
            names = ", ".join(missing[:_LISTED]) + (", ..." if len(missing) > _LISTED else "")
            gap = (
                f"shard {names} is missing"
                if len(missing) == 1
                else f"{len(missing)} shards are missing: {names}"
            )
            mixed = f" (beside {present[min(present)].name}; the other files are of another selection or commit)"
            yield gap + (mixed if len(plans) > 1 else "")


def merge(paths: Sequence[Path]) -> Merged:
    """Everything in the files. A cell that two runs both tested is kept twice."""
    named = _distinct(paths)
    files = sorted(named.values(), key=lambda file: file.shard.index if file.shard else 0)
    compared = [file.changes for file in files if file.results]
    changes = by_kind(change for each in compared for change in each or ())
    return Merged(
        results=tuple(
            sorted(
                (result for file in files for result in file.results),
                key=lambda each: each.identity,
            )
        ),
        interrupted=any(file.interrupted for file in files),
        # "Nothing changed" can be said only if every part was held against a baseline.
        changes=changes if compared and None not in compared else None,
        bisections=tuple(bisection for file in files for bisection in file.bisections),
        incomplete=tuple(_gaps(named)),
    )
