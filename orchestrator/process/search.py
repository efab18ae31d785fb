"""Search text with a stranger's regex. `re` cannot be interrupted, so it runs in a process that can be."""

import marshal
import re
import subprocess
import sys

LIMIT = 10
"""Seconds of processor time for one regex on one stretch of output."""

_PROGRAM = """
import marshal, re, resource, sys
pattern, text, start, limit = marshal.loads(sys.stdin.buffer.read())
resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
found = re.compile(pattern, re.MULTILINE).search(text, start)
print(found.start() if found else -1)
"""


def bounded_search(pattern: str, text: str, start: int) -> int | None:
    """Where the first match at or after `start` begins. Raises TimeoutError if the search takes too long."""
    if not set(pattern) & set("*+?{(["):  # nothing in it can backtrack
        found = re.compile(pattern, re.MULTILINE).search(text, start)
        return found.start() if found else None
    argv = [sys.executable, "-I", "-S", "-c", _PROGRAM]
    job = marshal.dumps((pattern, text, start, LIMIT))
    done = subprocess.run(argv, input=job, capture_output=True, check=False, start_new_session=True)
    if done.returncode:
        raise TimeoutError(f"the regex {pattern!r} took more than {LIMIT} s on the output; simplify it")
    position = int(done.stdout)
    return None if position < 0 else position
