"""Progress on stderr: live on a terminal, and plain lines anywhere else."""

import re
import threading
import time
from collections import deque

from rich.console import Group
from rich.text import Text

from orchestrator.engine.observer import Observer
from orchestrator.report import words
from orchestrator.report.terminal import make_console, say, style_of
from orchestrator.store.result import Result
from orchestrator.versions.releases import short

_LATEST = 8
"""How many verdicts stay in view on a terminal, until the table takes their place."""


def brief(text: str) -> str:
    """Commits as people quote them. That also drops a URL's credentials."""
    return re.sub(r"git\+\S+@([^\s,#\]]+)[^\s,\]]*", lambda found: f"git@{short(found[1])}", text)


def _row(line: str, style: str) -> Text:
    return Text(words.one_line(line), style, no_wrap=True, overflow="ellipsis")


class Progress(Observer):
    def __init__(self, total: int | None = None) -> None:
        self._console, self._total, self._done = make_console(stderr=True), total, 0
        self._guard = threading.Lock()
        self._active: dict[str, tuple[str, float]] = {}
        self._builds: dict[str, str] = {}
        self._latest = deque[Text](maxlen=_LATEST)
        self._live = None
        if self._console.is_interactive:
            from rich.live import Live

            self._live = Live(
                console=self._console,
                get_renderable=self._render,
                transient=True,
                redirect_stdout=False,
            )

    def __enter__(self) -> "Progress":
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def _render(self) -> Group:
        now = time.monotonic()
        lines = [
            f"{now - since:5.0f} s  {brief(subject)}: {doing}"
            for subject, (doing, since) in self._active.copy().items()
        ]
        if self._total:
            lines.append(f"{self._done} of {words.plural(self._total, 'cell')} done")
        return Group(*self._latest.copy(), *(_row(line, "dim") for line in lines))

    def activity(self, subject: str, doing: str | None) -> None:
        if doing is None:
            self._active.pop(subject, None)
        else:
            self._begin(subject, doing)
            self._log(self._name(subject), doing)

    def running(self, subject: str, number: int, total: int) -> None:
        doing = f"running {number} of {total}" if total > 1 else "running"
        self._begin(subject, doing)
        if number == 1:
            self._log(subject, doing)

    def _begin(self, subject: str, doing: str) -> None:
        _, since = self._active.get(subject, ("", time.monotonic()))
        self._active[subject] = doing, since

    def _name(self, subject: str) -> str:
        """A list of pins is spelt out once, and has a number from then on."""
        if ", " not in subject:
            return subject
        with self._guard:
            if subject in self._builds:
                return self._builds[subject]
            name = f"environment {len(self._builds) + 1}"
            self._builds[subject] = name
        return f"{name} ({subject})"

    def _log(self, subject: str, doing: str) -> None:
        if not self._live:
            say(self._console, words.one_line(f"... {brief(subject)}: {doing}"))

    def finished(self, result: Result) -> None:
        with self._guard:
            self._done += 1
            count = f"[{self._done}/{self._total}] " if self._total else ""
        verdict = f"{words.standing(result)}, {words.what_happened(result)}"
        line = f"{count}{brief(result.label)}: {verdict}"
        if result.reused:
            line += " (reused)"
        if self._live and self._total:
            self._latest.append(_row(line, style_of(result)))
        else:
            say(self._console, words.one_line(line), style_of(result))

    def note(self, message: str) -> None:
        say(self._console, f"note: {message}", "yellow")


class ProbeProgress(Progress):
    def finished(self, result: Result) -> None:
        super().finished(result.as_probe())
