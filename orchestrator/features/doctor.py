"""Which runtimes, servers and tools are usable from this machine, and what to do about the rest."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from orchestrator.envs.builder import Builder
from orchestrator.envs.git import Repository
from orchestrator.envs.runtimes import installed
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Cause, Language

_RUNTIME_REMEDY = "Another source may serve. JULIAUP_SERVER, UV_PYTHON_INSTALL_MIRROR and REPRO_CONDA_CHANNEL name mirrors"


@dataclass(frozen=True)
class Check:
    subject: str
    usable: bool
    finding: str


def _cache(builder: Builder, _: Task) -> str:
    with builder.cache.scratch() as folder:
        return f"{builder.cache.home}, {shutil.disk_usage(folder).free / 1e9:.1f} GB free"


def _runtimes(source: str, language: Language, builder: Builder, task: Task) -> str:
    versions = sorted(builder.runtimes.listing(source, language, task), key=Version)
    if not versions:
        raise EnvError(Cause.UNAVAILABLE, "none found")
    if source == installed.NAME:
        return ", ".join(versions)
    span = f"{len(versions)} versions, {versions[0]} to {versions[-1]}"
    return span + (
        " (uv's own list; no download was tried)"
        if (source, language) == ("official", "python")
        else ""
    )


def _index(builder: Builder, task: Task) -> str:
    try:
        builder.ecosystems[Language.PYTHON].released("pip", "24.0", task)
    except EnvError as error:
        if "has no package" in str(error):
            return "answers, but does not mirror the public packages"
        raise
    return "answers, with release dates"


def _registry(builder: Builder, task: Task) -> str:
    Repository(builder.julia.registry.url, builder.cache).check_reachable(task)
    return f"{redact(builder.julia.registry.url)} answers"


def _package_server(builder: Builder, task: Task) -> str:
    server = builder.package_server(task)
    if server is None:
        return "not checked: Julia supplies its address, and there is no Julia here yet"
    return (
        f"{redact(server)} answers"
        if server
        else "turned off; packages come from their repositories"
    )


def _sandbox(builder: Builder, task: Task) -> str:
    return f"{builder.bubblewrap(task)} works"


def examine(builder: Builder, task: Task) -> list[Check]:
    def check(subject: str, look: Callable[[Builder, Task], str], remedy: str) -> Check:
        try:
            return Check(subject, True, look(builder, task))
        except (EnvError, OSError) as error:
            return Check(subject, False, f"{error}. {remedy}")

    checks: list[tuple[str, Callable[[Builder, Task], str], str]] = [
        ("cache", _cache, "Point REPRO_HOME at a folder that can be written to"),
        *(
            (f"{language}: {source}", partial(_runtimes, source, language), _RUNTIME_REMEDY)
            for language in Language
            for source in builder.runtimes.order
        ),
        (
            "Python index",
            _index,
            "Check the proxy, or set UV_DEFAULT_INDEX to a mirror that has upload times",
        ),
        (
            "Julia registry",
            _registry,
            "Julia packages need it; set REPRO_JULIA_REGISTRY to a git mirror",
        ),
        ("Julia package server", _package_server, "Set JULIA_PKG_SERVER to a mirror"),
        ("sandbox", _sandbox, "Only --sandbox and `sandbox = true` need it"),
    ]
    with ThreadPoolExecutor(len(checks), "build") as pool:
        return list(pool.map(lambda row: check(*row), checks))
