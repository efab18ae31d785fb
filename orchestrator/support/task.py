"""The link between a long piece of work and whoever waits for it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.support.errors import Cancelled


@dataclass(frozen=True)
class Task:
    """What a long piece of work needs from whoever waits for it."""

    cancel: threading.Event = field(default_factory=threading.Event)
    say: Callable[[str], None] = lambda _: None

    def pause(self, seconds: float = 0) -> None:
        if self.cancel.wait(seconds):
            raise Cancelled("interrupted")
