"""The parent of a language's fork server. It gives each run a clean folder, and ends what it left.

It runs as a script inside the sandbox, so that the orchestrator never writes to a folder in which
a stranger's process is alive. The orchestrator puts each run's files in an inbox, which is
read-only here.

    from the orchestrator   a line for each run, in a named pipe: its time limit
    to the orchestrator     on both stdout and stderr: "TOKEN started 0", the run's own output,
                            and "TOKEN ended EXIT_CODE" or "TOKEN timeout EXIT_CODE"
    to the fork server      a byte to get ready, and then a byte to fork
    from the fork server    a line each: 0 when it is ready, the child's pid, and its wait status
"""

import contextlib
import os
import select
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING or __package__:
    from orchestrator.process import warden
else:
    import warden

REQUESTS = "requests"
FILES = "files"


def paths_in(folder: Path) -> set[Path]:
    return {
        Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files
    }


def reset(scratch: Path, files: Path, kept: set[Path]) -> None:
    needed = kept.union(*(path.parents for path in kept))
    for path in sorted(paths_in(scratch) - needed, reverse=True):
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
        else:
            path.unlink()
    shutil.copytree(files, scratch, symlinks=True, dirs_exist_ok=True)


def end_leftovers() -> None:
    """The server is in our process group, and all that a run leaves is adopted by us."""
    while groups := warden.groups_of_children():
        for group in groups:
            warden.kill(-group)
            with contextlib.suppress(ChildProcessError):
                os.waitpid(-group, os.WNOHANG)
        time.sleep(0.002)


class Server:
    def __init__(self, argv: list[str]) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            env = {**os.environ, "REPRO_FORK_CHANNEL": str(theirs.fileno())}
            self._process = subprocess.Popen(argv, env=env, pass_fds=[theirs.fileno()])
        self._answers = self._channel.makefile("rb", buffering=0)

    def ask(self) -> int:
        self._channel.send(b".")
        return int(self._answers.readline())

    def run(self, timeout: float) -> str:
        child = self.ask()
        has_ended = select.select([self._channel], [], [], timeout)[0]
        if not has_ended:
            warden.kill(child)
        exit_code = os.waitstatus_to_exitcode(int(self._answers.readline()))
        end_leftovers()
        return f"{'ended' if has_ended else 'timeout'} {exit_code}"


def main(inbox: Path, scratch: Path, token: str, argv: list[str]) -> None:
    def tell(message: str) -> None:
        for stream in (1, 2):
            os.set_blocking(stream, True)
            os.write(stream, f"{token} {message}\n".encode())

    warden.prctl(warden.PR_SET_CHILD_SUBREAPER, 1)
    server = None
    kept = {Path.cwd(), *paths_in(scratch)}
    with (inbox / REQUESTS).open() as requests:
        for timeout in requests:
            reset(scratch, inbox / FILES, kept)
            laid_out = paths_in(scratch)
            server = server or Server(argv)
            server.ask()
            kept |= paths_in(scratch) - laid_out  # a package made these as it was loaded
            tell("started 0")
            tell(server.run(float(timeout)))


if __name__ == "__main__":
    main(Path(sys.argv[0]), Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
