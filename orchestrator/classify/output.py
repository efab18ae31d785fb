"""All that is remembered of a run's output.

That is the findings, which of the case's regexes matched, and the last lines.
"""

from collections.abc import Callable, Iterable

from orchestrator.classify.scanner import Decoder, Finding, Scanner
from orchestrator.languages.failures import Role
from orchestrator.support.text import plain_search
from orchestrator.support.vocabulary import Stream

Search = Callable[[str, str, int], int | None]

WINDOW = 2**22
"""Output up to this many characters is searched whole.

Longer output is searched in overlapping windows.
"""
OVERLAP = 2**18
"""In such output, a match may be this long."""


class _Reader:
    """One stream."""

    def __init__(self, patterns: Iterable[str], search: Search, encoding: str) -> None:
        self.decoder = Decoder(encoding)
        self.scanner = Scanner()
        self.search = search
        self.unmatched = set(patterns)
        self.matched: set[str] = set()
        self.pieces: list[str] = []
        self.size = 0
        self.start = 0
        self.tail = ""

    def feed(self, data: bytes, *, final: bool = False) -> None:
        text = self.decoder.feed(data, final=final)
        self.scanner.feed(text)
        if text and not text.isspace():
            self.tail = (self.tail + text)[-OVERLAP:]
        elif text and not self.tail.endswith("\n"):
            self.tail += "\n" if "\n" in text else text[0]
        if self.unmatched:
            self.pieces.append(text)
            self.size += len(text)
            if final or self.size > WINDOW:
                self._search(final=final)

    def _search(self, *, final: bool) -> None:
        text = "".join(self.pieces)
        # A match that starts in the overlap waits for the next window, where `$` and `\Z` see
        # what follows it.
        settled = len(text) + 1 if final else len(text) - OVERLAP
        for pattern in sorted(self.unmatched):
            position = self.search(pattern, text, self.start)
            if position is not None and position < settled:
                self.matched.add(pattern)
        self.unmatched -= self.matched
        # Some text is kept ahead of `start`, so that `^`, `\A` and look-behinds see what
        # came before.
        self.start = 1024
        self.pieces = [text[-OVERLAP - self.start :]]
        self.size = len(self.pieces[0])


class Output:
    def __init__(
        self, patterns: Iterable[str] = (), search: Search = plain_search, encoding: str = "utf-8"
    ) -> None:
        patterns = set(patterns)
        # stderr first: that is where runtimes report, so its findings go ahead of what a
        # script merely printed.
        self._readers = {
            stream: _Reader(patterns, search, encoding) for stream in (Stream.STDERR, Stream.STDOUT)
        }

    def feed(self, stream: Stream, data: bytes) -> None:
        self._readers[stream].feed(data)

    def close(self) -> None:
        for reader in self._readers.values():
            reader.feed(b"", final=True)

    def findings(self, *roles: Role) -> list[Finding]:
        """The findings in these roles, in order, from the first stream that has any."""
        for reader in self._readers.values():
            if found := reader.scanner.findings(*roles):
                return found
        return []

    def first(self, *roles: Role) -> Finding | None:
        """The first finding in the first of these roles that has one."""
        for role in roles:
            if found := self.findings(role):
                return found[0]
        return None

    def matched(self, pattern: str, stream: Stream | None = None) -> bool:
        return any(pattern in reader.matched for reader in self._readers_of(stream))

    def last_lines(self, count: int, stream: Stream | None = None) -> list[str]:
        """The last non-empty lines of a stream; by default of stderr, or else of stdout."""
        for reader in self._readers_of(stream):
            if reader.tail:
                lines = [line for line in reader.tail.split("\n") if line.strip()]
                return lines[-count:]
        return []

    def _readers_of(self, stream: Stream | None) -> Iterable[_Reader]:
        if stream is None:
            return self._readers.values()
        return [self._readers[stream]]
