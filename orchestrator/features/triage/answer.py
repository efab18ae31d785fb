"""A triage's answer while it grows. Stages that run side by side all add to it."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from orchestrator.engine.observer import Observer
from orchestrator.store.triage import Status, TriageFile
from orchestrator.support.errors import TimeIsUp


class Answer:
    def __init__(self, observer: Observer) -> None:
        self.so_far = TriageFile(status=Status.UNTESTED)
        self._observer, self._guard = observer, threading.Lock()

    def add(self, *, notes: Iterable[str] = (), **fields: Any) -> None:
        """Notes follow the earlier ones. Every other field replaces what it held."""
        with self._guard:
            notes = tuple(dict.fromkeys((*self.so_far.notes, *notes)))
            self.so_far = self.so_far.model_copy(update={**fields, "notes": notes})

    def note(self, text: str) -> None:
        self.add(notes=[text])

    @contextmanager
    def as_time_allows(self) -> Iterator[None]:
        """For work that the answer can do without."""
        try:
            yield
        except TimeIsUp:
            self.add(out_of_time=True)

    def announce(self) -> None:
        with self._guard:
            self._observer.found(self.so_far)
