"""Cases that fail with the same signature, and so may be one bug."""

import re
from collections.abc import Iterable

from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Outcome, Verdict

# Unrelated bugs share these, which say how a script ended and not why.
_VAGUE_OUTCOMES = (Outcome.TIMEOUT, Outcome.OUT_OF_MEMORY, Outcome.WRONG_RESULT)
_VAGUE_SIGNATURE = re.compile(r"SIG[A-Z]+|(signal|exit code) \d+|AssertionError")


def likely_duplicates(results: Iterable[Result]) -> list[tuple[str, list[str]]]:
    """Each signature that several cases have, with their names; the most shared first."""
    cases: dict[str, set[str]] = {}
    for result in results:
        if result.verdict not in (Verdict.REPRODUCED, Verdict.DIFFERENT):
            continue
        if result.outcome in _VAGUE_OUTCOMES:
            continue
        if result.signature and not _VAGUE_SIGNATURE.fullmatch(result.signature):
            cases.setdefault(result.signature, set()).add(result.case)
    shared = [(signature, sorted(names)) for signature, names in cases.items() if len(names) > 1]
    return sorted(shared, key=lambda group: (-len(group[1]), group[0]))
