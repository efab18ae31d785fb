"""A triage's answer as one comment in Markdown."""

from collections.abc import Iterable, Iterator

from orchestrator.languages import definition_of
from orchestrator.report import triage
from orchestrator.report.diagnosis import in_vain
from orchestrator.report.markdown import escape, fenced, inline_code
from orchestrator.report.public import public
from orchestrator.store.triage import REPLY_MARK, Status, TriageFile

_CHANGES = "Changes to what the report gives"
_LONGEST_OPEN = 40
"""Lines of a script that is not folded."""
_MOST_OPEN_CHANGES = 3
_LONGEST_SCRIPT = 40_000
"""Characters. GitHub takes a comment of 65,536."""


def marked_up(sentence: str) -> str:
    pieces = sentence.split("`")
    marked = []
    for number, piece in enumerate(pieces):
        text = inline_code(piece) if number % 2 else escape(piece)
        before = " " if piece[:1].isspace() else ""
        after = " " if piece[1:][-1:].isspace() else ""
        marked.append(f"{before}{text}{after}")
    return "".join(marked).strip()


def _list(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {marked_up(each)}" for each in sentences)


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _script(answer: TriageFile) -> Iterator[str]:
    script, language = answer.script, answer.language
    if not script or not language or answer.status is Status.UNTESTED:
        return
    label = triage.script_label(answer)
    if len(script) > _LONGEST_SCRIPT:
        yield f"{label} is too long for a comment."
        return
    parts = [fenced(script, language)]
    if answer.command:
        parts += [
            f"Save it as `repro{definition_of(language).suffix}`, and run:",
            fenced(answer.command, "sh"),
        ]
    if answer.status is Status.REPRODUCED and script.count("\n") <= _LONGEST_OPEN:
        yield from (f"{label}:", *parts)
    else:
        yield folded(label, "\n\n".join(parts))


def reply(answer: TriageFile) -> str:
    answer = public(answer, [answer])
    parts = [f"**{triage.HEADLINES[answer.status]}.** {marked_up(triage.opening(answer))}".strip()]
    if evidence := triage.evidence(answer):
        parts.append(fenced(evidence))
    parts.append(_list(triage.findings(answer)))
    if answer.questions:
        parts += ["To go further:", _list(answer.questions)]
    parts += _script(answer)
    if len(answer.changes) > _MOST_OPEN_CHANGES:
        parts.append(folded(_CHANGES, _list(answer.changes)))
    elif answer.changes:
        parts += [f"{_CHANGES}:", _list(answer.changes)]
    if answer.diagnosis and (options := in_vain(answer.diagnosis)):
        parts.append(folded("Options that changed nothing", ", ".join(map(inline_code, options))))
    # The mark is visible, since a browser's copy and GitHub's quotation lose an HTML comment.
    parts.append(f"<sub>{REPLY_MARK}.</sub>")
    return "\n\n".join(filter(None, parts)) + "\n"
