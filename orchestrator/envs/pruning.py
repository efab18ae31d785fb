"""Making the cache smaller."""

import contextlib
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.envs import leases, shared_wheel, sharing, usage
from orchestrator.envs.cache import READY, Cache, locked
from orchestrator.envs.seal import remove
from orchestrator.envs.shared_wheel import ARCHIVES, UV_CACHE, SharedWheel
from orchestrator.envs.usage import Entry

_DISPOSABLE = ("tmp/", "downloads/conda", f"{UV_CACHE}-", usage.UNUSED_DEPOT)
"""These entries are pruned first, since nothing that has been built needs them."""
_PARTLY_FREED = (*usage.FROM_CONDA, UV_CACHE, "logs/")
"""Removing one of these may leave some of its files, so the cache is measured again."""
_NOTE = (usage.OWN_NOTES, "total")
_RECENT = 60
"""Seconds for which commands that build nothing go by the last total."""
_FILLED = 0.9
"""Of the bound. The rest is room for the next builds, since pruning comes only after them."""


@dataclass
class Pruned:
    left: int
    freed: int = 0
    removed: list[Entry] = field(default_factory=list)
    in_use: list[Entry] = field(default_factory=list)
    errors: list[OSError] = field(default_factory=list)


def _in_order(entries: list[Entry]) -> list[Entry]:
    """The order of removal. A wheel comes after every environment that links to it."""
    used = {entry.name: entry.used for entry in entries}
    for entry in entries:
        used |= {name: max(used[name], entry.used) for name in entry.needs if name in used}

    def turn(entry: Entry) -> tuple[bool, float, bool]:
        return not entry.name.startswith(_DISPOSABLE), entry.used, not entry.needs

    return sorted((replace(entry, used=used[entry.name]) for entry in entries), key=turn)


def prune(
    cache: Cache, max_size: int | None, older_than: float | None, *, dry_run: bool = False
) -> Pruned:
    """Remove what is too old, and then the least recently used until the rest fits."""
    cache.home.mkdir(parents=True, exist_ok=True)
    with locked(cache.home):
        everything = _in_order(usage.entries(cache))
        sizes = {entry.name: entry.size for entry in everything}
        users = Counter(name for entry in everything for name in entry.needs)
        counted = {entry.name for entry in everything if entry.needs}
        done = Pruned(before := sum(sizes.values()))
        waiting = 0  # in wheels that go once no uv is running; nothing else goes in their place
        for entry in everything:
            too_old = older_than is not None and time.time() - entry.used > older_than
            too_large = max_size is not None and done.left - waiting > max_size
            useless = entry.kind == "tmp" or not all(name in sizes for name in entry.needs)
            if entry.kind == usage.NOTES or not (too_old or too_large or useless):
                continue
            try:
                gone = not users[entry.name] and _remove_if_free(cache, entry, counted, dry_run)
            except OSError as error:  # one such entry must not keep all the others
                done.errors.append(error)
                continue
            if not gone:
                done.in_use.append(entry)
                if entry.kind == shared_wheel.KIND and not users[entry.name]:
                    waiting += entry.size
                continue
            done.removed.append(entry)
            users.subtract(entry.needs)
            done.left -= sizes.pop(entry.name, 0)
            if entry.name.startswith(_PARTLY_FREED) and not dry_run:
                sizes = {each.name: each.size for each in usage.entries(cache)}
                done.left = sum(sizes.values())
        done.freed = before - done.left
        return done


def keep_within_bound(cache: Cache) -> None:
    """Prune to below the bound, as far as what is in use allows. A failure costs no result."""

    def allowed(used: int) -> int:
        return int(_FILLED * usage.bound(cache.home, used))

    with contextlib.suppress(OSError):
        match cache.recall(*_NOTE):
            case {"size": int(size), "time": float(then)} if not cache.has_grown:
                if 0 <= time.time() - then < _RECENT and size <= allowed(size):
                    return
        cache.has_grown = False
        left = prune(cache, allowed(usage.size_of(usage.entries(cache))), None).left
        cache.remember(*_NOTE, {"size": left, "time": time.time()})


def _remove_if_free(cache: Cache, entry: Entry, counted: set[str], dry_run: bool) -> bool:
    """`counted` are the environments whose wheels are known. Another may have been built since."""
    is_a_wheel = entry.kind == shared_wheel.KIND
    with leases.exclusive(cache.home, sharing.IN_USE if is_a_wheel else entry.name) as is_free:
        if not is_free or (is_a_wheel and _is_linked(cache.home, entry, but_for=counted)):
            return False
        if not dry_run:
            _remove(cache, entry)
            counted.discard(entry.name)
        return True


def _is_linked(home: Path, wheel: Entry, but_for: set[str]) -> bool:
    folders = home.glob(f"{sharing.ENVIRONMENTS}/*")
    others = (each for each in folders if f"{sharing.ENVIRONMENTS}/{each.name}" not in but_for)
    return any(Path(wheel.name).name in (sharing.Links(each).names() or ()) for each in others)


def _remove(cache: Cache, entry: Entry) -> None:
    path = cache.home / entry.name
    if entry.kind == shared_wheel.KIND:
        SharedWheel(cache.home, path.name).discard()
    elif entry.name == UV_CACHE and any((cache.home / ARCHIVES).glob("*")):
        still_needed = {cache.home / ARCHIVES, *path.glob("wheels-v*")}  # uv finds them by these
        for part in set(path.iterdir()) - still_needed:
            remove(part)
    elif path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif entry.kind == "logs":
        _remove_logs(path, before=cache.opened)
    else:
        # The marker goes first, so that an interrupted removal leaves nothing that looks whole.
        (path / READY).unlink(missing_ok=True)
        if entry.kind == sharing.ENVIRONMENTS:
            sharing.Links(path).undo()
        shutil.rmtree(path)


def _remove_logs(folder: Path, before: float) -> None:
    """This command's own logs stay, since its results name them."""
    for log in folder.iterdir():
        if log.lstat().st_mtime < before:
            remove(log)
    if not any(folder.iterdir()):
        folder.rmdir()
