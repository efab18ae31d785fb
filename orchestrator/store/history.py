"""Every result, saved as it finishes, in SQLite."""

import contextlib
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from orchestrator.store.result import Result
from orchestrator.support.errors import UsageError
from orchestrator.support.files import write_whole
from orchestrator.support.vocabulary import Verdict

FILE = "history.sqlite"
SCHEMA = 1
_WAIT = 5
"""Seconds to wait for another program's lock."""
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY,
    token TEXT UNIQUE,
    case_name TEXT NOT NULL,
    fingerprint TEXT,
    json TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_case ON results (case_name);
CREATE INDEX IF NOT EXISTS by_fingerprint ON results (fingerprint);
PRAGMA user_version = {SCHEMA};
COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO results (token, case_name, fingerprint, json) VALUES (?, ?, ?, ?)"


class History:
    """Trouble with the history is reported through `warn`, and never costs a run its results."""

    def __init__(self, home: Path, warn: Callable[[str], None] = lambda _: None) -> None:
        self.path = home / FILE
        self._pending = home / "history-pending"
        self._warn = warn
        self._wait = _WAIT
        with self._trouble("opened"):
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / f"{FILE}.lock"):
                self._open()

    @contextlib.contextmanager
    def _trouble(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if self._wait:
                self._warn(f"the history in {self.path} cannot be {verb}: {error}")
            self._wait = 0  # it has cost one wait and one warning, and that is enough

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        connection = sqlite3.connect(self.path, timeout=self._wait)
        with contextlib.closing(connection), connection:
            yield connection

    def _open(self) -> None:
        try:
            self._check_schema()
        except sqlite3.OperationalError:  # locked, read-only or full: the file itself is sound
            raise
        except sqlite3.DatabaseError as error:
            kept = self.path.rename(self.path.with_name(f"{FILE}.damaged-{time.time_ns()}"))
            self._warn(
                f"the history is damaged ({error}); it was moved to {kept}, and a new one begun"
            )
            self._check_schema()
        for file in sorted(self._pending.glob("*.json")):
            # Its own command may get there first.
            with contextlib.suppress(ValidationError, FileNotFoundError):
                self._insert(Result.model_validate_json(file.read_bytes()), file)

    def _check_schema(self) -> None:
        with self._connection() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA:
                raise UsageError(
                    f"{self.path} has schema {version}, from a newer repro-orchestrator; "
                    f"this one knows {SCHEMA}. "
                    "It was left untouched: upgrade, or point REPRO_HOME elsewhere"
                )
            if version < SCHEMA:
                connection.executescript(_TABLES)
            connection.execute("SELECT max(id) FROM results")

    def _insert(self, result: Result, pending: Path) -> None:
        reusable = result.fingerprint if result.verdict is not Verdict.UNTESTED else None
        row = (pending.stem, result.case, reusable, result.model_dump_json())
        with self._connection() as connection:
            connection.execute(_INSERT, row)
        pending.unlink(missing_ok=True)

    def save(self, result: Result) -> None:
        """A result goes to a file first.

        If the database is locked or we are killed, the next command adds it.
        """
        pending = self._pending / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        with contextlib.suppress(OSError):
            write_whole(pending, result.model_dump_json())
        with self._trouble("written"):
            self._insert(result, pending)

    def _select(self, column: str, value: str, limit: int) -> list[Result]:
        results = []
        with self._trouble("read"), self._connection() as connection:
            query = f"SELECT json FROM results WHERE {column} = ? ORDER BY id DESC LIMIT ?"
            for (text,) in connection.execute(query, (value, limit)):
                with contextlib.suppress(ValidationError):
                    results.append(Result.model_validate_json(text))
        return results

    def of_case(self, case: str, limit: int = -1) -> list[Result]:
        """Newest first."""
        return self._select("case_name", case, limit)

    def identical(self, fingerprint: str) -> list[Result]:
        """Earlier results of an identical cell, newest first, and never an untested one."""
        return self._select("fingerprint", fingerprint, 50)

    def cases(self) -> list[str]:
        with self._trouble("read"), self._connection() as connection:
            rows = connection.execute("SELECT DISTINCT case_name FROM results ORDER BY 1")
            return [name for (name,) in rows]
        return []
