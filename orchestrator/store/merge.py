"""Results files, shards and bisects -> the one file that every report is made from."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from orchestrator.store.baseline import CellChange, by_kind, compare
from orchestrator.store.bisection import BisectFile
from orchestrator.store.comparison import Comparison, joined
from orchestrator.store.diagnosis import Diagnosis
from orchestrator.store.result import Result, exit_code, untested_exit
from orchestrator.store.results_file import ResultsFile, check_size, read_json, validated
from orchestrator.store.sweep import Sweep
from orchestrator.store.triage import TriageFile
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Exit

_LISTED = 20


class Merged(ResultsFile):
    """A results file, and what `repro report` and `--baseline` add to one. The keys are public."""

    changes: tuple[CellChange, ...] | None = None
    """None without a baseline."""
    bisections: tuple[BisectFile, ...] = ()
    triages: tuple[TriageFile, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    sweeps: tuple[Sweep, ...] = Field(default=(), exclude=True)
    """They have a file and a page of their own."""
    incomplete: tuple[str, ...] = ()
    """A sentence for each part of the run that is not here."""

    def against(self, baseline: Iterable[Result]) -> "Merged":
        return self.model_copy(update={"changes": compare(baseline, self.results)})

    @property
    def has_a_run(self) -> bool:
        """Whether its cells are worth a tally, as they are not beside answers of other kinds."""
        return bool(self.results) or not (self.bisections or self.diagnoses or self.comparisons)

    def exit_code(self, *, strict: bool) -> Exit:
        codes = {self._cells_exit(strict=strict), *(each.exit_code for each in self.comparisons)}
        return Exit.UNEXPECTED if Exit.UNEXPECTED in codes else max(codes)

    def _cells_exit(self, *, strict: bool) -> Exit:
        if self.changes is None:
            return exit_code(self.results, strict=strict)
        if any(change.alarming for change in self.changes):
            return Exit.UNEXPECTED
        return untested_exit(self.results, strict=strict)


def of_triage(answer: TriageFile) -> Merged:
    """A triage asks what a version does, so none of its results is a surprise."""
    results = tuple(each.as_probe() for each in (answer.result, answer.latest) if each)
    diagnoses = (answer.diagnosis,) if answer.diagnosis and answer.diagnosis.found_anything else ()
    return Merged(
        results=results, bisections=answer.bisect or (), triages=(answer,), diagnoses=diagnoses
    )


def of_comparison(answer: Comparison) -> Merged:
    return Merged(
        results=(),
        comparisons=(answer,),
        shard=answer.shard,
        interrupted=answer.interrupted,
        incomplete=answer.incomplete,
    )


def read_any(path: Path) -> Merged:
    data = read_json(path)
    if "tried" in data and "results" not in data:
        return of_triage(validated(TriageFile, data, path))
    if "still_open" in data and "results" not in data:
        return of_comparison(validated(Comparison, data, path))
    if "issues" in data and "results" not in data:
        swept = validated(Sweep, data, path)
        return Merged(results=(), sweeps=(swept,), shard=swept.shard, incomplete=swept.incomplete)
    if "probes" in data and "results" not in data:
        return Merged(results=(), bisections=(validated(BisectFile, data, path),))
    if "backtrace" in data and "results" not in data:
        return Merged(results=(), diagnoses=(validated(Diagnosis, data, path),))
    return validated(Merged, data, path)


def _distinct(paths: Sequence[Path]) -> dict[Path, Merged]:
    """A second copy of a file adds nothing.

    A second run of a shard leaves it open which to believe.
    """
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
                    f"{first} and {path} are both shard {shard.index}/{shard.count}; "
                    "pass one of them"
                )
        files[path] = file
    return files


def _missing_shards(missing: Sequence[int], count: int) -> str:
    names = ", ".join(f"{index}/{count}" for index in missing[:_LISTED])
    if len(missing) == 1:
        return f"shard {names} is missing"
    if len(missing) > _LISTED:
        names += ", ..."
    return f"{len(missing)} shards are missing: {names}"


def _gaps(files: dict[Path, Merged]) -> Iterator[str]:
    plans: dict[tuple[str, int], dict[int, Path]] = {}
    for path, file in files.items():
        yield from file.incomplete
        if file.interrupted and not file.incomplete:
            yield f"{path.name} is from a run that was interrupted"
        if shard := file.shard:
            present = plans.setdefault((shard.plan, shard.count), {})
            present[shard.index] = path
    for (_, count), present in plans.items():
        missing = [index for index in range(1, count + 1) if index not in present]
        if not missing:
            continue
        gap = _missing_shards(missing, count)
        if len(plans) > 1:
            first = present[min(present)]
            gap += f" (beside {first.name}; the other files are of another selection or commit)"
        yield gap


def _all_changes(files: Sequence[Merged]) -> tuple[CellChange, ...] | None:
    """None unless every part was held against a baseline: only then can "nothing changed" hold."""
    parts = [file for file in files if file.results]
    if not parts:
        return None
    changes: list[CellChange] = []
    for part in parts:
        if part.changes is None:
            return None
        changes += part.changes
    return by_kind(changes)


def _comparisons(files: Sequence[Merged]) -> tuple[Comparison, ...]:
    """The shards of each split become one."""
    splits: dict[object, list[Comparison]] = {}
    for number, each in enumerate(each for file in files for each in file.comparisons):
        split = (each.shard.plan, each.shard.count) if each.shard else number
        splits.setdefault(split, []).append(each)
    return tuple(map(joined, splits.values()))


def merge(paths: Sequence[Path]) -> Merged:
    """Everything in the files. A cell that two runs both tested is kept twice."""
    check_size(paths)
    named = _distinct(paths)
    files = sorted(named.values(), key=lambda file: file.shard.index if file.shard else 0)
    results: list[Result] = []
    bisections: list[BisectFile] = []
    for file in files:
        results += file.results
        bisections += file.bisections
    results.sort(key=lambda result: result.identity)
    return Merged(
        results=tuple(results),
        interrupted=any(file.interrupted for file in files),
        changes=_all_changes(files),
        bisections=tuple(bisections),
        triages=tuple(answer for file in files for answer in file.triages),
        diagnoses=tuple(each for file in files for each in file.diagnoses),
        comparisons=_comparisons(files),
        sweeps=tuple(each for file in files for each in file.sweeps),
        incomplete=tuple(_gaps(named)),
    )
