"""Results in words, for every kind of report."""

import re
from collections import Counter
from collections.abc import Sequence

from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Expect, Outcome, Verdict

OUTCOMES = {
    Outcome.ENV_ERROR: "no environment",
    Outcome.TIMEOUT: "hung",
    Outcome.OUT_OF_MEMORY: "ran out of memory",
    Outcome.LLVM_VERIFICATION: "the verifier rejected the IR",
    Outcome.COMPILER_CRASH: "the compiler crashed",
    Outcome.GC_SEGFAULT: "crashed in the garbage collector",
    Outcome.SEGFAULT: "segfault",
    Outcome.ABORT: "aborted",
    Outcome.EXPECTED_ERROR: "gave the error that is due",
    Outcome.ERROR: "error",
    Outcome.WRONG_RESULT: "wrong result",
    Outcome.PASS: "passed",
}

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Strangers' text without the characters that steer a terminal, reorder a line or are illegal in XML."""
    text = _CONTROL.sub("\ufffd", text)
    # A CI runner obeys these wherever they start a line, and wrapping can bring any word to the start of one.
    text = re.sub(r"(?<!\S):(?=:\S.{0,2000}?::)", ": ", text)
    return text.replace("##[", "## [").replace("##vso[", "## vso[")


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def what_happened(result: Result) -> str:
    if result.outcome is None:
        return "not run: its control failed"
    words = OUTCOMES[result.outcome] + (f" ({result.cause})" if result.cause else "")
    if result.runs > 1:
        words += (
            f", {result.hits} of {result.runs} runs hit the bug"
            if result.hits
            else f", in {result.runs} runs"
        )
    return words


def standing(result: Result) -> str:
    """The verdict, and whether it is a surprise."""
    if result.unexpected:
        return f"{result.verdict} (UNEXPECTED)"
    return f"{result.verdict} (known)" if result.known else str(result.verdict)


def surprise(result: Result) -> str:
    expected = "the bug" if result.expected is Expect.BUG else "a correct run"
    got = {Verdict.REPRODUCED: "the bug reproduced", Verdict.CORRECT: "it was correct"}
    return f"expected {expected}, but {got.get(result.verdict, 'it failed in another way')}"


def pinned(result: Result) -> str:
    """The versions that the case names."""
    return ", ".join(
        f"{name} {result.versions[name]}"
        for name in result.direct or result.versions
        if name in result.versions
    )


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    unexpected = sum(result.unexpected for result in results)
    return f"{plural(len(results), 'cell')}: {verdicts or 'none finished'}; {unexpected or 'none'} unexpected"
