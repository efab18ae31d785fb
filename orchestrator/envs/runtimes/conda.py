"""conda-forge's builds."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.envs.cache import Cache
from orchestrator.envs.tools import ToolRun, http_timeout, network_cause, run_tool
from orchestrator.process import environ
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language

_WORKER = Path(__file__).with_name("conda_worker.py")


class CondaForge:
    name = "conda-forge"

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def identity(self) -> str:
        return os.environ.get("REPRO_CONDA_CHANNEL") or self.name

    def _work(self, problem: str, *args: str | Path, task: Task, timeout: float) -> ToolRun:
        argv = [
            sys.executable,
            "-E",
            _WORKER,
            self._cache.use("downloads/conda"),
            self.identity(),
            *args,
        ]
        done = run_tool(
            argv, environ.for_installer("RATTLER_*", "CONDA_OVERRIDE_*"), task, timeout=timeout
        )
        if not done.ok:
            unanswered = done.timed_out or "error sending request" in done.log
            unsolved = Cause.UNRESOLVABLE if "SolverError" in done.log else None
            raise done.failure(
                problem, Cause.UNREACHABLE if unanswered else unsolved or network_cause(done.log)
            )
        return done

    def listing(self, language: Language, task: Task) -> dict[str, Any]:
        done = self._work(
            "its index cannot be had", "versions", language, task=task, timeout=8 * http_timeout()
        )
        return dict.fromkeys(json.loads(done.text))

    def size(self, language: Language, version: str, offer: Any, task: Task) -> int:
        return self.size_of([_spec(language, version)], task)

    def obtain(
        self, language: Language, version: str, offer: Any, folder: Path, task: Task
    ) -> Path:
        self.install([_spec(language, version)], folder, task)
        return folder / "bin" / language.value

    def size_of(self, specs: Sequence[str], task: Task) -> int:
        """The bytes of these packages and their dependencies that have not been downloaded before."""
        return int(
            self._work("it cannot be installed", "size", *specs, task=task, timeout=3600).text
        )

    def install(self, specs: Sequence[str], folder: Path, task: Task) -> None:
        self._work("it cannot be installed", "install", folder, *specs, task=task, timeout=3600)


def _spec(language: Language, version: str) -> str:
    build = "*"
    if (
        language is Language.PYTHON
    ):  # which is also the channel's name for PyPy, and for CPython without its GIL
        build = "*_cp3[0-9][0-9]" if int(version.split(".")[1]) >= 13 else "*_cpython"
    return f"{language}[version='=={version}', build='{build}']"
