"""How the engine tells someone what it is doing. The methods are called from any thread."""

from typing import TYPE_CHECKING

from orchestrator.store.result import Result

if TYPE_CHECKING:  # a plain run does not load it
    from orchestrator.store.triage import TriageFile


class Observer:
    """Hears everything and does nothing."""

    def activity(self, subject: str, doing: str | None) -> None:
        """Some work has begun or moved on; or, with None, has ended."""

    def running(self, subject: str, number: int, total: int) -> None:
        """A script has been started, for that run of at most `total`. `activity` tells its end."""

    def finished(self, result: Result) -> None:
        """A cell has its result."""

    def found(self, so_far: "TriageFile") -> None:
        """A stage of a triage has ended."""

    def note(self, message: str) -> None:
        """Something that the user should know."""
