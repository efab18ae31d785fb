"""Finding the runtime of one language's side of a request, and installing its packages."""

from collections.abc import Callable

from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Part
from orchestrator.envs.git import Repository
from orchestrator.envs.model import Build, Resolution, Runtime
from orchestrator.envs.resolver import Resolver
from orchestrator.envs.runtimes.finder import Runtimes
from orchestrator.envs.toolchain import Ecosystem, toolchain_of
from orchestrator.languages.side import Side
from orchestrator.support.once import Once
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Language
from orchestrator.versions.pins import Pin


class Installer:
    """Shared by all the threads of a command. It looks up each runtime and resolution once."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.runtimes = cache, Runtimes(cache)
        self._ecosystems = Once[Language, Ecosystem]()
        self._repositories = Once[str, Repository]()
        self._resolutions = Once[tuple[Side, str], Resolution]()
        self._builds = Once[object, Build]()

    def ecosystem(self, language: Language) -> Ecosystem:
        make = toolchain_of(language).ecosystem
        return self._ecosystems.get(language, lambda: make(self.cache, self.repository))

    def repository(self, url: str) -> Repository:
        return self._repositories.get(url, lambda: Repository(url, self.cache, in_place=True))

    def runtime(
        self, side: Side, task: Task, accept: Callable[[Runtime], bool] = lambda _: True
    ) -> Runtime:
        def check() -> None:
            self.ecosystem(side.language).check_reachable(side, task)

        return self.runtimes.find(
            side.language, side.runtime, task, accept=accept, before_download=check
        )

    def resolver(self, side: Side, runtime: Runtime, task: Task) -> Resolver:
        ecosystem = self.ecosystem(side.language)

        def build(pin: Pin) -> Build:
            """Build an unpublished package once, so that edits do not affect a running command."""
            precautions = (side.confined, side.own_checkouts)
            key = (pin.key, pin.version, runtime.executable, precautions, side.nightly_index)
            return self._builds.get(key, lambda: ecosystem.build(pin, side, runtime, task))

        return Resolver(ecosystem, runtime, self.cache, self.repository, build, task)

    def resolve(self, side: Side, runtime: Runtime, task: Task) -> Resolution:
        resolver = self.resolver(side, runtime, task)
        return self._resolutions.get((side, runtime.executable), lambda: resolver.resolve(side))

    def install(self, side: Side, task: Task) -> Part:
        runtime = self.runtime(side, task)
        resolution = self.resolve(side, runtime, task)
        return self.ecosystem(side.language).install(side, runtime, resolution, task)
