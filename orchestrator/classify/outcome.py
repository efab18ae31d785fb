"""Output and exit status -> the outcome, its signature and the lines that show it."""

import math
import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass, replace

from orchestrator.classify import exceptions
from orchestrator.classify.frames import in_collector, parse_frames, top_names
from orchestrator.classify.output import Output
from orchestrator.classify.rules import COMPILER_SOURCE
from orchestrator.classify.scanner import Finding
from orchestrator.classify.signature import scrub
from orchestrator.languages.failures import Role
from orchestrator.spec.models import Correct
from orchestrator.support.vocabulary import Outcome, Stream

_EVIDENCE_LINES = 8
_EVIDENCE_WIDTH = 400
_FAULTS = (
    signal.SIGSEGV,
    signal.SIGBUS,
    signal.SIGABRT,
    signal.SIGILL,
    signal.SIGFPE,
    signal.SIGTRAP,
)
"""Signals that a process brings on itself. Under any other, the frames only show where it happened to be."""
_IN_WORDS = {
    "aborted": signal.SIGABRT,
    "bus": signal.SIGBUS,
    "illegal": signal.SIGILL,
    "floating": signal.SIGFPE,
}
_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[ef][-+]?\d+)?|nan(?:16|32)?|inf(?:inity|16|32)?"
# The sign of an imaginary part follows the real part directly in Python, and stands apart in Julia.
_NUMBER = re.compile(
    rf"[-+] ?(?:{_DIGITS})(?=(?:im|j)\b)|(?<![\w.])[-+]?(?:{_DIGITS})(?=(?:im|j)?(?!\w|\.\d))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Observation:
    outcome: Outcome
    signature: str | None = None
    evidence: tuple[str, ...] = ()
    got: str | None = None
    """For a wrong result: its numbers, or else stdout's last line. Empty if there is neither."""


def _observed(outcome: Outcome, cause: str, lines: Iterable[str]) -> Observation:
    shown = (
        f"{line[:_EVIDENCE_WIDTH]} ..." if len(line) > _EVIDENCE_WIDTH else line.rstrip()
        for line in lines
    )
    return Observation(
        outcome, scrub(cause), tuple(filter(None, dict.fromkeys(shown)))[:_EVIDENCE_LINES]
    )


def observe(
    output: Output, exit_code: int, stopped: Outcome | None = None, correct: Correct | None = None
) -> Observation:
    """Classify a finished run. `exit_code` is as Python gives it: minus the number of a fatal signal."""
    if stopped:
        cause = (
            "stopped at the time limit"
            if stopped is Outcome.TIMEOUT
            else "stopped at the memory limit"
        )
        banners = output.findings(Role.SIGNAL)
        return _observed(stopped, cause, banners[-1].after if banners else output.last_lines(4))
    fatal = _fatal_signal(output, exit_code)
    return (
        _compiler_failure(output, exit_code, fatal)
        or (_crash(output, fatal) if fatal else None)
        or (_error(output, exit_code, correct) if exit_code else None)
        or _wrong_output(output, correct, error_came=False)
        or Observation(Outcome.PASS)
    )


def exit_code_from(output: Output, given: int | None) -> int:
    """The exit code behind a bare log: a shell's 139 is -11, and a missing one is read off the log."""
    if given is not None:
        return 128 - given if 128 < given <= 192 else given
    if banners := output.findings(Role.SIGNAL):
        return -_signal_of(banners[-1])
    if output.first(Role.HEAP):
        return -signal.SIGABRT
    failures = (
        Role.COMPLAINT,
        Role.REJECTION,
        Role.COMPILER,
        Role.COMPILER_DUMP,
        Role.EXCEPTION,
        Role.ERROR_LINE,
    )
    return (
        1
        if output.first(*failures, Role.TEST)
        else -signal.SIGABRT
        if output.first(Role.ASSERTION)
        else 0
    )


def _signal_of(banner: Finding) -> int:
    return (
        int(banner.what)
        if banner.what.isdigit()
        else _IN_WORDS.get(banner.what.lower(), signal.SIGSEGV)
    )


def _fatal_signal(output: Output, exit_code: int) -> int | None:
    if exit_code < 0:
        return -exit_code
    # A script is free to exit with 139. It only means a signal where a crash handler says so too.
    announced = any(
        _signal_of(banner) == exit_code - 128 for banner in output.findings(Role.SIGNAL)
    )
    return exit_code - 128 if announced else None


def _compiler_failure(output: Output, exit_code: int, fatal: int | None) -> Observation | None:
    dump = output.first(Role.COMPILER_DUMP)
    # A healthy run may print any text. These markers count when this process failed or some process crashed.
    if exit_code or dump or output.first(Role.SIGNAL):
        if proof := output.first(Role.REJECTION, Role.COMPLAINT):
            complaint = output.first(Role.COMPLAINT, Role.MAYBE_COMPLAINT) or proof
            return _observed(
                Outcome.LLVM_VERIFICATION, complaint.what, [*complaint.lines, proof.line]
            )
        assertions = [
            each
            for each in output.findings(Role.ASSERTION)
            if dump or COMPILER_SOURCE.search(each.before + each.rest)
        ]
        if failure := output.first(Role.COMPILER) or next(iter(assertions), None):
            return _observed(Outcome.COMPILER_CRASH, failure.what, failure.lines)
    if internal := output.first(Role.INTERNAL):
        details = [
            line for line in internal.after if not parse_frames([line]) and "(ip: " not in line
        ]
        return _observed(
            Outcome.COMPILER_CRASH, " ".join([internal.what, *details[:3]]), internal.lines
        )
    if dump and not fatal:
        where = " < ".join(top_names(parse_frames(dump.after))) or "an unknown place"
        return _observed(Outcome.COMPILER_CRASH, f"the compiler crashed in {where}", dump.lines)
    return None


def _crash(output: Output, number: int) -> Observation:
    banners = [banner for banner in output.findings(Role.SIGNAL) if _signal_of(banner) == number]
    # Julia's banner has the native frames, so it goes ahead of Python's where both were printed.
    banner = max(reversed(banners), key=lambda each: each.what.isdigit(), default=None)
    lines = banner.lines if banner else output.last_lines(4)
    if heap := output.first(Role.HEAP):
        return _observed(Outcome.GC_SEGFAULT, heap.what, [heap.line, *lines])
    frames = parse_frames(banner.after) if banner and number in _FAULTS else []
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    cause = f"{name} in {' < '.join(names)}" if (names := top_names(frames)) else name
    if in_collector(frames):
        return _observed(Outcome.GC_SEGFAULT, cause, lines)
    if number in (signal.SIGSEGV, signal.SIGBUS):
        return _observed(Outcome.SEGFAULT, cause, lines)
    if number == signal.SIGABRT and (words := output.first(Role.ASSERTION, Role.LAST_WORDS)):
        reason = " ".join([words.what, *(line for line in words.after if "what():" in line)])
        return _observed(Outcome.ABORT, f"{name}: {reason}", [words.line, *lines])
    return _observed(Outcome.ABORT, cause, lines)


def _error(output: Output, exit_code: int, correct: Correct | None) -> Observation:
    due = bool(correct and correct.error and output.matched(correct.error))
    outcome = (
        Outcome.EXPECTED_ERROR
        if due and not _wrong_output(output, correct, error_came=True)
        else Outcome.ERROR
    )
    if exception := exceptions.innermost(output):
        return _observed(
            outcome, exceptions.message_of(exception), exceptions.evidence_of(exception)
        )
    last = "".join(f": {line}" for line in output.last_lines(1, Stream.STDERR))
    return _observed(outcome, f"exit code {exit_code}{last}", output.last_lines(4))


def numbers_in(line: str) -> list[float]:
    """The numbers that are not part of a name. Julia writes a Float32 as 1.5f0 or NaN32."""
    tokens = (token.lower().replace(" ", "") for token in _NUMBER.findall(line))
    return [
        float(token.rstrip("1632") if "n" in token else token.replace("f", "e")) for token in tokens
    ]


def _close(got: float, want: float, correct: Correct) -> bool:
    if not math.isfinite(want):
        return got == want or (math.isnan(got) and math.isnan(want))
    return abs(got - want) <= correct.atol + correct.rtol * abs(want)


def _wrong_output(
    output: Output, correct: Correct | None, *, error_came: bool
) -> Observation | None:
    if correct is None:
        return None
    last = output.last_lines(3, Stream.STDOUT)
    last_line = last[-1] if last else ""

    def wrong(cause: str, evidence: list[str], got: str) -> Observation:
        seen = _observed(Outcome.WRONG_RESULT, cause, evidence)
        return replace(seen, got=got.rstrip()[:_EVIDENCE_WIDTH])

    if correct.error and not error_came:
        evidence = [f"wanted an error: {correct.error}", *last]
        return wrong("the due error never came", evidence, last_line)
    if correct.stdout and not output.matched(correct.stdout, Stream.STDOUT):
        return wrong(f"stdout does not match {correct.stdout}", last or ["(no output)"], last_line)
    if correct.numbers is None:
        return None
    got, want = numbers_in(last_line), list(correct.numbers)
    if len(got) != len(want):
        cause = f"{len(got)} numbers where {len(want)} are due"
    elif not all(_close(*pair, correct) for pair in zip(got, want, strict=True)):
        cause = "wrong numbers"
    else:
        return None
    return wrong(cause, [f"got  {got}", f"want {want}"], " ".join(map(str, got)))
