"""A triage's progress, with each finding as it comes."""

from orchestrator.report import triage, words
from orchestrator.report.progress import Progress, brief
from orchestrator.report.terminal import say
from orchestrator.store.result import Result
from orchestrator.store.triage import TriageFile


class TriageProgress(Progress):
    """A verdict would mislead, while it is still open what the case declares."""

    def __init__(self) -> None:
        super().__init__()
        self._found: set[str] = set()

    def found(self, so_far: TriageFile) -> None:
        opening = f"{triage.HEADLINES[so_far.status]}. {triage.opening(so_far)}"
        for sentence in (opening, *triage.findings(so_far)):
            if sentence not in self._found:
                self._found.add(sentence)
                say(self._console, words.one_line(f"so far: {sentence}"), "bold")

    def finished(self, result: Result) -> None:
        happened = ": ".join(filter(None, (words.what_happened(result), result.signature)))
        line = f"    {words.pinned(result)}: {happened}" + (" (reused)" if result.reused else "")
        say(self._console, words.one_line(brief(line)), "dim")

    def running(self, subject: str, number: int, total: int) -> None:
        self._begin(subject, "running")

    def note(self, message: str) -> None:
        say(self._console, words.one_line(message))
