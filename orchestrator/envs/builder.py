"""A request -> a ready environment."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from orchestrator.envs import programs
from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.git import Repository
from orchestrator.envs.julia.ecosystem import JuliaPackages
from orchestrator.envs.julia.order import OPENSSL
from orchestrator.envs.julia.pkg import DEPOT
from orchestrator.envs.julia.stdlibs import stdlibs
from orchestrator.envs.model import Ecosystem, Resolution, Runtime
from orchestrator.envs.python.ecosystem import PythonPackages
from orchestrator.envs.resolver import Resolver
from orchestrator.envs.runtimes.finder import Runtimes
from orchestrator.envs.warmup import Warmup
from orchestrator.spec.locks import locks_of
from orchestrator.spec.request import JULIACALL, Request, Side
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.once import Once
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import LATEST

DEFAULT_JULIACALL = "0.9.34"
OLDEST_JULIACALL = "0.9.28"
"""The first that can be given a Julia and a project, and then resolves nothing itself."""
PYTHONCALL = "PythonCall"
_BUILT = "built"


@contextlib.contextmanager
def _disk_errors(cache: Cache) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"the cache in {cache.home} cannot be used: {error.strerror or error}"
        raise EnvError(
            Cause.BROKEN, f"{problem}. Free some room, or point REPRO_HOME elsewhere", repr(error)
        ) from None


class Builder:
    """One serves a whole command, from any number of threads, and asks each server each question once."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.runtimes = cache, Runtimes(cache)
        self.julia = JuliaPackages(cache, self.repository)
        self.ecosystems: dict[Language, Ecosystem] = {
            Language.PYTHON: PythonPackages(cache),
            Language.JULIA: self.julia,
        }
        self._repositories = Once[str, Repository]()
        self._environments = Once[Request, Environment]()
        self._resolutions = Once[tuple[Side, str], Resolution]()
        self._warm = Once[object, None]()
        self._bubblewrap = Once[None, Path]()

    def bubblewrap(self, task: Task) -> Path:
        with _disk_errors(self.cache):
            return self._bubblewrap.get(None, lambda: programs.bubblewrap(self.cache, task))

    def package_server(self, task: Task) -> str | None:
        """Julia's, as `Pkg.server` gives it. None if it is Pkg's default, and no Julia is here to ask."""
        if "JULIA_PKG_SERVER" in os.environ:
            return self.julia.pkg.server(None, task)
        julias = self.runtimes.at_hand(Language.JULIA, LATEST, task)
        return self.julia.pkg.server(julias[0], task) if julias else None

    def repository(self, url: str) -> Repository:
        return self._repositories.get(url, lambda: Repository(url, self.cache, in_place=True))

    def prepare(
        self, request: Request, flags: Sequence[str], env: Mapping[str, str], task: Task
    ) -> Environment:
        """The environment, compiled for these Julia flags and variables. Raises EnvError."""
        environment = self.build(request, task)
        warmup = Warmup(environment, flags, env, self.cache, self.julia.pkg, task)
        with _disk_errors(self.cache):
            self._warm.get(
                (environment.key, request.embedded, tuple(flags), tuple(env.items())), warmup.run
            )
        return environment

    def build(self, request: Request, task: Task) -> Environment:
        """The environment, installed but perhaps not yet compiled. Raises EnvError."""
        with _disk_errors(self.cache):
            environment = self._environments.get(request, lambda: self._build(request, task))
        self._note_built(request, environment)
        return environment

    def has_built(self, request: Request) -> bool:
        """Whether what a request last resolved to is still in the cache. Resolving again could mean downloading."""
        note = self.cache.recall(_BUILT, digest(request))
        return note is not None and all(
            self.cache.ready(kind, str(key)) for kind, key in note.items()
        )

    def _note_built(self, request: Request, environment: Environment) -> None:
        note = {part.folder.parent.name: part.folder.name for part in environment.parts}
        if self.cache.recall(_BUILT, digest(request)) != note:
            with contextlib.suppress(OSError):  # a cache that we cannot write to can still be used
                self.cache.remember(_BUILT, digest(request), note)

    def resolver(self, side: Side, runtime: Runtime, task: Task) -> Resolver:
        return Resolver(self.ecosystems[side.language], runtime, self.cache, self.repository, task)

    def resolve(self, side: Side, runtime: Runtime, task: Task) -> Resolution:
        resolver = self.resolver(side, runtime, task)
        return self._resolutions.get((side, runtime.executable), lambda: resolver.resolve(side))

    def runtime(
        self, side: Side, task: Task, accept: Callable[[Runtime], bool] = lambda _: True
    ) -> Runtime:
        def check() -> None:
            self.ecosystems[side.language].check_reachable(side, task)

        return self.runtimes.find(
            side.language, side.runtime, task, accept=accept, before_download=check
        )

    def _build(self, request: Request, task: Task) -> Environment:
        if request.embedded:
            assert request.python and request.julia
            return self._build_embedded(request.python, request.julia, task)
        parts = {}
        for side in request.sides:
            runtime = self.runtime(side, task)
            parts[side.language] = self._install(
                side, runtime, self.resolve(side, runtime, task), task
            )
        return Environment(
            parts.get(Language.PYTHON),
            parts.get(Language.JULIA),
            False,
            self.julia.pkg.depot if request.julia else self.cache.home / DEPOT,
        )

    def _install(
        self, side: Side, runtime: Runtime, resolution: Resolution, task: Task, *bridge: str
    ) -> Part:
        folder = self.ecosystems[side.language].install(side, runtime, resolution, task)
        versions = (self.cache.ready(folder.parent.name, folder.name) or {}).get(
            "versions", resolution.versions
        )
        return Part(
            runtime, folder, resolution, versions, (*(pin.name for pin in side.pins), *bridge)
        )

    def _with_bridge(
        self, side: Side, runtime: Runtime, bridge: Pin, task: Task, openssl: str = ""
    ) -> Part:
        resolver = self.resolver(side, runtime, task)
        named = any(
            pin.key == bridge.key and (pin.exact or pin.git or bridge.name == JULIACALL)
            for pin in side.pins
        )
        resolution = resolver.resolve(side) if named else resolver.add_bridge(side, bridge, openssl)
        return self._install(side, runtime, resolution, task, bridge.name)

    def _build_embedded(self, python_side: Side, julia_side: Side, task: Task) -> Environment:
        if not locks_of(julia_side):
            self.julia.registry.update(
                task, through=0
            )  # PythonCall will need it: fail before any download
        julia_runtime = self.runtime(julia_side, task)
        # One process can hold only one OpenSSL, and Python's is loaded first.
        needed = stdlibs(julia_runtime).get(name_key(OPENSSL), {}).get("version")

        def has_openssl(runtime: Runtime) -> bool:
            return (
                not needed or Version(runtime.openssl or "0").release >= Version(needed).release[:2]
            )

        try:
            python_runtime = self.runtime(python_side, task, has_openssl)
        except EnvError as error:
            because = (
                f" (Julia {julia_runtime.version} needs a Python with OpenSSL {needed} or later)"
                if needed
                else ""
            )
            raise EnvError(error.cause, f"{error}{because}", error.output) from None
        python = self._with_bridge(
            python_side, python_runtime, Pin(JULIACALL, DEFAULT_JULIACALL), task
        )
        version = python.versions.get(JULIACALL, "0")
        if Version(version) < Version(OLDEST_JULIACALL):
            problem = f"juliacall {version} picks its own Julia and packages; pin {OLDEST_JULIACALL} or later"
            raise EnvError(Cause.UNRESOLVABLE, problem)
        julia = self._with_bridge(
            julia_side, julia_runtime, Pin(PYTHONCALL, version), task, python_runtime.openssl
        )
        if (other := julia.versions.get(PYTHONCALL)) != version:
            raise EnvError(
                Cause.UNRESOLVABLE,
                f"juliacall {version} needs PythonCall {version}, but the case has {other}",
            )
        if (ssl := julia.versions.get(OPENSSL)) and Version(ssl).release[:2] > Version(
            python_runtime.openssl or "0"
        ).release:
            problem = f"{OPENSSL} {ssl} cannot share a process with this Python's OpenSSL {python_runtime.openssl}"
            raise EnvError(
                Cause.UNRESOLVABLE, f"{problem}; use a newer Python, or an older {OPENSSL}"
            )
        return Environment(python, julia, True, self.julia.pkg.depot)
