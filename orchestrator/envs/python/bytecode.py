"""Compiles the modules that importing some packages would load, without running any of their code.

usage: bytecode.py STORE SITE_PACKAGES MODULE...

It runs under the environment's own Python, from 3.8 on. The modules are a small part of a large
environment. They are found by reading import statements, so some are missed, and those are compiled
when a script first loads them. Environments share compiled code through STORE, by the hash of its
source.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import hashlib
import marshal
import os
import re
import struct
import sys
import warnings
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER, cache_from_source

_ON_LOADING = re.compile(
    r"\n(?:(?:from|import) (?:[^\n(]*\([^)]*\)|.*)"
    r"|(?:try|else|if (?!.*(?:TYPE_CHECKING|__name__)).*):.*(?:\n(?: .*)?$)*)",
    re.MULTILINE,
)
"""An import statement at the top level, or a block there that may hold some."""
_IMPORT = re.compile(r"^ *(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)


def imported_by(source: str, package: list[str]) -> Iterator[str]:
    """Dotted names, not all of which are modules."""
    for dots, origin, names in _IMPORT.findall("".join(_ON_LOADING.findall(f"\n{source}"))):
        base = package[: len(package) - len(dots) + 1] if dots else []
        for name in re.findall(r"([\w.*]+)(?: as \w+)?", re.sub(r"#.*", "", names)):
            yield ".".join(filter(None, (*base, origin, name)))


def write(path: str, data: bytes) -> None:
    """Whole or not at all: Python fails on half a file of bytecode."""
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder, exist_ok=True)
    with open(f"{path}.{os.getpid()}", "wb") as draft:
        draft.write(data)
    os.replace(draft.name, path)


def compiled(source: bytes, file: str, store: str) -> bytes:
    """Python corrects the file name in the code when it loads it."""
    name = hashlib.sha256(sys.version.encode() + source).hexdigest()
    with open(f"{store}/{name}", "a+b") as kept:
        # Two environments that are built at once fall into step, and would both compile each file.
        fcntl.flock(kept, fcntl.LOCK_EX)
        kept.seek(0)
        checksum, code = kept.read(32), kept.read()
        if hashlib.sha256(code).digest() == checksum:
            return code
        code = marshal.dumps(compile(source, file, "exec", dont_inherit=True))
        if checksum:
            kept.truncate(0)
        kept.write(hashlib.sha256(code).digest() + code)
        return code


def prepare(file: str, store: str) -> bytes:
    """Write a module's bytecode, and return its source."""
    with open(file, "rb") as opened:
        source, status = opened.read(), os.stat(file)
    stamp = struct.pack("<3I", 0, int(status.st_mtime) % 2**32, status.st_size)
    # A module that does not compile is for the script to show, since that may be the bug.
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        write(cache_from_source(file), MAGIC_NUMBER + stamp + compiled(source, file, store))
    return source


def main(store: str, site: str, modules: list[str]) -> None:
    warnings.simplefilter("ignore")
    gc.disable()  # nothing here makes a cycle
    os.makedirs(store, exist_ok=True)
    seen = {""}
    while modules:
        name = modules.pop()
        if name in seen:
            continue
        seen.add(name)
        modules.append(name.rpartition(".")[0])
        stem = f"{site}/{name.replace('.', '/')}"
        for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
            package = file[len(site) + 1 :].split("/")[:-1]
            modules += imported_by(prepare(file, store).decode(errors="replace"), package)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
