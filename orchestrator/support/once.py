"""Asking each question once, however many threads want the answer."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from orchestrator.support.errors import EnvError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Once(Generic[K, V]):
    """An EnvError is remembered too, so a server that is down costs only one wait."""

    def __init__(self) -> None:
        self._locks: dict[K, threading.Lock] = {}
        self._answers: dict[K, V | EnvError] = {}

    def get(self, key: K, ask: Callable[[], V]) -> V:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = ask()
                except EnvError as error:
                    self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, EnvError):
            raise answer
        return answer
