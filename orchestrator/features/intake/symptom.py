"""Pasted output -> the `[bug]` that describes it."""

import io
import re
from dataclasses import dataclass, field
from itertools import accumulate

from orchestrator.classify.exceptions import FAILED_TEST
from orchestrator.classify.log import classify_log
from orchestrator.classify.outcome import Observation
from orchestrator.classify.rules import TEST_TALLY
from orchestrator.support.vocabulary import Outcome

_LONGEST_MATCH = 100
_VARIES = re.compile(
    r"""['"]?<(?:url|path|address|uuid|n|tmp)>['"]?"""
    r"""|(?<=#)(?!\d)|(?<=[%!])_|(?<=\bt)_(?=: )|\.\.\.$"""
)
_RAISED = re.compile(r"^(?:[\w.]{0,80}(?:Error|Exception))(?:: .*)?$", re.MULTILINE)
_SHELL_SAYS = (
    (
        re.compile(
            r"^(?:\S+: .{0,40}|\[\d+\] .{0,20})?[Ss]egmentation fault\b|(?:exit code|status) 139\b",
            re.MULTILINE,
        ),
        139,
    ),
    (
        re.compile(
            r"Aborted +\(core dumped\)|^Abort trap: 6|^zsh: abort|(?:exit code|status) 134\b",
            re.MULTILINE,
        ),
        134,
    ),
)
_PROSE_SAYS = (
    (
        re.compile(r"\b(?:segfault(?:s|ed)?|segmentation fault|SIGSEGV)\b", re.IGNORECASE),
        Outcome.SEGFAULT,
    ),
    (
        re.compile(
            r"\b(?:hangs|never (?:returns|finishes|terminates)|infinite loop)\b", re.IGNORECASE
        ),
        Outcome.TIMEOUT,
    ),
)


@dataclass(frozen=True)
class ReportedFailure:
    outcome: Outcome
    match: str | None
    evidence: str = field(compare=False)


def _observe(text: str) -> Observation:
    seen = classify_log(io.BytesIO(f"{text}\n".encode()))
    if seen.outcome is Outcome.PASS and (
        code := next((n for said, n in _SHELL_SAYS if said.search(text)), None)
    ):
        return classify_log(io.BytesIO(f"{text}\n".encode()), code)
    # Many people paste only the last line of a traceback.
    if seen.outcome is Outcome.PASS and (raised := _RAISED.findall(text)):
        return classify_log(
            io.BytesIO(f"Traceback (most recent call last):\n{raised[-1]}\n".encode())
        )
    return seen


def _pattern(signature: str, text: str) -> str | None:
    """A regex for the parts of a signature that are the same in every run.

    It is checked against the paste.
    """
    if len(signature) > _LONGEST_MATCH:
        signature = signature[:_LONGEST_MATCH].rpartition(" ")[0] or signature[:_LONGEST_MATCH]
    fixed = [
        re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", part.strip())
        for part in _VARIES.split(signature)
        if part.strip()
    ]
    for pattern in reversed(
        list(accumulate(fixed[:3], lambda start, part: f"{start}.{{0,300}}{part}"))
    ):
        printed = pattern.replace(FAILED_TEST, r"Test Failed at .*\s+Expression: ")
        for each in (pattern, printed, pattern.replace(" ", r"\s+")):
            if re.search(each, text):
                return each
    return None


def in_output(text: str) -> ReportedFailure | None:
    seen = _observe(text)
    if seen.outcome is Outcome.PASS:
        return None
    signature = seen.signature or ""
    # The frames of a crash differ between builds, so its kind alone has to say that it is the same.
    worded = seen.outcome not in (Outcome.SEGFAULT, Outcome.GC_SEGFAULT)
    match = (
        _pattern(re.sub(r"^SIG\w+: ", "", signature), text)
        if worded and not re.match(r"SIG\w+(?: in |$)", signature)
        else None
    )
    any_error = signature.startswith("exit code") or TEST_TALLY.match(signature)
    if seen.outcome is Outcome.ERROR and (match is None or any_error):
        return None
    return ReportedFailure(seen.outcome, match, f"the pasted output, which shows: {signature}")


def in_prose(text: str) -> ReportedFailure | None:
    for pattern, outcome in _PROSE_SAYS:
        if found := pattern.search(text):
            return ReportedFailure(
                outcome, None, f'the word "{found[0]}" alone; the report shows no output of it'
            )
    return None
