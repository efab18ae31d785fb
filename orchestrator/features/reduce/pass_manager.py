"""The reducer: runs the passes over a program until none makes it smaller.

A trace removes most of the code in a few runs. The passes then run in order, those that gain most
for a run first, and start again from the top after any gain. An edit that failed is not tried again
until the last round.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from orchestrator.algorithms.shrink import Cuts
from orchestrator.features.reduce.best import BestSoFar
from orchestrator.features.reduce.inlining.inliner import Inliner
from orchestrator.features.reduce.passes import layout, removals, signatures, substitutions
from orchestrator.features.reduce.passes.independent import independent_statements
from orchestrator.features.reduce.passes.parsed import Check, Edit, Groups, ParsedProgram
from orchestrator.features.reduce.passes.trace_guided import (
    constants,
    reached_functions,
    unreached_functions,
    unreached_statements,
)
from orchestrator.features.reduce.passes.unused import UnusedCode
from orchestrator.languages import language_of_script
from orchestrator.support.task import Task
from orchestrator.syntax.program import ProgramFiles

Pass = Callable[[ParsedProgram], Groups]
_Widen = Callable[[frozenset[Edit], Sequence[Edit]], frozenset[Edit]]

_COARSE: tuple[Pass, ...] = (
    signatures.arguments,
    signatures.parameters,
    removals.statements,
    removals.branches,
)
_FINE: tuple[Pass, ...] = (
    substitutions.functions,
    substitutions.variables,
    substitutions.subclasses,
    removals.modifiers,
    removals.members,
    removals.string_lines,
    removals.items,
    removals.operands,
)
_UNUSED = "unused"
_RETRY_RATIO = 0.6
"""Tracing and folding are repeated once the program has shrunk to this share of its lines."""


class PassManager:
    def __init__(
        self,
        best: BestSoFar,
        inliner: Inliner | None,
        signature: str,
        task: Task,
        *,
        has_witness: bool,
        keeps_values: bool = False,
        checks: Sequence[Check] = (),
    ) -> None:
        """With `keeps_values`, only code that the rest does not depend on is cut."""
        self.keeps_values = keeps_values
        self._checks = checks
        self._best = best
        self._task = task
        self._has_witness = has_witness
        self._inliner = inliner
        self._signature = signature
        self._known: ParsedProgram | None = None
        self._failed: set[tuple[str, str]] = set()
        """The pass and the key of each edit that failed when tried alone."""
        self._hooks: set[str] = set()
        self._lines_at_last_run: dict[object, int] = {}
        self._sweeping = True

    @property
    def _code(self) -> ParsedProgram:
        if self._known is None or self._known.program != self._best.program:
            self._known = ParsedProgram(self._best.program, self._known)
        return self._known

    def run_coarse(self) -> None:
        """Run only the passes that remove much code at once."""
        self._sweeping = True
        self._lines_at_last_run.clear()
        self._run_to_fixpoint(_COARSE)

    def run_all(self) -> None:
        """Run every pass until no single edit keeps the failure, and then tidy the layout."""
        self._run_to_fixpoint((*_COARSE, *_FINE))
        # An edit may have failed only because of the unused code that was removed with it.
        self._sweeping = False
        before = None
        while before != self._best.program:
            before = self._best.program
            self._failed.clear()
            self._lines_at_last_run.clear()
            self._run_to_fixpoint((*_COARSE, *_FINE))
        self._best.check_rejections()
        self._lay_out()

    def _run_to_fixpoint(self, passes: Sequence[Pass]) -> None:
        def gains() -> Iterator[bool]:
            yield self._when_due(self._follow_trace)
            yield self._cut("comments", removals.comments(self._code), sweeping=False)
            yield self._drop_unused()
            if self.keeps_values:
                yield self._when_due(self._fold)
                yield self._run_pass(independent_statements)
                return
            # Code that does not parse is cut before folding, which would spread its errors.
            yield from map(
                self._run_pass, (removals.stubs, removals.annotations, removals.unparsed)
            )
            yield self._when_due(self._fold)
            yield self._when_due(self._drop_files)
            yield self._when_due(self._use_values)
            yield from map(self._run_pass, passes)

        while any(gains()):
            pass

    def _when_due(self, step: Callable[[], bool]) -> bool:
        last = self._lines_at_last_run.get(step)
        if last is not None and self._best.program.lines >= last * _RETRY_RATIO:
            return False
        gained = step()
        self._lines_at_last_run[step] = self._best.program.lines
        return gained

    def _follow_trace(self) -> bool:
        program = self._best.program
        if self._inliner is None or (self.keeps_values and not program.others):
            return False
        self._task.say("tracing")
        trace = self._best.trace(self._inliner)
        code = self._code
        # Each wrong hint costs runs, and there are fewer functions than statements.
        by_line = self._inliner.traces_lines and trace.failed_alike and not self.keeps_values
        if self.keeps_values and program.script in trace.lines:
            # The bug may be that one of the script's functions is never called.
            trace.lines[program.script] = set(range(program.source.count("\n") + 2))
        groups = (unreached_statements if by_line else unreached_functions)(code, trace)
        # A function that ran is no stub, though it may be emptied.
        self._failed.update(("stubs", key) for key in reached_functions(code, trace))
        gained = self._cut("code that did not run", groups, checks=(), sweeping=False)
        if trace.lines:
            alike = [each.path for each in code.sources if each.language is code.program.language]
            gained |= self._without_files(sorted({*alike} - {code.program.script, *trace.lines}))
        self._hooks = UnusedCode(self._code).hooks()
        return gained

    def _use_values(self) -> bool:
        """Put traced values in place of names. Only a witness stops this hiding the faulty code."""
        if not (self._inliner and self._inliner.traces_lines and self._has_witness):
            return False
        self._task.say("tracing")
        return self._cut("constants", constants(self._code, self._best.trace(self._inliner)))

    def _fold(self) -> bool:
        inliner = self._inliner
        folded = False
        self._task.say("folding")
        while inliner and self._best.rebuild(lambda each: inliner.folded(each, self._signature)):
            folded = True
        return folded

    def _drop_files(self) -> bool:
        """Try to remove the files that no trace covers, such as data files."""
        program = self._best.program
        seen = program.language if self._inliner else None
        untraced = [
            path for path in program.others if not seen or language_of_script(path) is not seen
        ]
        return self._without_files(untraced)

    def _without_files(self, paths: Sequence[str]) -> bool:
        program = self._best.program
        if paths:
            self._task.say("files")
        cuts = Cuts[str, ProgramFiles]([paths], lambda gone: program.changed(dict.fromkeys(gone)))
        return bool(list(self._best.cut(cuts)))

    def _is_kept(self, key: str) -> bool:
        return key in self._hooks or (_UNUSED, key) in self._failed

    def _drop_unused(self) -> bool:
        unused = UnusedCode(self._code, self._best.outside_names)
        return self._cut(_UNUSED, [unused.edits(self._is_kept)], unused.widen, sweeping=False)

    def _run_pass(self, pass_: Pass) -> bool:
        checks: list[Check] = [ParsedProgram.keeps_definitions_of]
        if pass_ is removals.unparsed:
            checks.clear()  # the names in code that does not parse are unknown
        if pass_ is substitutions.variables:
            checks.append(ParsedProgram.adds_no_long_lines_to)

        @lru_cache(maxsize=1)
        def keys_in(code: ParsedProgram) -> set[str]:
            return {edit.key for group in pass_(code) for edit in group}

        def widen(made: frozenset[Edit], chunk: Sequence[Edit]) -> frozenset[Edit]:
            """Skips edits to code that is gone. Building each would parse the program again."""
            return made.union(edit for edit in chunk if edit.key in keys_in(self._code))

        return self._cut(pass_.__name__.replace("_", " "), pass_(self._code), widen, checks=checks)

    def _leftovers(self, code: ParsedProgram, kept: Collection[str] = ()) -> list[Edit]:
        """The edits that remove unused definitions and parameters."""
        unused = UnusedCode(code, self._best.outside_names)
        edits = unused.edits(lambda key: key in kept or self._is_kept(key))
        return edits + [each for each in signatures.safe_parameters(code) if each.key not in kept]

    def _swept(self, code: ParsedProgram, kept: Collection[str]) -> ParsedProgram:
        """Remove the code that an edit left unused, so that no runs are spent inside it."""
        while edits := self._leftovers(code, kept):
            swept = code.changed(chain.from_iterable(edit.changes for edit in edits))
            if not (swept.adds_no_syntax_errors_to(code) and swept.is_simpler_than(code)):
                break
            code = swept
        return code

    def _cut(
        self,
        name: str,
        groups: Groups,
        widen: _Widen = frozenset.union,
        *,
        checks: Sequence[Check] = (ParsedProgram.keeps_definitions_of,),
        sweeping: bool = True,
    ) -> bool:
        code = self._code
        fresh = [
            [edit for edit in group if (name, edit.key) not in self._failed] for group in groups
        ]
        if not any(fresh):
            return False
        self._task.say(name)
        sweeping = sweeping and self._sweeping
        unused = {edit.key for edit in self._leftovers(code)} if sweeping else set()
        alone: set[Edit] = set()
        made: frozenset[Edit] = frozenset()
        built: dict[ProgramFiles, frozenset[Edit]] = {}

        def build(edits: frozenset[Edit]) -> ProgramFiles | None:
            edited = code.changed(chain.from_iterable(edit.changes for edit in edits))
            if not edited.adds_no_syntax_errors_to(code):
                return None
            if sweeping:
                edited = self._swept(edited, unused)
            if not all(check(edited, code) for check in (*checks, *self._checks)):
                return None
            if not edited.program.source.strip() or not edited.is_simpler_than(self._code):
                return None
            if len(new := edits - made) == 1:
                alone.update(new)
            built[edited.program] = edits
            return edited.program

        for program in self._best.cut(Cuts(fresh, build, widen)):
            made = built[program]
        self._failed.update((name, edit.key) for edit in alone - made)
        return bool(made)

    def _lay_out(self) -> None:
        def layouts(program: ProgramFiles) -> Iterator[ProgramFiles]:
            sources = ParsedProgram(program).by_path
            for moving in (True, False):
                texts = {
                    path: layout.laid_out(source, moving_imports=moving)
                    for path, source in sources.items()
                }
                yield program.changed(texts)

        self._best.rebuild(layouts)
