"""Compiling ahead of the first run, so that none of it counts against a script's time limit."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path

from orchestrator.envs.cache import Cache, Task
from orchestrator.envs.environment import Environment, Part
from orchestrator.envs.julia import excerpt
from orchestrator.envs.julia.pkg import DEPOT, Pkg, julia_variables
from orchestrator.envs.python.ecosystem import site_packages
from orchestrator.envs.tools import ToolRun, run_tool
from orchestrator.files import digest, write_whole
from orchestrator.process import environ
from orchestrator.spec.request import JULIACALL
from orchestrator.vocabulary import Cause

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
    chosen = (each for name in part.direct for each in distributions(name=name, path=site_packages(part.folder)))
    files = (file.parts for each in chosen for file in each.files or ())
    names = {parts[0].removesuffix(".py") for parts in files if parts[1:] in ((), ("__init__.py",))}
    return sorted(name for name in names - {"tests", "test", "setup"} if name.isidentifier())


class Warmup:
    """Each step is done once for an environment, and leaves a marker in its folder."""

    def __init__(
        self, environment: Environment, flags: Sequence[str], env: Mapping[str, str], cache: Cache, pkg: Pkg, task: Task
    ) -> None:
        self._environment, self._cache, self._pkg, self._task = environment, cache, pkg, task
        # Only what changes the compiled code. This runs outside the sandbox, and other options can load a file.
        self._flags = [flag for flag in flags if _CODEGEN.fullmatch(flag)]
        self._env = {name: value for name, value in env.items() if name == "JULIA_CPU_TARGET"}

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
            # Julia's compiled code is in the depot, so a second marker goes wherever that goes.
            folders = [part.folder, *([self._environment.depot / "compiled"] if part is julia else [])]
            if not all((folder / name).exists() for folder in folders):
                with self._cache.lock(f"warm-{part.folder.name}", self._task):
                    if not all((folder / name).exists() for folder in folders):
                        step(part)
                        for folder in folders:
                            write_whole(folder / name, "")

    def _start(self, julia: Part, argv: Sequence[str | Path]) -> ToolRun:
        """Run as a script would, except that Julia may write to the shared depot."""
        with self._cache.scratch() as scratch:
            env = self._environment.variables(scratch, self._flags, self._env)
            env |= julia_variables(julia.runtime, julia.folder, [self._environment.depot])
            env |= {name: os.environ[name] for name in ("JULIA_PKG_SERVER",) if name in os.environ}
            with self._cache.lock(DEPOT, self._task):
                return run_tool(argv, env, self._task, cwd=scratch, timeout=_LOAD_TIMEOUT)

    def _compile(self, python: Part) -> None:
        # A failure costs only time: Python compiles what is missing.
        self._task.say("compiling bytecode")
        for site in site_packages(python.folder)[:1]:
            args: list[str | Path] = [self._cache.use("downloads/bytecode"), site, *_modules(python)]
            run_tool([python.runtime.executable, "-I", "-S", _BYTECODE, *args], environ.for_script(), self._task)

    def _precompile(self, julia: Part) -> None:
        self._task.say("precompiling")
        with self._cache.scratch() as scratch:
            excerpt.write_empty(scratch)
            done = self._pkg.run(
                julia.runtime, julia.folder, scratch, ("precompile",), self._task, flags=self._flags, env=self._env
            )
        if not done.ok:
            raise done.failure("the Julia packages do not precompile", Cause.BROKEN)
        # Loading fetches lazy artifacts, and compiles any extension that Pkg left out.
        self._task.say("loading the packages once")
        self._start(julia, [julia.runtime.executable, "--startup-file=no", *self._flags, "-e", _LOAD_ALL])

    def _embed(self, julia: Part) -> None:
        assert self._environment.python is not None
        self._task.say("starting Julia inside Python")
        done = self._start(julia, [self._environment.python.folder / "bin" / "python", "-c", f"import {JULIACALL}"])
        if not done.ok:
            raise done.failure("juliacall cannot start Julia", Cause.BROKEN)
