"""What a case needs so that a nightly matrix tells when its bug goes, or comes back."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.claims.draft import Draft
from orchestrator.features.bisect.affects import NothingToRecord, affected_range
from orchestrator.store.triage import TriageFile
from orchestrator.support.vocabulary import Verdict


def watched(case: Draft, answer: TriageFile) -> Draft:
    """The newest releases join its matrix, where it is known what to expect of them."""
    latest, fix = answer.latest, answer.fix
    if latest is None or answer.build:
        return case
    if latest.verdict is Verdict.REPRODUCED:
        return replace(case, newest=latest.moves)
    if latest.verdict is Verdict.CORRECT and fix:
        bisect = next(e for e in answer.bisect or () if e.over == fix.package and e.has_an_end)
        with suppress(NothingToRecord):
            return replace(case, newest=latest.moves, affects={fix.package: affected_range(bisect)})
    return case
