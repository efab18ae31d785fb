"""What building an environment would download, asked before any of it is."""

import contextlib

from orchestrator.envs.builder import Builder
from orchestrator.envs.julia.stdlibs import stdlibs
from orchestrator.envs.model import Download, Resolution, Runtime
from orchestrator.spec.locks import locks_of
from orchestrator.spec.request import JULIACALL, Request, Side
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.versions.releases import ANY, minor_of


def downloads_for(request: Request, builder: Builder, task: Task) -> list[Download]:
    """Whatever fails here is left for the build to report."""
    downloads = []
    built = builder.has_built(request)
    with contextlib.suppress(EnvError, OSError):
        for side in request.sides:
            runtime = builder.runtimes.forecast(side.language, side.runtime, task)
            if isinstance(runtime, Download):
                downloads.append(runtime)
            if runtime is None or built:
                continue
            if names := _packages(side, runtime):
                what = f"the {side.language} packages for {names}"
                downloads.append(Download(what, _size(side, runtime, builder, task)))
            elif request.embedded:
                downloads.append(Download(f"the {side.language} packages for {JULIACALL}"))
    return downloads


def _packages(side: Side, runtime: Runtime | Download) -> str:
    """Those that the side names, and that do not come with its runtime."""
    bundled = stdlibs(runtime) if isinstance(runtime, Runtime) else {}
    pins = (pin for pin in side.pins if pin.exact or pin.key not in bundled)
    return ", ".join(
        pin.name if pin.version == ANY else f"{pin.name} {redact(pin.version)}" for pin in pins
    )


def _size(side: Side, runtime: Runtime | Download, builder: Builder, task: Task) -> int | None:
    ecosystem = builder.ecosystems[side.language]
    if isinstance(runtime, Runtime):
        return ecosystem.download_size(
            lambda: builder.resolve(side, runtime, task), runtime.version, task
        )

    def locked() -> Resolution | None:
        lock = locks_of(side).get(minor_of(side.runtime))
        return ecosystem.read_lock(side, lock) if lock and not side.moves else None

    return ecosystem.download_size(locked, side.runtime, task)
