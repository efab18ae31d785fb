"""What is asked of a case once it reproduces. Each stage adds to the answer."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from orchestrator.engine.engine import Engine
from orchestrator.engine.policy import REUSE
from orchestrator.engine.repeats import confirm_gone, rate_of
from orchestrator.features.bisect.bisection import build_first_probe
from orchestrator.features.diagnose.diagnosis import diagnose
from orchestrator.features.reduce.reduction import reduce
from orchestrator.features.reduce.standard import NotReproduced
from orchestrator.features.triage.axis import likeliest_axis, named_packages, native_owners
from orchestrator.features.triage.bisects import Bisects
from orchestrator.features.triage.command import command_for
from orchestrator.features.triage.culprit import culprit_of, fix_of
from orchestrator.features.triage.repository import packages_of
from orchestrator.features.triage.trials import NOTES
from orchestrator.features.verify.sides import package_key
from orchestrator.languages.dialect import dialects
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.store.bisection import BisectFile
from orchestrator.store.diagnosis import Diagnosis
from orchestrator.store.reduction import Reduced
from orchestrator.store.result import Result
from orchestrator.store.triage import Stage, TriageFile
from orchestrator.support.errors import Cancelled, EnvError, ReproError, UsageError
from orchestrator.support.files import digest
from orchestrator.support.vocabulary import Deps, Exit, Expect, Language, Verdict
from orchestrator.versions.dates import DATE, today
from orchestrator.versions.names import name_key, version_of
from orchestrator.versions.releases import ANY, LATEST
from orchestrator.versions.sources import GitRef

Additions = dict[str, Any]

_FOREIGN_REPOSITORY = (
    "None of the program's packages was found in the repository, to name a commit."
)


@dataclass(frozen=True)
class StageInput:
    """What each stage after `reproduce` is given."""

    engine: Engine
    cell: Cell
    so_far: TriageFile
    subject: str | None
    """The package that the report is about, if there was a report."""
    repo: str | None = None
    builds: Mapping[str, str] = field(default_factory=dict)

    @property
    def pin(self) -> Result:
        assert self.so_far.result
        return self.so_far.result

    @cached_property
    def repositories(self) -> dict[str, GitRef]:
        """Those of `repo`'s packages that the program has, by name key."""
        if self.repo is None:
            return {}
        try:
            with self.engine.task("the repository") as task:
                packages = packages_of(self.repo, self.engine.installer, task)
        except UsageError as error:  # the releases can still be searched
            self.engine.observer.note(str(error))
            return {}
        return {key: ref for key, ref in packages.items() if version_of(key, self.pin.versions)}

    @cached_property
    def axis(self) -> str:
        """Whoever gives a package's repository suspects that package."""
        owners = native_owners(self.engine, self.cell, self.pin)
        axis = likeliest_axis(self.cell, self.pin, self.subject, owners)
        if axis == DATE or name_key(axis) in self.repositories:
            return axis
        named = named_packages(self.cell)
        return next((name for name in named if name_key(name) in self.repositories), axis)

    @property
    def build(self) -> dict[str, str]:
        """Those of `builds` that the case's environment has."""
        used = {DATE, *map(name_key, self.pin.versions)}
        return {name: each for name, each in self.builds.items() if package_key(name) in used}

    @property
    def bisects(self) -> Bisects:
        named = {name_key(name): name for name in named_packages(self.cell)}
        subject, latest = named.get(name_key(self.subject or "")), self.so_far.latest
        return Bisects(self.engine, self.cell, self.pin, subject, self.repositories, latest)


def _newest(stage: StageInput, axis: str) -> Iterator[Cell]:
    built = set(map(package_key, stage.build))
    for moves in _moves(stage.cell, axis):
        others = {name: each for name, each in moves.items() if name_key(name) not in built}
        yield make_cell(stage.cell.case, moves=others | stage.build, deps=Deps.LATEST)


def _moves(cell: Cell, axis: str) -> Iterator[dict[str, str]]:
    """The moves to the newest releases, and then others for where those cannot be built."""
    language, names = cell.language, named_packages(cell)
    packages = {name: LATEST if name == axis else ANY for name in names}
    if not packages or language is Language.JULIA:
        yield {**packages, str(language): LATEST}
    if packages:
        yield packages
    if packages and language is Language.PYTHON:
        dialect = dialects()[language]
        for python in dict.fromkeys((dialect.usual_on(today()), dialect.newest_on(today()))):
            yield {**packages, str(language): python}


def build_ahead(stage: StageInput, wanted: Collection[Stage]) -> None:
    """Build the environments that the stages will almost surely ask for first."""
    axis = likeliest_axis(stage.cell, stage.pin, stage.subject)
    stage.engine.build_ahead(next(_newest(stage, axis)))
    if Stage.BISECT in wanted and axis != DATE:
        build_first_probe(stage.engine, stage.bisects.first_question(axis))


def _latest(stage: StageInput) -> Additions:
    if stage.repo and not stage.repositories:
        stage.engine.observer.note(_FOREIGN_REPOSITORY)
    latest, notes = _on_the_newest(stage)
    return {"latest": latest, "notes": notes, "build": stage.build}


def _on_the_newest(stage: StageInput) -> tuple[Result, list[str]]:
    results, run = [], partial(stage.engine.run_one, policy=REUSE)
    for cell in _newest(stage, stage.axis):
        hit, latest = confirm_gone(run, (stage.cell, stage.pin), (cell, run(cell)))
        if latest.verdict is Verdict.CORRECT and (rate := rate_of(hit)).flaky:
            return latest, [rate.describe(latest.runs)]
        if latest.verdict is not Verdict.UNTESTED:
            return latest, []
        results.append(latest)
    return results[0], []


def _bisect(stage: StageInput) -> Additions:
    """A second go, with a reference, leaves the first one's answer if it finds less."""
    answers: list[BisectFile] = []
    notes, before = [], stage.so_far
    bisects = stage.bisects
    subject = bisects.subject
    try:
        for answer in bisects.over(stage.axis):
            answers.append(answer)
    except ReproError as error:
        if isinstance(error, Cancelled) or not answers:
            raise
        notes.append(f"The bisects went no further: {error}.")
    culprit = culprit_of(answers, stage.cell.language, subject)
    is_whole = stage.engine.seconds_left and not (
        notes or any(each.interrupted for each in answers)
    )
    if before.bisect and (not is_whole or (before.culprit and not culprit)):
        return {"fix": fix_of(before.bisect, before.latest)}
    if stage.repo and not stage.repositories:
        notes.append(_FOREIGN_REPOSITORY)
    elif stage.repo and culprit and name_key(culprit.package) not in stage.repositories:
        notes.append(f"The repository is not {culprit.package}'s, so the culprit has no commit.")
    return {
        "bisect": tuple(answers),
        "culprit": culprit,
        "fix": fix_of(answers, before.latest),
        "notes": notes,
    }


def _good_version(stage: StageInput) -> dict[str, str]:
    """The moves to a release on which the case was seen to be correct."""
    probes = (probe for answer in stage.so_far.bisect or () for probe in reversed(answer.probes))
    for result in (*probes, *filter(None, [stage.so_far.latest])):
        if result.verdict is Verdict.CORRECT and result.moves.keys().isdisjoint(result.commits):
            return {name: result.versions.get(name, asked) for name, asked in result.moves.items()}
    return {}


def _workarounds(stage: StageInput) -> list[str]:
    variants = stage.cell.case.spec.variants.items()
    return [name for name, each in variants if each.expect is Expect.CORRECT and not each.control]


def _reduced(stage: StageInput) -> Reduced:
    """Each cut must stay correct as the reference, on a good version or as a workaround."""
    cell = stage.cell
    if cell.same_as:  # a smaller script prints other values, and the reference tells them wrong
        cell = replace(
            cell, bug=tuple(each.model_copy(update={"prints": None}) for each in cell.bug)
        )
    if cell.references:
        with suppress(NotReproduced):
            return reduce(stage.engine, cell)
    if good := _good_version(stage):
        with suppress(NotReproduced):
            return reduce(stage.engine, cell, correct_with=good)
    for variant in _workarounds(stage):
        with suppress(NotReproduced, EnvError, UsageError):
            return reduce(stage.engine, cell, correct_as=variant)
    return reduce(stage.engine, cell)


def _reduce(stage: StageInput) -> Additions:
    cache = stage.engine.installer.cache
    workarounds = [make_cell(stage.cell.case, variant) for variant in _workarounds(stage)]
    key = digest(Stage.REDUCE, stage.pin.fingerprint, _good_version(stage), workarounds)
    if stored := cache.recall(NOTES, key):
        reduced = Reduced.model_validate(stored)
    else:
        reduced = _reduced(stage)
        if reduced.complete:
            cache.remember(NOTES, key, reduced.model_dump(mode="json"))
    command = command_for(stage.cell, stage.pin, reduced.packages)
    return {"reduced": reduced, "script": reduced.script, "command": command}


def _diagnose(stage: StageInput) -> Additions:
    cache = stage.engine.installer.cache
    key = digest(Stage.DIAGNOSE, stage.pin.fingerprint, stage.cell.case_name)
    if stored := cache.recall(NOTES, key):
        diagnosis = Diagnosis.model_validate(stored)
        if all(Path(file).is_file() for file in diagnosis.files):
            return {"diagnosis": diagnosis}
    diagnosis = diagnose(stage.engine, stage.cell)
    if diagnosis.complete and diagnosis.exit_code is Exit.OK:
        cache.remember(NOTES, key, diagnosis.model_dump(mode="json"))
    return {"diagnosis": diagnosis}


STAGES: dict[Stage, Callable[[StageInput], Additions]] = {
    Stage.LATEST: _latest,
    Stage.BISECT: _bisect,
    Stage.REDUCE: _reduce,
    Stage.DIAGNOSE: _diagnose,
}
"""In their order."""
