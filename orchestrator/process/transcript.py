"""A process's output, kept in constant memory."""

from collections.abc import Iterable

KEPT = 256 * 1024
"""Bytes kept at each end."""


class Transcript:
    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT]

    def text(self, evidence: Iterable[str] = ()) -> str:
        """All of a short output. Of a long one: the head, the evidence and the tail."""
        omitted = self._size - len(self._head) - len(self._tail)
        middle = ""
        if omitted:
            lines = "".join(f"{line}\n" for line in evidence)
            middle = (
                f"\n[... {omitted:,} bytes left out; "
                f"the evidence from the whole output follows ...]\n{lines}[...]\n"
            )
        kept = self._head + middle.encode(errors="replace") + self._tail
        return kept.decode(errors="replace")
