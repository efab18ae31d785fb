"""How the engine tells someone what it is doing. The methods are called from any thread."""

from orchestrator.store.result import Result


class Observer:
    """Hears everything and does nothing."""

    def activity(self, subject: str, doing: str | None) -> None:
        """Some work has begun or moved on; or, with None, has ended."""

    def running(self, subject: str, number: int, total: int) -> None:
        """A script has been started, for that run of at most `total`. `activity` tells its end."""

    def finished(self, result: Result) -> None:
        """A cell has its result."""

    def note(self, message: str) -> None:
        """Something that the user should know."""
