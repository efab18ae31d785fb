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
    """From the first version with the bug to the last. A side where it never ended is left open."""
    timeline = answer.timeline
    places = [place for place, each in enumerate(timeline) if each.verdict is Verdict.REPRODUCED]
    start, end = places[0], places[-1] + 1
    earlier, inside, later = timeline[:start], timeline[start:end], timeline[end:]
    low, high = Version(inside[0].first).public, Version(inside[-1].last).public
    clauses = []
    if any(stretch.verdict is not Verdict.UNTESTED for stretch in earlier):
        clauses.append(f">={low}")
    for stretch in inside:
        if stretch.verdict is Verdict.CORRECT:
            clauses += [f"!={version}" for version in stretch.versions]
    if any(stretch.verdict is not Verdict.UNTESTED for stretch in later):
        clauses.append(f"<={high}")
    # A range cannot bound a build number, so the builds on the other side are left out by name.
    for stretch in (*earlier, *later):
        builds = [each for each in stretch.versions if Version(each).public in (low, high)]
        clauses += [f"!={build}" for build in builds]
    return ",".join(clauses) or None


def write_affects(case: Case, answer: BisectFile) -> str:
    """Returns what was done, in words."""
    wanted = affected_range(answer)
    if wanted is None:
        return f"{case.file} is unchanged: no boundary was found, so there is no range to record"
    spellings = (name for name in case.spec.affects if name_key(name) == name_key(answer.over))
    key = next(spellings, answer.over)
    document = tomlkit.parse(read_text(case.file))
    if "affects" not in document:
        document["affects"] = tomlkit.inline_table()
    document["affects"][key] = wanted
    text, original = tomlkit.dumps(document), case.file.read_bytes()
    if "\r\n" in original.decode(encoding_of(original)):
        text = text.replace("\n", "\r\n")
    if original.startswith(codecs.BOM_UTF8):
        text = f"\ufeff{text}"
    try:
        write_whole(case.file, text)
    except OSError as error:
        raise UsageError(f"cannot write {case.file}: {error.strerror}") from None
    return f'{case.file}: affects {key} = "{wanted}"'
