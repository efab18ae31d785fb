"""`--write`: recording a bisect's answer in its case."""

import codecs

import tomlkit
from packaging.version import Version

from orchestrator.spec.case import Case
from orchestrator.store.bisection import BisectFile
from orchestrator.support.errors import UsageError
from orchestrator.support.files import encoding_of, read_text, write_whole
from orchestrator.support.vocabulary import Verdict
from orchestrator.versions.names import name_key


def affected_range(answer: BisectFile) -> str | None:
    """From the first version with the bug to the last. A side on which the bug never ended is left open."""
    timeline = answer.timeline
    places = [
        place for place, stretch in enumerate(timeline) if stretch.verdict is Verdict.REPRODUCED
    ]
    earlier, inside, later = (
        timeline[: places[0]],
        timeline[places[0] : places[-1] + 1],
        timeline[places[-1] + 1 :],
    )
    clauses = []
    if any(stretch.verdict is not Verdict.UNTESTED for stretch in earlier):
        clauses.append(f">={Version(inside[0].first).public}")
    clauses += [
        f"!={v}"
        for stretch in inside
        if stretch.verdict is Verdict.CORRECT
        for v in stretch.versions
    ]
    if any(stretch.verdict is not Verdict.UNTESTED for stretch in later):
        clauses.append(f"<={Version(inside[-1].last).public}")
    # A range cannot bound a build number, so the builds on the other side are left out by name.
    ends = {Version(inside[0].first).public, Version(inside[-1].last).public}
    outside = (v for stretch in (*earlier, *later) for v in stretch.versions)
    clauses += [f"!={version}" for version in outside if Version(version).public in ends]
    return ",".join(clauses) or None


def write_affects(case: Case, answer: BisectFile) -> str:
    """Returns what was done, in words."""
    wanted = affected_range(answer)
    document = tomlkit.parse(read_text(case.file))
    key = next(
        (name for name in case.spec.affects if name_key(name) == name_key(answer.over)), answer.over
    )
    if wanted is None:
        return f"{case.file} is unchanged: no boundary was found, so there is no range to record"
    if "affects" not in document:
        document["affects"] = tomlkit.inline_table()
    document["affects"][key] = wanted
    original = case.file.read_bytes()
    text = tomlkit.dumps(document)
    text = text.replace("\n", "\r\n") if "\r\n" in original.decode(encoding_of(original)) else text
    try:
        write_whole(case.file, "\ufeff" * original.startswith(codecs.BOM_UTF8) + text)
    except OSError as error:
        raise UsageError(f"cannot write {case.file}: {error.strerror}") from None
    return f'{case.file}: affects {key} = "{wanted}"'
