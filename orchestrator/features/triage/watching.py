"""The matrix and the `affects` of a case that a sweep keeps."""

from contextlib import suppress
from pathlib import Path

from orchestrator.claims.draft import Watch
from orchestrator.features.bisect.affects import NothingToRecord, affected_range
from orchestrator.spec.case import load_case
from orchestrator.spec.models import VARIANTS
from orchestrator.store.triage import TriageFile
from orchestrator.support.errors import SpecError
from orchestrator.support.vocabulary import Verdict


def watch_in(folder: Path) -> Watch:
    """What an earlier triage wrote there."""
    with suppress(SpecError):
        spec = load_case(folder).spec
        newest = spec.matrix[-1].items() if spec.matrix else ()
        return Watch({name: axis[0] for name, axis in newest if name != VARIANTS}, spec.affects)
    return Watch()


def watch_for(answer: TriageFile, earlier: Watch) -> Watch:
    """The newest releases are watched where it is known what to expect of them."""
    latest, fix = answer.latest, answer.fix
    if latest is None or answer.build or (answer.out_of_time and not fix):
        return earlier
    if latest.verdict is Verdict.REPRODUCED:
        return Watch(latest.moves)
    if latest.verdict is Verdict.CORRECT and fix:
        bisect = next(e for e in answer.bisect or () if e.over == fix.package and e.has_an_end)
        with suppress(NothingToRecord):
            return Watch(latest.moves, {fix.package: affected_range(bisect)})
    return Watch()
