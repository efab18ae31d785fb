"""A whole triage: the search for a reading, the case, and the stages after it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from orchestrator.claims.claim import Claim
from orchestrator.claims.draft import Draft, DraftVariant, Watch
from orchestrator.engine.deadline import CancelScope, deadline_after, time_limit
from orchestrator.engine.engine import Engine, check_locks
from orchestrator.engine.observer import Observer
from orchestrator.engine.policy import REUSE
from orchestrator.engine.precautions import Precautions
from orchestrator.engine.rerun import rerun_command
from orchestrator.features.intake.source import read_report
from orchestrator.features.intake.thread import Thread, check_size, from_text
from orchestrator.features.triage import questions
from orchestrator.features.triage.answer import Answer
from orchestrator.features.triage.axis import named_packages
from orchestrator.features.triage.command import command_for
from orchestrator.features.triage.correctness import (
    with_a_reference,
    with_enough_runs,
    with_the_good_side,
    with_the_reference_quoted,
)
from orchestrator.features.triage.duplicates import duplicates_of
from orchestrator.features.triage.folder import Destination, destination
from orchestrator.features.triage.project_tests import case_for_tests
from orchestrator.features.triage.readers import READERS
from orchestrator.features.triage.readers.model.budget import model_named
from orchestrator.features.triage.readers.report import Report
from orchestrator.features.triage.repairs.step import Miss, Reader, Situation
from orchestrator.features.triage.repository import check_repository
from orchestrator.features.triage.schedule import GRACE, Schedule, share
from orchestrator.features.triage.search import Search
from orchestrator.features.triage.start import accepted
from orchestrator.features.triage.trials import Trial, TrialRunner
from orchestrator.features.triage.variants import confirmed_variants, workarounds_of
from orchestrator.features.triage.watching import watch_for, watch_in
from orchestrator.spec.case import CASE_FILE, Case, load_case
from orchestrator.spec.catalog import cases_folder, locate
from orchestrator.spec.cells import Cell, make_cell
from orchestrator.store.history import History
from orchestrator.store.result import Result
from orchestrator.store.triage import Stage, Status, TriageFile, Tried
from orchestrator.support import files
from orchestrator.support.errors import (
    Interrupted,
    NoSandbox,
    TimeIsUp,
    UsageError,
)
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Verdict
from orchestrator.versions.dates import day_of

DEFAULT_TIME = "30m"
_STATUSES = {
    Verdict.REPRODUCED: Status.REPRODUCED,
    Verdict.CORRECT: Status.NOT_REPRODUCED,
    Verdict.DIFFERENT: Status.UNJUDGED,
    Verdict.UNTESTED: Status.UNTESTED,
}


@dataclass(frozen=True)
class TriageOptions:
    """What a triage is asked."""

    report: str
    """A file, `-`, an issue's URL, or a case."""
    name: str | None = None
    root: Path | None = None
    as_of: date | str | None = None
    until: Stage = Stage.DIAGNOSE
    max_time: float | str = DEFAULT_TIME
    sandbox: bool = True
    trust: bool = False
    jobs: int | None = None
    text: str | None = None
    """The report itself, in place of what `-` would read."""
    claims: tuple[Path, ...] = ()
    """Files with claims to try, in place of the rules' own."""
    model: str | None = None
    """The name of a language model to ask, if the rules do not reproduce the bug."""
    repo: str | None = None
    """A git repository of the culprit, in which to go on to the commit."""
    tests: tuple[str, ...] = ()
    """Selectors of tests in the project that `report` names."""
    builds: Mapping[str, str] = field(default_factory=dict)
    """Moves that the stage `latest` makes, if the case uses what they name."""
    one_of_many: bool = False
    """Then a case is kept only if it reproduces, and gets a matrix. No duplicates are sought."""
    identity: str | None = None
    """That of an earlier text of the report, whose case this triage may replace."""

    @property
    def case(self) -> Case | None:
        """The one that `report` names, if it is no report."""
        path = Path(self.report)
        is_a_report = (
            self.report == "-" or "://" in self.report or (path.exists() and not path.is_dir())
        )
        if self.tests or (is_a_report and path.name != CASE_FILE):
            return None
        try:
            folder = locate(self.report, cases_folder(self.root))
        except UsageError as error:
            raise UsageError(f"there is no file {self.report}, and {error}") from None
        return load_case(folder)


def triage(
    options: TriageOptions, observer: Observer | None = None, cancel: CancelScope | None = None
) -> TriageFile:
    """Ctrl-C raises Interrupted, with what is known so far."""
    check_repository(options.repo)
    whole = _Triage(options, observer or Observer(), cancel or CancelScope())
    try:
        with whole.closing:
            whole.run()
    except KeyboardInterrupt:
        raise Interrupted(whole.answer.model_copy(update={"interrupted": True})) from None
    return whole.answer


def confined_engine(
    options: TriageOptions, observer: Observer, cancel: CancelScope | None = None
) -> Engine:
    trusted = options.trust or bool(options.tests)  # those are the user's own
    try:
        return Engine(
            options.jobs, observer, sandbox=options.sandbox, trusted=trusted, within=cancel
        )
    except NoSandbox as error:
        raise UsageError(
            f"{error.problem}\ntriage needs a sandbox for strangers' code; as a last resort,"
            " --no-sandbox runs the report with your own rights"
        ) from None


class _Triage:
    def __init__(self, options: TriageOptions, observer: Observer, cancel: CancelScope) -> None:
        self.closing, self._cancel = ExitStack(), cancel
        self._answer = Answer(observer)
        self._add, self._note = self._answer.add, self._answer.note
        self._options, self._observer = options, observer
        self._deadline = deadline_after(options.max_time)
        self._day = day_of(options.as_of, "--as-of")
        self._model = model_named(options.model, cancel, self._deadline)
        self._root = options.root or Path("cases")
        self._subject: str | None = None
        self._target: Destination | None = None
        self._hit: Situation | None = None
        self._history: Sequence[Miss] = ()
        self._watch = Watch()

    @property
    def answer(self) -> TriageFile:
        return self._answer.so_far

    @cached_property
    def _engine(self) -> Engine:
        with time_limit(self._deadline):  # the sandbox may have to be downloaded
            engine = confined_engine(self._options, self._observer, self._cancel)
            return self.closing.enter_context(engine)

    def run(self) -> None:
        case = self._options.case
        if (case or self._options.tests) and self._options.claims:
            raise UsageError("--claim goes with a report, and not with a case")
        try:
            if self._options.tests:
                case = self._case_for_tests()
            cell = self._of_a_case(case) if case else self._of_a_report()
        except TimeIsUp:
            self._add(notes=["The time ran out before anything had run."], out_of_time=True)
            return
        if cell is None or cell.case.in_memory or self.answer.result is None:
            return
        result = self.answer.result
        packages = {name: result.versions.get(name, "") for name in named_packages(cell)}
        self._add(case=cell.case_name, folder=str(cell.case.folder), title=cell.case.spec.title)
        self._add(language=cell.language, script=None if cell.suite else cell.source)
        if result.runs and not cell.suite:
            self._add(command=command_for(cell, result, packages))
        if self.answer.status is Status.REPRODUCED:
            if not self._options.one_of_many:
                self._find_duplicates(result)
            self._answer.announce()
            schedule = self._schedule(self._subject)
            schedule.run(cell, partial(self._rewritten, self._against_the_good_side))
            schedule.run_if_the_reference_broke(partial(self._rewritten, with_the_reference_quoted))
            if self._options.one_of_many and self._hit:
                self._watch = watch_for(self.answer, self._watch)
                self._write(self._hit.trial)

    def _find_duplicates(self, result: Result) -> None:
        history = History(files.home(), self._observer.note)
        with suppress(TimeIsUp), time_limit(share(self._deadline, 2) + GRACE):
            self._add(duplicates=tuple(duplicates_of(result, self._root, history)))

    def _case_for_tests(self) -> Case:
        options, project = self._options, Path(self._options.report)
        with self._engine.scope(self._deadline) as engine:
            case, notes = case_for_tests(
                engine, project, options.tests, self._day, self._root, options.name
            )
        self._add(notes=notes)
        return case

    def _of_a_case(self, case: Case) -> Cell | None:
        cell = make_cell(case)
        check_locks([cell])
        with self._engine.scope(self._deadline) as engine:
            result = engine.run_one(cell, REUSE)
        tried = Tried(
            change="the case as it stands",
            why="it was given",
            outcome=result.outcome,
            verdict=result.verdict,
            signature=result.signature,
            versions={name: result.versions[name] for name in result.direct},
        )
        self._add(status=_STATUSES[result.verdict], result=result, tried=(tried,), runs=result.runs)
        if result.cause is Cause.UNDECLARED:
            self._add(status=Status.UNJUDGED, questions=(questions.FOR_THE_FAILURE,))
        return cell

    def _read(self, task: Task) -> Thread:
        text = self._options.text
        if text is None:
            return read_report(self._options.report, task)
        check_size(len(text.encode(errors="replace")), "the text")
        if "\0" in text:
            raise UsageError("the text holds NUL characters")
        return from_text(text)

    def _of_a_report(self) -> Cell | None:
        options, task = self._options, Task(self._cancel.event, self._observer.note)
        with time_limit(self._deadline):
            thread = self._read(task)
        target = destination(thread, options.report, options.name, self._root, options.identity)
        if target.edited and not options.claims:
            self._observer.note(f"{target.folder} has been edited, and is taken as it stands")
            return self._of_a_case(load_case(target.folder))
        if options.one_of_many:
            self._watch = watch_in(target.folder)
        self._add(title=thread.title or "")
        if thread.unfollowed:
            self._note(f"These links were not followed: {', '.join(thread.unfollowed[:10])}")
        report = Report(thread, self._day, task, options.claims, self._model, self._note)
        readers, cell = self._claims(report), None
        with time_limit(self._deadline):
            first = next(readers, None)
        if first:
            scratch = self.closing.enter_context(tempfile.TemporaryDirectory(prefix="repro-"))
            with self._engine.scope(self._deadline) as engine:
                runner = TrialRunner(engine, target.folder.name, Path(scratch))
                cell = self._search(chain([first], readers), runner, target)
        if cell is None and not options.claims and not report.own_claims:
            self._add(questions=(questions.FOR_A_PROGRAM,))
            self._note("No Python or Julia program was found in the report.")
        if cell is None and self._model:
            self._add(model=self._model.use)
        return cell

    def _take_precautions(self, runner: TrialRunner, *, by_model: bool) -> None:
        """No flag relaxes them for what a model has written."""
        asked = Precautions(self._options.sandbox, self._options.trust)
        precautions = Precautions(sandbox=True, trusted=False) if by_model else asked
        self._engine.precautions = runner.engine.precautions = precautions

    def _claims(self, report: Report) -> Iterator[tuple[Reader, list[Draft]]]:
        """A reader is asked only when the search has tried the claims of those before it."""
        for reader in (each(report) for each in READERS):
            known: list[Claim] = []
            while new := [each for each in reader.claims(self._history) if each not in known]:
                known += new
                if drafts := list(accepted(new, report, self._note, trust=self._options.trust)):
                    yield reader, drafts

    def _search(
        self,
        readers: Iterable[tuple[Reader, list[Draft]]],
        runner: TrialRunner,
        target: Destination,
    ) -> Cell | None:
        search = Search(runner, sandbox=self._options.sandbox)
        self._history = search.misses
        try:
            with time_limit(self._deadline):
                for reader, claims in readers:
                    self._take_precautions(runner, by_model=claims[0].by_model)
                    search.run(reader, claims)
                    if search.hit:
                        break
        except TimeIsUp:
            note = "The time ran out before every reading of the report had been tried."
            self._add(notes=[note], out_of_time=True)
        finally:
            self._add(status=search.status, tried=tuple(search.tried), runs=runner.runs)
        self._target = target
        if search.hit:
            return self._completed(search.hit)
        if self._options.one_of_many:
            self._target = replace(target, folder=runner.scratch / target.folder.name)
        self._take_precautions(runner, by_model=False)
        trial = self._without_a_hit(search)
        return self._write(trial) if trial else None

    def _completed(self, hit: Situation) -> Cell:
        """Write the case with its reference and its variants, as far as the time allows."""
        variants: list[DraftVariant] = []
        self._schedule(hit.draft.subject).build_ahead(hit.runner.cell(hit.draft), hit.trial.result)
        try:
            with (
                self._answer.as_time_allows(),
                self._engine.scope(share(self._deadline, 2), grace=0) as hit.runner.engine,
            ):
                hit = replace(hit, trial=with_a_reference(hit))
                hit = replace(hit, trial=with_enough_runs(hit))
                variants.extend(confirmed_variants(hit))
        finally:  # Ctrl-C costs only those
            draft = replace(hit.draft, variants=tuple(variants))
            self._hit = replace(hit, trial=replace(hit.trial, draft=draft))
            cell = self._write(self._hit.trial)
        return cell

    def _without_a_hit(self, search: Search) -> Trial | None:
        """A run of the case that is written, which is that of the reading that came furthest."""
        nearest = search.nearest
        if nearest is None:
            return None
        asked = (*search.doubts[:1], *questions.questions_for(nearest))
        self._add(questions=tuple(dict.fromkeys(asked)))
        with self._answer.as_time_allows(), time_limit(self._deadline):
            return search.settle(nearest)
        return nearest

    def _write(self, trial: Trial) -> Cell:
        draft, target = trial.draft, self._target
        assert target
        folder = target.write(replace(draft, watch=self._watch))
        if folder != target.folder:
            self._observer.note(f"{target.folder} has changed meanwhile, so the case is {folder}")
        cell = make_cell(load_case(folder))
        trusted = self._engine.precautions.trusted or None
        rerun = rerun_command(Precautions(trusted=trusted).for_cell(cell))
        result = trial.result.model_copy(update={"case": cell.case_name, "rerun": rerun})
        self._add(case=cell.case_name, folder=str(cell.case.folder))
        self._add(result=result, changes=draft.changes, workarounds=workarounds_of(draft))
        self._add(reference=(draft.bug and draft.bug.right_by) or None)
        self._subject = draft.subject
        if self._model:
            self._add(model=self._model.use.model_copy(update={"proposed": draft.by_model}))
        return cell

    def _schedule(self, subject: str | None) -> Schedule:
        asked = self._options
        return Schedule(
            self._engine,
            self._answer,
            self._deadline,
            asked.until,
            subject,
            asked.repo,
            asked.builds,
        )

    def _against_the_good_side(self, hit: Situation) -> Trial | None:
        """A regression has a reference: the version before it. The fix is then checked by that."""
        return with_the_good_side(hit, self.answer.bisect or ())

    def _rewritten(
        self, revise: Callable[[Situation], Trial | None], engine: Engine
    ) -> Cell | None:
        if self._hit is None:
            return None
        self._hit.runner.engine = engine
        trial = revise(self._hit)
        if trial is None:
            return None
        self._hit = replace(self._hit, trial=trial)
        return self._write(trial)
