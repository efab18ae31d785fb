"""Where a triage writes its case. It replaces only what it wrote itself, and nobody has edited."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from orchestrator.claims.case_files import check_case_name, render, write_case
from orchestrator.claims.draft import Draft
from orchestrator.features.intake.thread import Thread
from orchestrator.spec.case import CASE_FILE
from orchestrator.support.errors import UsageError
from orchestrator.support.files import digest

_HEADING = "Written by `repro triage`. Each guess stands under its evidence."
_SEAL = re.compile(r"\n# Triaged: report (?P<report>\w+), files (?P<files>\w+)\n\Z")
_LONGEST_NAME = 48


@dataclass(frozen=True)
class Destination:
    """The folder that was free, or was this report's, when the triage began."""

    folder: Path
    stem: str
    """The name to add a number to, if the folder is taken by the time of writing."""
    report: str
    """Stays the same while an issue gains comments."""

    @property
    def edited(self) -> bool:
        """Whether it holds this report's case, which someone has changed since."""
        return _is_of(self.report, self.folder) and not _is_unedited(self.report, self.folder)

    def write(self, draft: Draft) -> Path:
        """Write the case, and return its folder, which is another if this one has been taken."""
        folder, others = self.folder, _numbered(self.folder.with_name(self.stem))
        try:
            while not self._put(folder, self._sealed(draft, folder.name)):
                folder = next(others)
        except OSError as error:
            raise UsageError(f"cannot write {folder}: {error.strerror}") from None
        return folder

    def _sealed(self, draft: Draft, name: str) -> dict[str, str]:
        files = render(draft, name, _HEADING)
        seal = f"\n# Triaged: report {self.report}, files {digest(files)}\n"
        return {**files, CASE_FILE: files[CASE_FILE] + seal}

    def _put(self, folder: Path, files: Mapping[str, str]) -> bool:
        """Whether the folder now holds these files. They arrive together, by renaming."""
        if _holds(folder, files):
            return True
        replaces = os.path.lexists(folder)
        if replaces and not _is_unedited(self.report, folder):
            return False
        folder.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".triage-", dir=folder.parent))
        new, old = staging / "new", staging / "old"
        try:
            write_case(new, files)
            # Once the old case is moved aside, no edit can slip in between the check and the swap.
            if replaces and _rename(folder, old) and not _is_unedited(self.report, old):
                return False
            return _rename(new, folder) or _holds(folder, files)
        finally:
            self._clear(staging, old, folder)

    def _clear(self, staging: Path, old: Path, folder: Path) -> None:
        """Put the old case back if it was not replaced, and delete only what triage wrote."""
        is_left = os.path.lexists(old) and not _rename(old, folder)
        if is_left and not _is_unedited(self.report, old):
            raise UsageError(f"{folder} was edited while it was replaced; the edits are in {old}")
        shutil.rmtree(staging)


def identity_of(thread: Thread) -> str:
    return digest(thread.url or [post.text for post in thread.posts])


def destination(
    thread: Thread, source: str, name: str | None, root: Path, identity: str | None = None
) -> Destination:
    report = identity or identity_of(thread)

    def is_free(folder: Path) -> bool:
        return not os.path.lexists(folder) or _is_of(report, folder)

    if name is not None:
        check_case_name(name)
        if not is_free(root / name):
            raise UsageError(
                f"{root / name} exists already, and is not from this report;"
                f" choose another --name, or go on with that case: repro triage {root / name}"
            )
    stem = name or _default_name(thread, source)
    return Destination(next(filter(is_free, _numbered(root / stem))), stem, report)


def _default_name(thread: Thread, source: str) -> str:
    if issue := re.search(r"([^/]+)/issues/(\d+)$", thread.url or ""):
        words = f"{issue[1]}-{issue[2]}"
    else:
        words = (thread.title or "") if source == "-" else Path(source).stem
    return "-".join(re.findall(r"[a-z0-9]+", words.lower()))[:_LONGEST_NAME].strip("-") or "report"


def _numbered(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (folder.with_name(f"{folder.name}-{number}") for number in count(2))


def _rename(source: Path, target: Path) -> bool:
    """False if another process has moved the source, or has filled the target."""
    try:
        source.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        return False
    return True


def _text(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            return path.read_text(encoding="utf-8", errors="replace")
    return None


def _holds(folder: Path, files: Mapping[str, str]) -> bool:
    return all(_text(folder / name) == text for name, text in files.items())


def _is_of(report: str, folder: Path) -> bool:
    return f"# Triaged: report {report}," in (_text(folder / CASE_FILE) or "")


def _is_unedited(report: str, folder: Path) -> bool:
    """Whether a folder has exactly the files that a triage of this report wrote."""
    text = _text(folder / CASE_FILE) or ""
    seal = _SEAL.search(text)
    if not seal or seal["report"] != report or folder.is_symlink():
        return False
    paths = (path for path in folder.rglob("*") if not (path.is_dir() and any(path.iterdir())))
    files = {str(path.relative_to(folder)): _text(path) for path in paths}
    return seal["files"] == digest({**files, CASE_FILE: text[: seal.start()]})
