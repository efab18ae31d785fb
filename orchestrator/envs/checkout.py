"""Reading a user's checkout as it stands, and copying it. Nothing here writes to it."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.envs.cache import Cache
from orchestrator.envs.git import has_edits, local_git
from orchestrator.envs.hashes import combined, hash_files, sha256_of
from orchestrator.envs.model import Provenance
from orchestrator.envs.seal import remove
from orchestrator.spec.case import CASE_FILE
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause

_NEVER_SOURCE = (".git", ".hg", ".jj", ".nox", ".tox", "__pycache__")
_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "meson-private")
"""A folder with one of these is an environment, a cache, or a build that is tied to its path."""
_OWN_CASE = re.compile(rb"^\[tests\]|^# Triaged: report ", re.MULTILINE)
_FILE, _PROGRAM, _LINK = "file", "program", "link"

Contents = Mapping[str, str]
"""For each path, its kind, a space, and its hash or its target."""


@dataclass(frozen=True)
class Checkout:
    root: Path
    """The top of its repository, since a package in a subfolder may build on what is above it."""
    subfolder: Path
    contents: Contents
    provenance: Provenance

    def copy_to(self, target: Path, earlier: Contents) -> None:
        """Bring a copy that has the `earlier` contents up to date.

        Build tools go by files' times. So an edited file gets the present one, even if it was put
        back from an older copy, and any other has its own.
        """
        for name in earlier.keys() - self.contents.keys():
            _clear(target, name)
        for name in sorted(self.contents, key=lambda name: (self.root / name).lstat().st_mtime_ns):
            edited = bool(earlier) and earlier.get(name) != self.contents[name]
            if edited or not _is_there(target / name, self.contents[name]):
                _clear(target, name)
                self._copy(name, target / name, edited=edited)

    def _copy(self, name: str, copy: Path, *, edited: bool) -> None:
        kind, _, value = self.contents[name].partition(" ")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if kind == _LINK:
            copy.symlink_to(value)
            return
        shutil.copyfile(self.root / name, copy)
        if not edited:
            status = (self.root / name).stat()
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        copy.chmod(0o755 if kind == _PROGRAM else 0o644)
        if sha256_of(copy) != value:
            raise EnvError(Cause.BROKEN, f"{self.root / name} changed while it was read; run again")


def hash_in(content: str) -> str:
    return content.partition(" ")[2]


def _is_there(copy: Path, content: str) -> bool:
    """Whether a copy still has a file unchanged. A build may have edited or removed it."""
    if content.startswith(_LINK):
        return copy.is_symlink()
    return copy.is_file() and sha256_of(copy) == hash_in(content)


def _clear(copy: Path, name: str) -> None:
    """Remove what is in a path's way. Follow no link: a confined build could have left one."""
    for parent in reversed(Path(name).parents[:-1]):
        if (copy / parent).is_symlink() or (copy / parent).is_file():
            (copy / parent).unlink()
    remove(copy / name)


def read_checkout(
    folder: Path, cache: Cache, task: Task, *, confined: bool, outputs: Iterable[str] = ()
) -> Checkout:
    """If it is to be `confined`, no link brings in files from outside it.

    `outputs` are globs for what the language's build tools leave there.
    """
    if not folder.is_dir():
        raise EnvError(Cause.UNAVAILABLE, f"{folder} is not a folder")
    real = folder.resolve()
    root, commit = _repository_of(real, task)
    left_out = {cache.home, *(path for pattern in outputs for path in real.glob(pattern))}
    if commit:
        left_out.update(_ignored_folders(root, task))
    try:
        paths = list(_walk(root, root, left_out, follow=not confined))
        contents = _contents(paths, root, cache, follow=not confined)
    except OSError as error:
        raise EnvError(Cause.BROKEN, f"{error.filename} cannot be read: {error.strerror}") from None
    dirty = bool(commit) and has_edits(root, task, confined=confined)
    provenance = Provenance(str(folder), combined(contents), commit, dirty)
    return Checkout(root, real.relative_to(root), contents, provenance)


def _repository_of(folder: Path, task: Task) -> tuple[Path, str]:
    """A checkout's top folder and commit. A folder that git does not track has no commit."""
    found = local_git(folder, "rev-parse", "--show-toplevel", "HEAD", task=task)
    if not found.ok or not local_git(folder, "ls-files", task=task).stdout:
        return folder, ""
    top, _, commit = os.fsdecode(found.stdout).removesuffix("\n").rpartition("\n")
    return Path(top), commit


def _ignored_folders(root: Path, task: Task) -> Iterator[Path]:
    """The top-level folders that git ignores. Deeper ones often hold generated source."""
    query = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in os.fsdecode(local_git(root, *query, task=task).stdout).split("\0"):
        is_at_the_top = len(Path(name).parts) == 1 and (root / name).is_dir()
        # The listing also has a folder in which only the files are ignored.
        if (
            is_at_the_top
            and local_git(root, "check-ignore", "-q", "--", name.rstrip("/"), task=task).ok
        ):
            yield root / name


def _stays_a_link(path: Path, root: Path, *, follow: bool) -> bool:
    if not path.is_symlink():
        return False
    if not (follow and path.exists()):
        return True
    target = path.resolve()
    holds_it = any(above.resolve().is_relative_to(target) for above in path.parents)
    return target.is_relative_to(root) or holds_it


def _is_no_source(folder: Path) -> bool:
    """A case of the project's own tests is left out too: setuptools would take it for a package.

    So is a triage's case, which a sweep writes while the checkout is in use.
    """
    if any((folder / mark).exists() for mark in _MARKS):
        return True
    case = folder / CASE_FILE
    return case.is_file() and bool(_OWN_CASE.search(case.read_bytes()))


def _walk(folder: Path, root: Path, left_out: set[Path], *, follow: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in _NEVER_SOURCE or path in left_out:
            continue
        if _stays_a_link(path, root, follow=follow) or path.is_file():
            yield path
        elif path.is_dir() and not _is_no_source(path):
            yield from _walk(path, root, left_out, follow=follow)


def _contents(paths: list[Path], root: Path, cache: Cache, *, follow: bool) -> dict[str, str]:
    links = {path for path in paths if _stays_a_link(path, root, follow=follow)}
    contents = {}
    for link in links:
        # A relative link leads to the copy, where an absolute one would lead back to the checkout.
        target = os.path.relpath(os.path.realpath(link), link.parent)
        contents[str(link.relative_to(root))] = f"{_LINK} {target}"
    files = (path for path in paths if path not in links)
    for file, checksum in hash_files(files, root, cache).items():
        kind = _PROGRAM if file.stat().st_mode & 0o100 else _FILE
        contents[str(file.relative_to(root))] = f"{kind} {checksum}"
    return contents
