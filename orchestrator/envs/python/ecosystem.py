"""Resolving and installing Python packages."""

import csv
import re
import sys
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING

import tomli
from packaging.version import Version

from orchestrator.envs import inventory
from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.model import Plan, Release, Resolution, Runtime, no_such_release
from orchestrator.envs.python.settings import read_indexes
from orchestrator.envs.python.uv import run_uv
from orchestrator.envs.tools import ToolRun, network_cause, run_tool
from orchestrator.process import environ
from orchestrator.spec.locks import Lock
from orchestrator.spec.request import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.once import Once
from orchestrator.support.task import Task
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.dates import today
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import is_release

if TYPE_CHECKING:
    from orchestrator.envs.python.index import Listed

KIND = "python-envs"
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden")
_ENTRY = re.compile(r"([A-Za-z0-9][\w.-]*)(?:==(\S+)| @ (git\+\S+))(?: \\)?")


def _cutoff(as_of: date | None, pins: Iterable[Pin]) -> list[str]:
    if as_of is None or as_of >= today():
        return []
    # A full timestamp, because uv reads a bare date in the local time zone. Pins hold whatever their date.
    exempt = (f"--exclude-newer-package={pin.name}=false" for pin in pins if pin.exact)
    return [f"--exclude-newer={as_of + timedelta(days=1)}T00:00:00Z", *exempt]


def _parse(lock: str, as_of: date | None) -> Resolution:
    entries = [found for line in lock.splitlines() if (found := _ENTRY.fullmatch(line))]
    versions = {name_key(entry[1]): entry[2] for entry in entries if entry[2]}
    return Resolution(
        lock,
        versions,
        as_of,
        commits={name_key(entry[1]): entry[3] for entry in entries if entry[3]},
    )


class PythonPackages:
    def __init__(self, cache: Cache) -> None:
        self._cache, self._indexes = cache, read_indexes()
        self._listings = Once[str, "dict[Version, Listed]"]()

    def identity(self) -> object:
        return self._indexes.default, [str(index) for index in self._indexes.extra]

    def check_reachable(self, side: Side, task: Task) -> None:
        """Nothing to do: a Python is quick to download."""

    def _listing(self, name: str, task: Task) -> "dict[Version, Listed]":
        from orchestrator.envs.python.index import (
            list_releases,  # slow to import, and a warm run needs none of it
        )

        return self._listings.get(name_key(name), lambda: list_releases(name, self._indexes, task))

    def _listed(self, name: str, version: str, task: Task) -> "Listed":
        listing = self._listing(name, task)
        if found := [entry for each, entry in listing.items() if is_release(version, str(each))]:
            return found[0]
        raise no_such_release(name, version, map(str, listing))

    def releases(self, name: str, task: Task) -> list[Release]:
        return [entry.release for entry in self._listing(name, task).values()]

    def released(self, name: str, version: str, task: Task) -> date:
        if day := self._listed(name, version, task).day:
            return day
        problem = f"the Python index does not say when {name} {version} was released, so nothing can be dated from it"
        raise EnvError(
            Cause.UNAVAILABLE, f"{problem}; use an index that does, or pass --deps latest"
        )

    def resolve(self, plan: Plan, task: Task) -> Resolution:
        with self._cache.scratch() as scratch:
            (scratch / "pins.in").write_text(
                "".join(f"{pin}\n" for pin in plan.pins), encoding="utf-8"
            )
            # uv keeps the versions that it finds in its output file wherever they fit.
            held = plan.held.versions if plan.held else {}
            (scratch / "lock.txt").write_text(
                "".join(f"{name}=={version}\n" for name, version in held.items())
            )
            options = (
                "--generate-hashes",
                "--no-header",
                "--no-annotate",
                *_cutoff(plan.as_of, plan.pins),
            )
            args = (
                "pip",
                "compile",
                "pins.in",
                "-q",
                "-o",
                "lock.txt",
                "--python",
                plan.runtime.executable,
                *options,
            )
            done = run_uv(args, self._cache, task, cwd=scratch)
            if not done.ok:
                raise self._diagnose(done, plan, task)
            return _parse((scratch / "lock.txt").read_text(encoding="utf-8"), plan.as_of)

    def _diagnose(self, done: ToolRun, plan: Plan, task: Task) -> EnvError:
        if network_cause(done.log) is Cause.UNREACHABLE:
            return done.failure(
                "the Python index cannot be reached; check the network, the proxy and UV_DEFAULT_INDEX"
            )
        if _REFUSED.search(done.log):
            remedy = "Give it credentials or, if that is how it says that it lacks a package, `ignore-error-codes`"
            return done.failure(
                f"a Python index refuses uv's requests. {remedy} in uv.toml", Cause.UNAVAILABLE
            )
        if "No solution found" not in done.log:
            return done.failure("uv cannot resolve the packages")
        for pin in plan.pins:  # raises if that is the reason
            if pin.exact:
                self._listed(pin.name, pin.version, task)
            elif not pin.git:
                self._listing(pin.name, task)
        pins = ", ".join(map(str, plan.pins))
        message = f"{pins} cannot be resolved for Python {plan.runtime.version} as of {plan.as_of}"
        return done.failure(message, Cause.UNRESOLVABLE)

    def read_lock(self, side: Side, lock: Lock) -> Resolution:
        # A lock is a stranger's file, and an option in it could point uv at another index.
        for line in lock.text.splitlines():
            if not (
                _ENTRY.fullmatch(line) or re.fullmatch(r" *(--hash=\w+:[0-9a-f]+( \\)?|#.*)?", line)
            ):
                raise EnvError(
                    Cause.BROKEN,
                    f"{lock.path} holds {clip(line, 80)!r}; renew it with `repro lock`",
                )
        as_of = lock.header.get("resolved_as_of")
        return _parse(lock.text, date.fromisoformat(as_of) if as_of else None)

    def download_size(
        self, resolution: Callable[[], Resolution | None], runtime: str, task: Task
    ) -> int | None:
        if (resolved := resolution()) is None or resolved.commits:
            return None
        with self._cache.scratch() as scratch:
            (scratch / "lock.txt").write_text(resolved.lock, encoding="utf-8")
            # This format lists the files that fit the Python, with their sizes where the index gives them.
            options = (
                "--no-deps",
                "--no-build",
                "--format=pylock.toml",
                f"--python-version={runtime}",
            )
            args = ("pip", "compile", "lock.txt", f"--python={sys.executable}", *options)
            done = run_uv(args, self._cache, task, cwd=scratch)
        if not done.ok:
            return None
        sizes = []
        for package in tomli.loads(done.text).get("packages", ()):
            files = package.get("wheels") or [package.get("sdist", {})]
            sizes.append(max(file.get("size", 0) for file in files))
        return sum(sizes) if all(sizes) else None

    def install(self, side: Side, runtime: Runtime, resolution: Resolution, task: Task) -> Path:
        def build(folder: Path) -> Facts:
            # Not `uv venv`, which reaches a Python of uv's through a link that follows every upgrade.
            venv = (runtime.executable, "-I", "-m", "venv", "--without-pip", str(folder))
            done = run_tool(venv, environ.for_script(), task)
            if done.ok and resolution.lock:
                task.say(
                    f"installing {len(resolution.versions) + len(resolution.commits)} packages"
                )
                (folder / "lock.txt").write_text(resolution.lock, encoding="utf-8")
                # The date still matters here: it decides what a source distribution is built with.
                cutoff = _cutoff(
                    resolution.as_of, (Pin(*entry) for entry in resolution.versions.items())
                )
                args = (
                    "pip",
                    "install",
                    "--no-deps",
                    "-r",
                    "lock.txt",
                    "--python",
                    f"{folder}/bin/python",
                    *cutoff,
                )
                done = run_uv(args, self._cache, task, cwd=folder)
                if done.ok and (
                    edited := _edited(folder, before=(folder / "lock.txt").stat().st_mtime_ns)
                ):
                    again = (f"--reinstall-package={name}" for name in edited)
                    done = run_uv((*args, *again, "--no-cache"), self._cache, task, cwd=folder)
            if not done.ok:
                unfit = Cause.UNAVAILABLE if "No solution found" in done.log else None
                raise done.failure(
                    "uv cannot install the packages", network_cause(done.log) or unfit
                )
            found = (each.metadata for each in distributions(path=site_packages(folder)))
            return {"versions": {name_key(each["Name"]): each["Version"] for each in found}}

        key = digest(runtime.executable, runtime.version, resolution.lock)
        return self._cache.ensure(KIND, key, build, task, fits=_keeps_its_python)[0]


def _keeps_its_python(folder: Path) -> bool:
    """False for an environment that `uv venv` made through a link, which an older cache may hold."""
    lines = (
        (folder / "pyvenv.cfg").read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    )
    settings = dict(line.split(" = ", 1) for line in lines if " = " in line)
    home = Path(settings["home"])
    return "uv" not in settings or home == home.resolve()


def _edited(folder: Path, before: int) -> list[str]:
    """The packages whose files are not the sizes that their wheels list.

    An edit to one environment reaches the next through uv's cache, since they are links into it. But some wheels list
    wrong sizes, so a file that has only just been unpacked is taken as it is.
    """
    owners: dict[str, dict[str, int]] = {}  # two wheels may own one file
    for site in map(Path, site_packages(folder)):
        for record in site.glob("*.dist-info/RECORD"):
            package = record.parent.name.partition("-")[0]
            for name, *_, size in filter(
                None, csv.reader(record.read_text(encoding="utf-8").splitlines())
            ):
                if size.isdigit():
                    owners.setdefault(f"{site}/{name}", {})[package] = int(size)
    unlike = {
        Path(path): sizes
        for path, sizes in owners.items()
        if inventory.size_of(path) not in sizes.values()
    }
    edited = (
        sizes
        for path, sizes in unlike.items()
        if not path.is_file() or path.stat().st_mtime_ns < before
    )
    return sorted({package for sizes in edited for package in sizes})


def site_packages(folder: Path) -> list[str]:
    return [str(path) for path in folder.glob("lib/python*/site-packages")]
