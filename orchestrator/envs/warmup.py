"""Compiling ahead of the first run, so that none of it counts against a script's time limit."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path

from orchestrator.envs import machine
from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.julia import dated_registry
from orchestrator.envs.julia.pkg import DEPOT, DOWNLOAD_SETTINGS, Pkg, julia_variables
from orchestrator.envs.python.ecosystem import site_packages
from orchestrator.envs.tools import ToolRun, run_tool
from orchestrator.process import environ
from orchestrator.spec.request import JULIACALL
from orchestrator.support.files import digest, write_whole
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause

_LOAD_TIMEOUT = 900
_CODEGEN = re.compile(
    r"-[Og]\d?|-C\S+|--(check-bounds|inline|optimize|min-optlevel|debug-info|pkgimages|cpu-target)=\S+"
)
_BYTECODE = Path(__file__).with_name("python") / "bytecode.py"
_LOAD_ALL = """
for name in keys(get(Base.parsed_toml(Base.active_project()), "deps", Dict()))
    name == "PythonCall" || try Base.require(Main, Symbol(name)) catch end
end
"""


def _modules(part: Part) -> list[str]:
    """The top-level modules of the packages that were asked for by name."""
    chosen = (
        each
        for name in part.direct
        for each in distributions(name=name, path=site_packages(part.folder))
    )
    files = (file.parts for each in chosen for file in each.files or ())
    names = {parts[0].removesuffix(".py") for parts in files if parts[1:] in ((), ("__init__.py",))}
    return sorted(name for name in names - {"tests", "test", "setup"} if name.isidentifier())


class Warmup:
    """Each step is done once for an environment, and leaves a marker in its folder."""

    def __init__(
        self,
        environment: Environment,
        flags: Sequence[str],
        env: Mapping[str, str],
        cache: Cache,
        pkg: Pkg,
        task: Task,
    ) -> None:
        self._environment, self._cache, self._pkg, self._task = environment, cache, pkg, task
        # Only what changes the compiled code. This runs outside the sandbox, and other options can load a file.
        self._flags = [flag for flag in flags if _CODEGEN.fullmatch(flag)]
        variables = {**environ.for_script(), **env}
        self._env = {name: value for name, value in variables.items() if name == "JULIA_CPU_TARGET"}

    def run(self) -> None:
        python, julia = self._environment.python, self._environment.julia
        steps: list[tuple[Part, Callable[[Part], None], object]] = []
        if julia and julia.direct:
            steps.append((julia, self._precompile, (self._flags, self._env)))
        if julia and self._environment.embedded:
            steps.append((julia, self._embed, (self._flags, self._env, self._environment.key)))
        if python and python.direct:
            steps.append((python, self._compile, ()))
        for part, step, inputs in steps:
            name = f".repro-warm-{digest(part.folder.name, step.__name__, inputs)}"
            markers = [part.folder / name]
            if part is julia:
                markers.append(self._depot_markers / name)
            if all(marker.exists() for marker in markers):
                continue
            with self._cache.lock(f"warm-{part.folder.name}", self._task):
                if not all(marker.exists() for marker in markers):
                    step(part)
                    for marker in markers:
                        write_whole(marker, "")

    @property
    def _depot_markers(self) -> Path:
        """Julia's compiled code is in the depot, and is for one processor, so a second marker goes with it."""
        return self._environment.depot / "compiled" / ".repro-warm" / machine.processor()

    def _forget_other_processors(self) -> None:
        """Julia writes this processor's code over theirs."""
        for folder in self._depot_markers.parent.glob("*"):
            if folder != self._depot_markers:
                shutil.rmtree(folder, ignore_errors=True)

    def _start(self, julia: Part, argv: Sequence[str | Path]) -> ToolRun:
        """Run as a script would, except that Julia may write to the shared depot, and download as Pkg does."""
        with self._cache.scratch() as scratch:
            env = environ.for_installer(*DOWNLOAD_SETTINGS)
            env |= self._environment.variables(scratch, self._flags, self._env)
            env |= julia_variables(julia.runtime, julia.folder, [self._environment.depot])
            env["JULIA_PKG_SERVER"] = self._server(julia)
            with self._cache.lock(DEPOT, self._task):
                return run_tool(argv, env, self._task, cwd=scratch, timeout=_LOAD_TIMEOUT)

    def _server(self, julia: Part) -> str:
        """Where lazy artifacts come from. Standard libraries have none."""
        return self._pkg.usable_server(julia.runtime, self._task) if julia.versions else ""

    def _compile(self, python: Part) -> None:
        # A failure costs only time: Python compiles what is missing.
        self._task.say("compiling bytecode")
        for site in site_packages(python.folder)[:1]:
            args: list[str | Path] = [
                self._cache.use("downloads/bytecode"),
                site,
                *_modules(python),
            ]
            run_tool(
                [python.runtime.executable, "-I", "-S", _BYTECODE, *args],
                environ.for_script(),
                self._task,
            )

    def _precompile(self, julia: Part) -> None:
        self._task.say("precompiling")
        self._forget_other_processors()
        with self._cache.scratch() as scratch:
            dated_registry.write_empty(scratch, julia.resolution.lock)
            done = self._pkg.run(
                "precompile",
                julia.runtime,
                julia.folder,
                scratch,
                self._task,
                server=self._server(julia),
                flags=self._flags,
                env=self._env,
            )
        if not done.ok:
            raise done.failure("the Julia packages do not precompile", Cause.BROKEN)
        # Loading fetches lazy artifacts, and compiles any extension that Pkg left out.
        self._task.say("loading the packages once")
        self._start(
            julia, [julia.runtime.executable, "--startup-file=no", *self._flags, "-e", _LOAD_ALL]
        )

    def _embed(self, julia: Part) -> None:
        assert self._environment.python is not None
        self._task.say("starting Julia inside Python")
        done = self._start(
            julia, [self._environment.python.folder / "bin" / "python", "-c", f"import {JULIACALL}"]
        )
        if not done.ok:
            raise done.failure("juliacall cannot start Julia", Cause.BROKEN)
