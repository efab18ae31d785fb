"""Resolving and installing Python packages."""

import contextlib
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import tomli
from packaging.version import Version

from orchestrator.envs import sharing, warmup
from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.confinement import for_cloning
from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.leases import Lease
from orchestrator.envs.model import (
    Build,
    Plan,
    Release,
    Resolution,
    Runtime,
    no_known_repository,
    no_such_release,
)
from orchestrator.envs.python import overlay, venv
from orchestrator.envs.python.settings import read_indexes
from orchestrator.envs.python.uv import Access, blocker_in, cutoff, run_uv
from orchestrator.envs.seal import SEAL, Seal, remove, remove_markers
from orchestrator.envs.shared_wheel import ARCHIVES
from orchestrator.envs.toolchain import HealthCheck
from orchestrator.envs.tools import ToolRun, network_cause, run_tool
from orchestrator.languages.locks import Lock
from orchestrator.languages.side import Side
from orchestrator.process import environ
from orchestrator.process.sandbox import installation_of
from orchestrator.support.errors import EnvError, NoSuchPackage
from orchestrator.support.files import digest
from orchestrator.support.once import Once
from orchestrator.support.task import Task
from orchestrator.support.text import clip
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import is_release
from orchestrator.versions.sources import GitRef, parse_git

if TYPE_CHECKING:
    from orchestrator.envs.python.index import Listed
    from orchestrator.envs.python.untrusted import UntrustedUv

KIND = sharing.ENVIRONMENTS
_INSTALLS = 3
_LOCK = "lock.txt"
_BYTECODE = Path(__file__).with_name("bytecode.py")
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden")
_CORRUPT = re.compile(r"invalid package format|invalid metadata|inconsistent metadata")
_NO_WHEEL = re.compile(r"no usable wheels|[Bb]uilding (?:from )?source .*disabled")
_WHEELS_ONLY = "--no-build"
_ENTRY = re.compile(r"([A-Za-z0-9][\w.-]*)(?:==(\S+)| @ (git\+\S+))(?: \\)?")
_STAND_IN = re.compile(r"^\S+ @ file://.*\.whl(?: \\)?\n(?: +--hash.*\n)*", re.MULTILINE)
_LOCAL_REPOSITORY = re.compile(r"git\+(file://[^\s@`#]+)")
_HASH_OR_COMMENT = re.compile(r" *(--hash=\w+:[0-9a-f]+( \\)?|#.*)?")


def _parse(lock: str, as_of: date | None) -> Resolution:
    versions, commits = {}, {}
    for entry in filter(None, map(_ENTRY.fullmatch, lock.splitlines())):
        name, version, commit = entry.groups()
        if version:
            versions[name_key(name)] = version
        else:
            commits[name_key(name)] = parse_git(commit)
    return Resolution(lock, versions, as_of, commits=commits)


def _seal(folder: Path) -> Seal:
    return Seal(folder, folder / SEAL, sharing.Links(folder).vouch)


def _unlink(folder: Path) -> None:
    sharing.Links(folder).undo()


def _compiler(runtime: Runtime) -> str:
    """Equal for runtimes whose bytecode is the same."""
    return digest(runtime.executable, runtime.version, runtime.build, *runtime.content)


def _access(
    runtime: Runtime,
    packages: Iterable[str],
    refs: Sequence[GitRef],
    folder: Path,
    task: Task,
    files: Iterable[Path] = (),
) -> Access:
    readable = (*installation_of(runtime.executable), *for_cloning(refs, task), *files)
    return Access(readable, folder, digest(sorted({*packages, *(ref.url for ref in refs)})))


def _install_command(folder: Path, resolution: Resolution) -> list[str]:
    # The date still matters here: it decides what a source distribution is built with.
    dated = cutoff(resolution.as_of, resolution.versions)
    return ["pip", "install", "--no-deps", "--python", f"{folder}/bin/python", *dated]


def _corrupt_wheel(done: ToolRun) -> EnvError | None:
    """The error for a corrupt wheel, which uv reports as a conflict between versions."""
    if _CORRUPT.search(done.log):
        return done.failure("a wheel from the Python index is corrupt", Cause.BROKEN)
    return None


class PythonPackages:
    def __init__(self, cache: Cache) -> None:
        self._cache, self._indexes = cache, read_indexes()
        self._listings = Once[str, "dict[Version, Listed]"]()
        self._repositories = Once[str, GitRef]()
        self._wheels_checked = Once[None, None]()

    @contextlib.contextmanager
    def _unpacked_wheels(self) -> Iterator[None]:
        """For as long as uv may install from its cache, be it only the tools for a build."""
        with Lease(self._cache.home) as lease:
            lease.take(sharing.IN_USE)
            self._wheels_checked.get(None, lambda: sharing.check_used_wheels(self._cache))
            yield

    def _bytecode_of(
        self, folder: Path, task: Task, *, alone: bool
    ) -> AbstractContextManager[None]:
        """Checking an environment removes the bytecode that another command has just compiled."""
        return self._cache.occupy(f"bytecode-{folder.name}", task, alone=alone)

    def _fits(self, task: Task, folder: Path) -> bool:
        with self._bytecode_of(folder, task, alone=False):
            return _seal(folder).holds() and venv.keeps_its_python(folder)

    def identity(self) -> object:
        return self._indexes.default, [str(index) for index in self._indexes.extra]

    def check_reachable(self, side: Side, task: Task) -> None:
        """Nothing to do: a Python is quick to download."""

    def health_checks(self, at_hand: Callable[[Task], Sequence[Runtime]]) -> list[HealthCheck]:
        def index(task: Task) -> str:
            try:
                self.released("pip", "24.0", task)
            except NoSuchPackage:
                return "answers, but does not mirror the public packages"
            return "answers, with release dates"

        remedy = "Check the proxy, or set UV_DEFAULT_INDEX to a mirror that has upload times"
        return [HealthCheck("Python index", index, remedy)]

    def bundled(self, runtime: Runtime) -> set[str]:
        return set()

    def _listing(self, name: str, task: Task) -> "dict[Version, Listed]":
        from orchestrator.envs.python import (
            index,  # slow to import, and a warm run needs none of it
        )

        return self._listings.get(
            name_key(name), lambda: index.list_releases(name, self._indexes, task)
        )

    def _listed(self, name: str, version: str, task: Task) -> "Listed":
        listing = self._listing(name, task)
        for each, entry in listing.items():
            if is_release(version, str(each)):
                return entry
        raise no_such_release(name, version, map(str, listing))

    def releases(self, name: str, task: Task) -> list[Release]:
        return [entry.release for entry in self._listing(name, task).values()]

    def released(self, name: str, version: str, task: Task) -> date:
        if day := self._listed(name, version, task).day:
            return day
        raise EnvError(
            Cause.UNAVAILABLE,
            f"the Python index does not say when {name} {version} was released, so nothing can "
            "be dated from it; use an index that does, or pass --deps latest",
        )

    def repository_of(self, name: str, task: Task) -> GitRef:
        from orchestrator.envs.python import index, repository

        def look() -> GitRef:
            ref = repository.repository_in(index.newest_metadata(name, self._indexes, task))
            if ref is None:
                raise no_known_repository(name)
            return ref

        return self._repositories.get(name_key(name), look)

    def build(self, pin: Pin, side: Side, runtime: Runtime, task: Task) -> Build:
        from orchestrator.envs.python import unpublished  # most runs need none of it

        with self._unpacked_wheels():
            return unpublished.build(pin, side, runtime, self._cache, task)

    def resolve(self, plan: Plan, task: Task) -> Resolution:
        held = plan.held.versions if plan.held else {}
        with self._unpacked_wheels(), self._cache.scratch() as scratch:
            pins = "".join(f"{pin}\n" for pin in plan.pins)
            (scratch / "pins.in").write_text(pins, encoding="utf-8")
            # uv keeps the versions that it finds in its output file wherever they fit.
            (scratch / _LOCK).write_text("".join(f"{name}=={held[name]}\n" for name in held))
            args = ["pip", "compile", "pins.in", "-q", "-o", _LOCK]
            args += ["--generate-hashes", "--no-header", "--no-annotate"]
            args += cutoff(plan.as_of, (pin.name for pin in plan.pins if pin.exact))
            done = self._compile(args, plan, scratch, task)
            if not done.ok:
                raise self._diagnose(done, plan, task)
            lock = (scratch / _LOCK).read_text(encoding="utf-8")
        return _parse(_STAND_IN.sub("", lock), plan.as_of)

    def _compile(self, args: list[str], plan: Plan, folder: Path, task: Task) -> ToolRun:
        """Resolve with uv, which builds a source distribution if it needs its metadata."""
        if not plan.side.trusted:
            return self._untrusted(plan.runtime, plan.as_of, task).compile(args, folder)
        args = [*args, "--python", plan.runtime.executable]
        if not plan.side.confined:
            return run_uv(args, self._cache, task, folder)
        refs = [pin.git for pin in plan.pins if pin.git]
        stand_ins = [Path(pin.version) for pin in plan.pins if pin.unpublished]
        names = [pin.key for pin in plan.pins]
        while True:
            access = _access(plan.runtime, names, refs, folder, task, stand_ins)
            done = run_uv(args, self._cache, task, folder, access)
            # A package from a repository may depend on another one on this machine.
            named = set(_LOCAL_REPOSITORY.findall(done.log)) - {ref.url for ref in refs}
            if done.ok or not (refs or stand_ins) or not named:
                break
            refs += [GitRef(url, "HEAD") for url in named]
        if not done.ok and not refs and _REFUSED.search(done.log):
            # The index wants the user's keys, which no build may see.
            return run_uv([*args, _WHEELS_ONLY], self._cache, task, folder)
        return done

    def _untrusted(self, runtime: Runtime, as_of: date | None, task: Task) -> "UntrustedUv":
        from orchestrator.envs.python.untrusted import UntrustedUv  # a warm run needs none of it

        return UntrustedUv(runtime, as_of, self._cache, task)

    def _diagnose(self, done: ToolRun, plan: Plan, task: Task) -> EnvError:
        if network_cause(done.log) is Cause.UNREACHABLE:
            remedy = "check the network, the proxy and UV_DEFAULT_INDEX"
            return done.failure(f"the Python index cannot be reached; {remedy}")
        if _REFUSED.search(done.log):
            problem = (
                "a Python index refuses uv's requests. Give it credentials or, if that is how it "
                "says that it lacks a package, `ignore-error-codes` in uv.toml"
            )
            return done.failure(problem, Cause.UNAVAILABLE)
        if error := _corrupt_wheel(done):
            return error
        if "No solution found" not in done.log:
            return done.failure("uv cannot resolve the packages", blocker=blocker_in(done.log))
        for pin in plan.pins:  # raises if that is the reason
            if pin.exact:
                self._listed(pin.name, pin.version, task)
            elif not (pin.git or pin.unpublished):
                self._listing(pin.name, task)
        asked = zip(plan.side.pins, plan.pins, strict=True)
        pins = ", ".join(str(own if own.unpublished else pin) for own, pin in asked)
        message = f"{pins} cannot be resolved for Python {plan.runtime.version} as of {plan.as_of}"
        if blocker := blocker_in(done.log):
            message += f", when {blocker} had no release that fits"
        return done.failure(message, Cause.UNRESOLVABLE, blocker)

    def read_lock(self, side: Side, lock: Lock) -> Resolution:
        remedy = "renew it with `repro lock`"
        # A lock is a stranger's file, and an option in it could point uv at another index.
        for line in lock.text.splitlines():
            if not (_ENTRY.fullmatch(line) or _HASH_OR_COMMENT.fullmatch(line)):
                raise EnvError(Cause.BROKEN, f"{lock.path} holds {clip(line, 80)!r}; {remedy}")
        try:
            return _parse(lock.text, lock.resolved_as_of)
        except ValueError as error:
            raise EnvError(Cause.BROKEN, f"{lock.path}: {error}; {remedy}") from None

    def download_size(
        self, resolution: Callable[[], Resolution | None], runtime: str, task: Task
    ) -> int | None:
        resolved = resolution()
        if resolved is None or resolved.commits:
            return None
        # This format lists the files that fit the Python, with the sizes that the index gives.
        args = ["pip", "compile", _LOCK, "--format=pylock.toml", "--no-deps", "--no-build"]
        args += [f"--python={sys.executable}", f"--python-version={runtime}"]
        with self._cache.scratch() as scratch:
            (scratch / _LOCK).write_text(resolved.lock, encoding="utf-8")
            done = run_uv(args, self._cache, task, cwd=scratch)
        if not done.ok:
            return None
        sizes = []
        for package in tomli.loads(done.text).get("packages", ()):
            files = package.get("wheels") or [package.get("sdist", {})]
            sizes.append(max(file.get("size", 0) for file in files))
        return sum(sizes) if all(sizes) else None

    def install(self, side: Side, runtime: Runtime, resolution: Resolution, task: Task) -> Part:
        if runtime.launcher:
            problem = f"{runtime.launcher} only starts {runtime.executable}"
            raise EnvError(Cause.UNAVAILABLE, f"{problem}; an environment needs that itself")
        part = self._install_published(side, runtime, resolution, task)
        return self._add_builds(part, task) if resolution.builds else part

    def _create(self, folder: Path, runtime: Runtime, task: Task) -> ToolRun:
        args = ("venv", "--no-project", "--python", runtime.executable, str(folder))
        return run_uv(args, self._cache, task)

    def _add_builds(self, base: Part, task: Task) -> Part:
        files = sorted(build.file for build in base.resolution.builds.values())

        def build(folder: Path) -> Facts:
            done = self._create(folder, base.runtime, task)
            if done.ok:
                args = ["pip", "install", "--no-deps", "--no-cache", "--no-index", *files]
                done = run_uv([*args, "--python", f"{folder}/bin/python"], self._cache, task)
            if not done.ok:
                raise done.failure(f"uv cannot install {', '.join(base.resolution.builds)}")
            versions = venv.installed_versions(folder)
            venv.prepare_for_bytecode(folder)
            overlay.link_rest(base.folder, folder)
            _seal(folder).record()
            return {"versions": versions}

        key, fits = digest(base.folder.name, files), partial(self._fits, task)
        with self._cache.lock(base.lock, task):  # a script that writes holds it, for both
            folder, facts = self._cache.ensure(KIND, key, build, task, lambda _: (), fits)
        return replace(
            base,
            folder=folder,
            program=str(folder / "bin" / "python"),
            versions={**base.versions, **facts["versions"]},
            cache_variables=lambda _: {"VIRTUAL_ENV": str(folder)},
            shared=(base.folder,),
            watches=(*base.watches, _seal(folder)),
        )

    def _install_published(
        self, side: Side, runtime: Runtime, resolution: Resolution, task: Task
    ) -> Part:
        def build(folder: Path) -> Facts:
            with self._unpacked_wheels():
                done = self._create_linked(folder, side, runtime, resolution, task)
            if not done.ok:
                unfit = Cause.UNAVAILABLE if "No solution found" in done.log else None
                cause = network_cause(done.log) or unfit
                failure = done.failure(
                    "uv cannot install the packages", cause, blocker_in(done.log)
                )
                raise _corrupt_wheel(done) or failure
            venv.prepare_for_bytecode(folder)
            _seal(folder).record()
            return {"versions": venv.installed_versions(folder)}

        precautions = (side.confined, side.trusted)
        key = digest(
            runtime.executable, runtime.version, resolution.lock, precautions, *runtime.content
        )
        fits = partial(self._fits, task)
        folder, facts = self._cache.ensure(KIND, key, build, task, lambda _: (), fits, _unlink)
        return Part(
            side=side,
            runtime=runtime,
            resolution=resolution,
            folder=folder,
            program=str(folder / "bin" / "python"),
            versions=facts.get("versions", resolution.versions),
            direct=tuple(pin.name for pin in side.pins),
            cache_variables=lambda _: {"VIRTUAL_ENV": str(folder)},
            watches=(_seal(folder),),
            lock=f"{KIND}-{key}",
            has_links=True,
        )

    def _create_linked(
        self, folder: Path, side: Side, runtime: Runtime, resolution: Resolution, task: Task
    ) -> ToolRun:
        """A wheel that has been written to is discarded, so uv fetches it at the next attempt."""
        for _ in range(_INSTALLS):
            _unlink(folder)
            remove(folder)
            done = self._create(folder, runtime, task)
            if not (done.ok and resolution.lock):
                return done
            filled = self._fill(folder, side, runtime, resolution, task)
            if filled is None:
                return self._fill_confined(folder, runtime, resolution, task)
            done = filled
            if done.ok and sharing.Links(folder).make(_compiler(runtime)):
                return done
            if not done.ok and Path(ARCHIVES).name not in done.log:
                return done
        if not done.ok:
            return done
        raise EnvError(Cause.BROKEN, "something keeps changing the packages' files")

    def _fill(
        self, folder: Path, side: Side, runtime: Runtime, resolution: Resolution, task: Task
    ) -> ToolRun | None:
        """Install from the cache that environments share. None if that needs a confined build."""
        task.say(f"installing {len(resolution.versions) + len(resolution.refs)} packages")
        (folder / _LOCK).write_text(resolution.lock, encoding="utf-8")
        args = [*_install_command(folder, resolution), sharing.LINK_MODE]
        if not side.trusted:
            return self._untrusted(runtime, resolution.as_of, task).install(args, resolution)
        args += ["-r", _LOCK]
        if not resolution.refs:
            # Unpacking wheels runs none of their code, so it needs no sandbox.
            done = run_uv([*args, _WHEELS_ONLY], self._cache, task, folder)
            may_build = _NO_WHEEL.search(done.log) or not (side.confined or network_cause(done.log))
            if done.ok or not may_build:
                return done
        if side.confined:
            return None
        # uv would link a build's tools too, and not all of them work through symbolic links.
        with self._cache.scratch() as scratch:
            building = [*_install_command(folder, resolution), f"--target={scratch}", "-r", _LOCK]
            done = run_uv(building, self._cache, task, folder)
        return run_uv(args, self._cache, task, folder) if done.ok else done

    def _fill_confined(
        self, folder: Path, runtime: Runtime, resolution: Resolution, task: Task
    ) -> ToolRun:
        """A build can write to this uv's cache, so the files are copied and never shared."""
        args = [*_install_command(folder, resolution), "-r", _LOCK]
        access = _access(runtime, resolution.versions, resolution.refs, folder, task)
        done = run_uv(args, self._cache, task, folder, access)
        remove_markers(folder)
        return done

    def warm_up(
        self,
        part: Part,
        environment: Environment,
        flags: Sequence[str],
        env: Mapping[str, str],
        task: Task,
    ) -> None:
        def compile_bytecode() -> None:
            """Compile ahead of the first run. If that fails, Python compiles what is missing."""
            task.say("compiling bytecode")
            compiler = [part.runtime.executable, "-I", "-S", str(_BYTECODE)]
            modules = venv.top_modules(part.folder, part.direct)
            with self._bytecode_of(lasting.folder, task, alone=True):
                began, compiled = time.time_ns(), dict[str, str]()
                for site in venv.site_packages(part.folder)[:1]:
                    done = run_tool([*compiler, site, *modules], environ.for_script(), task)
                    compiled = json.loads(done.stdout) if done.ok else {}
                # Each watch also takes the bytecode in.
                answers = [watch.undisturbed(began) for watch in part.watches]
                if all(answers):
                    links = sharing.Links(lasting.folder)
                    links.share_bytecode(compiled, _compiler(part.runtime), began)

        # Under a checkout, once for its dependencies, and not again after every edit.
        lasting = replace(part, folder=part.shared[0]) if part.shared else part
        warmup.once(compile_bytecode, (), lasting, self._cache, task)

    def providers(self, part: Part, modules: set[str]) -> set[str]:
        return venv.providers(part.folder, modules)
