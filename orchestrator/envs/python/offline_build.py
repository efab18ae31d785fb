"""Building a stranger's source into a wheel: in the sandbox, with no network and no secret."""

import os
import shutil
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement

from orchestrator.envs.cache import Cache
from orchestrator.envs.confinement import build_sandbox
from orchestrator.envs.model import Runtime
from orchestrator.envs.python import wheels
from orchestrator.envs.python.backend import CALL_HOOK, BuildSystem, read_build_system
from orchestrator.envs.python.uv import cutoff, run_uv
from orchestrator.envs.tools import ToolRun, network_cause, run_tool
from orchestrator.process import environ
from orchestrator.process.sandbox import installation_of
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.text import clip, readable
from orchestrator.support.vocabulary import Cause

_TIME_LIMIT = 600
"""Seconds. A triage must not spend all its time on one package that may never compile."""


def refusal(what: str, problem: str, done: ToolRun | None = None) -> EnvError:
    message = f"{what} {problem}. If you trust the case, --trust lifts that limit"
    if done is None:
        return EnvError(Cause.UNAVAILABLE, message)
    return done.failure(message, Cause.UNAVAILABLE)


class OfflineBuild:
    """One build of the package `what`. The build tools are wheels, which are unpacked before it."""

    def __init__(
        self,
        what: str,
        runtime: Runtime,
        as_of: date | None,
        cache: Cache,
        task: Task,
        readable: Sequence[Path] = (),
    ) -> None:
        self._what, self._runtime, self._as_of = what, runtime, as_of
        self._cache, self._task, self._readable = cache, task, readable

    def make_wheel(self, fetch: Callable[[Path], Path], target: Path) -> Path:
        """`fetch` puts the source in a folder, and returns the project. Returns the wheel."""
        with self._cache.scratch() as folder:
            # The build may write to its bench, and not to its tools.
            bench, tools = folder.resolve() / "bench", folder.resolve() / "tools"
            listed, out = bench / "requires.txt", bench / "wheel"
            out.mkdir(parents=True)
            project = fetch(bench / "source")
            self._task.say(f"building {self._what} in the sandbox")
            system = read_build_system(project)
            self._install(system.requires, tools)
            self._call(system, "requires", listed, project, tools)
            if listed.is_symlink() or not listed.is_file():
                raise EnvError(Cause.BROKEN, f"{self._what} does not say what its build needs")
            if more := readable(listed.read_bytes()).splitlines():
                self._install([*system.requires, *more], tools)
            self._call(system, "wheel", out, project, tools)
            return Path(shutil.copy(wheels.only_one_in(out, self._what), target))

    def _from_the_index(self, text: str) -> str:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            requirement = None
        if requirement is None or requirement.url:
            problem = f"needs {clip(text, 80)!r} to build, and gets tools only from the index"
            raise refusal(self._what, problem)
        return str(requirement)

    def _install(self, requires: Sequence[str], tools: Path) -> None:
        done = self._install_anew(requires, tools, self._as_of)
        if not done.ok and "No solution found" in done.log:  # a package may be older than PEP 517
            done = self._install_anew(requires, tools, None)
        if network_cause(done.log) and not done.ok:
            raise done.failure(f"the build tools of {self._what} cannot be fetched")
        if not done.ok:
            raise refusal(self._what, "needs build tools that cannot be had as wheels", done)

    def _install_anew(self, requires: Sequence[str], tools: Path, as_of: date | None) -> ToolRun:
        """Install tools into an empty environment, since uv's Python would run any .pth file."""
        shutil.rmtree(tools, ignore_errors=True)
        create = ("venv", "--no-project", "--python", self._runtime.executable, tools)
        done = run_uv(create, self._cache, self._task)
        if not (done.ok and requires):
            return done
        listed = tools / "requires.txt"
        listed.write_text("\n".join(map(self._from_the_index, requires)), encoding="utf-8")
        args = ["pip", "install", "--no-build", f"--python={tools}/bin/python", f"-r{listed}"]
        return run_uv([*args, *cutoff(as_of)], self._cache, self._task)

    def _call(
        self,
        system: BuildSystem,
        hook: Literal["requires", "wheel"],
        output: Path,
        project: Path,
        tools: Path,
    ) -> None:
        readable = (*installation_of(self._runtime.executable), tools, CALL_HOOK, *self._readable)
        with self._cache.scratch() as home:
            sandbox = build_sandbox(
                self._cache, home, self._task, readable=readable, writable=[output.parent]
            )
            env = {**environ.for_script(), **self._runtime.env}
            env |= {"HOME": str(home), "TMPDIR": str(home)}
            env["PATH"] = f"{tools / 'bin'}{os.pathsep}{env['PATH']}"
            argv = [tools / "bin" / "python", *system.call(hook, output)]
            done = run_tool(
                argv, env, self._task, cwd=project, timeout=_TIME_LIMIT, sandbox=sandbox
            )
        if not done.ok:
            problem = f"does not build from source with no network, in {_TIME_LIMIT // 60} minutes"
            raise refusal(self._what, problem, done)
