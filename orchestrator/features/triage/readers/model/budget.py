"""Asking a model within limits on requests, tokens and time, and through the cache."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from orchestrator.engine.deadline import NEVER, CancelScope, in_a_thread
from orchestrator.envs.cache import Cache
from orchestrator.features.triage.readers.model.client import (
    Answer,
    Message,
    Model,
    NoAnswer,
    OpenAIModel,
)
from orchestrator.features.triage.readers.model.extraction import object_in
from orchestrator.store.model_use import ModelUse
from orchestrator.support import files
from orchestrator.support.errors import TimeIsUp

MOST_REQUESTS = 4
MOST_TOKENS = 100_000
_LONGEST_ANSWER = 8000
"""Tokens. A model that reasons spends most of them before it answers."""
_LONGEST_WAIT = 600
"""Seconds, for one request with the client's retries."""
_CHARACTERS_A_TOKEN = 3
_NOTES = "model-answers"


class BudgetedModel:
    def __init__(self, model: Model, cancel: CancelScope, deadline: float = NEVER) -> None:
        self._model, self._cancel, self._deadline = model, cancel, deadline
        self.use = ModelUse(name=model.name, max_requests=MOST_REQUESTS, max_tokens=MOST_TOKENS)

    @property
    def requests_left(self) -> int:
        return self.use.max_requests - self.use.requests

    def ask(self, messages: Sequence[Message]) -> str:
        """Raises NoAnswer."""
        prompt = sum(len(each["content"]) for each in messages) // _CHARACTERS_A_TOKEN
        if not self.requests_left:
            raise NoAnswer(f"it has had its {self.use.max_requests} requests")
        if self.use.tokens + prompt + _LONGEST_ANSWER > self.use.max_tokens:
            raise NoAnswer(f"another request could pass its limit of {self.use.max_tokens} tokens")
        self._count(requests=1)
        cache = Cache(files.home())
        key = files.digest(self._model.address, self._model.name, messages)
        if stored := cache.recall(_NOTES, key):
            answer = Answer(stored["text"], stored["tokens"])
            self._count(cached=1)
        else:
            answer = self._awaited(messages)
            if object_in(answer.text) is not None:  # nonsense may pass, so it is not kept
                with suppress(OSError):
                    cache.remember(_NOTES, key, answer._asdict())
        self._count(tokens=answer.tokens or prompt + len(answer.text) // _CHARACTERS_A_TOKEN)
        return answer.text

    def _count(self, **more: int) -> None:
        totals = {key: getattr(self.use, key) + number for key, number in more.items()}
        self.use = self.use.model_copy(update=totals)

    def _awaited(self, messages: Sequence[Message]) -> Answer:
        """It may take half of the time that is left, so that the rules' answer can be finished."""
        now = time.monotonic()
        seconds = min((self._deadline - now) / 2, _LONGEST_WAIT)
        request = partial(self._model.answer, messages, _LONGEST_ANSWER, seconds)
        try:
            with self._cancel.child(now + seconds) as waiting:
                waiting.check()
                return waiting.result(in_a_thread(request))
        except TimeIsUp:
            raise NoAnswer("its server took too long") from None


def model_named(
    name: str | None, cancel: CancelScope, deadline: float = NEVER
) -> BudgetedModel | None:
    """Raises UsageError if it cannot be asked. Nothing is sent yet."""
    return BudgetedModel(OpenAIModel(name), cancel, deadline) if name else None
