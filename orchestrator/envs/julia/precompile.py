"""Compiling Julia packages into the shared depot, ahead of the first run."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence

from orchestrator.envs import machine, warmup
from orchestrator.envs.cache import Cache
from orchestrator.envs.environment import Environment
from orchestrator.envs.julia import dated_registry
from orchestrator.envs.julia.pkg import DEPOT, DOWNLOAD_SETTINGS, Pkg, depot_variables
from orchestrator.envs.tools import ToolRun, run_tool
from orchestrator.languages.julia import DEFINITION, NO_STARTUP_FILE
from orchestrator.process import environ
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language

_LOAD_TIMEOUT = 900
_CODEGEN = re.compile(
    r"-[Og]\d?|-C\S+"
    r"|--(check-bounds|inline|optimize|min-optlevel|debug-info|pkgimages|cpu-target)=\S+"
)
_LOAD_ALL = """
for name in keys(get(Base.parsed_toml(Base.active_project()), "deps", Dict()))
    name == "PythonCall" || try Base.require(Main, Symbol(name)) catch end
end
"""


class Precompiler:
    """For one environment, and the settings that change its compiled code.

    A case's other settings are left out: this runs outside the sandbox, and they can load a file.
    """

    def __init__(
        self,
        environment: Environment,
        flags: Sequence[str],
        env: Mapping[str, str],
        cache: Cache,
        pkg: Pkg,
        task: Task,
    ) -> None:
        self._environment, self._part = environment, environment.part(Language.JULIA)
        self._cache, self._pkg, self._task = cache, pkg, task
        self._flags = [flag for flag in flags if _CODEGEN.fullmatch(flag)]
        variables = {**environ.for_script(), **env}
        self._env = {
            name: variables[name] for name in DEFINITION.codegen_variables if name in variables
        }
        # The compiled code is in the depot and is for one processor, so markers go with it too.
        self._markers = pkg.depot / "compiled" / ".repro-warm" / machine.processor()

    def once(self, step: Callable[[], None], *inputs: object) -> None:
        inputs = (self._flags, self._env, *inputs)
        warmup.once(step, inputs, self._part, self._cache, self._task, also_in=[self._markers])

    def precompile(self) -> None:
        part, task = self._part, self._task
        task.say("precompiling")
        self._forget_other_processors()
        with self._cache.scratch() as scratch:
            dated_registry.write_empty(scratch, part.resolution.lock)
            done = self._pkg.run(
                "precompile",
                part.runtime,
                part.folder,
                scratch,
                task,
                server=self._server(),
                flags=self._flags,
                env=self._env,
            )
        if not done.ok:
            raise done.failure("the Julia packages do not precompile", Cause.BROKEN)
        # Loading fetches lazy artifacts, and compiles any extension that Pkg left out.
        task.say("loading the packages once")
        self.start([part.program, NO_STARTUP_FILE, *self._flags, "-e", _LOAD_ALL])

    def start(self, argv: Sequence[str]) -> ToolRun:
        """Run as a script would, but write to the shared depot, and download as Pkg does."""
        with self._cache.scratch() as scratch:
            env = environ.for_installer(*DOWNLOAD_SETTINGS)
            env |= self._environment.variables(scratch, self._flags, self._env)
            env |= depot_variables(self._part.runtime, [self._pkg.depot])
            env["JULIA_PKG_SERVER"] = self._server()
            with self._cache.lock(DEPOT, self._task):
                return run_tool(argv, env, self._task, cwd=scratch, timeout=_LOAD_TIMEOUT)

    def _forget_other_processors(self) -> None:
        """Julia writes this processor's code over theirs."""
        for folder in self._markers.parent.glob("*"):
            if folder != self._markers:
                shutil.rmtree(folder, ignore_errors=True)

    def _server(self) -> str:
        """Where lazy artifacts come from. Standard libraries have none."""
        if not self._part.versions:
            return ""
        return self._pkg.usable_server(self._part.runtime, self._task)
