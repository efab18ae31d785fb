"""conda-forge's builds."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from orchestrator.envs.cache import Cache, Task
from orchestrator.envs.tools import ToolRun, network_cause, patience, run_tool
from orchestrator.process import environ
from orchestrator.vocabulary import Cause, Language

_WORKER = Path(__file__).with_name("conda_worker.py")


class CondaForge:
    name = "conda-forge"

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def identity(self) -> str:
        return os.environ.get("REPRO_CONDA_CHANNEL") or self.name

    def _work(self, problem: str, *args: str | Path, task: Task, timeout: float) -> ToolRun:
        argv = [sys.executable, "-E", _WORKER, self._cache.use("downloads/conda"), self.identity(), *args]
        done = run_tool(argv, environ.for_installer("RATTLER_*", "CONDA_OVERRIDE_*"), task, timeout=timeout)
        if not done.ok:
            unanswered = done.timed_out or "error sending request" in done.log
            unsolved = Cause.UNRESOLVABLE if "SolverError" in done.log else None
            raise done.failure(problem, Cause.UNREACHABLE if unanswered else unsolved or network_cause(done.log))
        return done

    def listing(self, language: Language, task: Task) -> dict[str, Any]:
        done = self._work("its index cannot be had", str(language), task=task, timeout=8 * patience())
        return dict.fromkeys(json.loads(done.text))

    def obtain(self, language: Language, version: str, offer: Any, folder: Path, task: Task) -> Path:
        self._work("it cannot be installed", str(language), version, folder, task=task, timeout=3600)
        return folder / "bin" / language.value
