"""Resolving and installing Julia packages."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.git import Repository
from orchestrator.envs.julia import dated_registry
from orchestrator.envs.julia.order import Order, base_project
from orchestrator.envs.julia.pkg import MANIFEST, Pkg, to_toml
from orchestrator.envs.julia.registry import Registry
from orchestrator.envs.model import Plan, Release, Resolution, Runtime
from orchestrator.spec.locks import Lock, locks_of, manifest_entries
from orchestrator.spec.project import PREFERENCES_FILE, PROJECT_FILE
from orchestrator.spec.request import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.names import name_key
from orchestrator.versions.releases import ANY, is_release
from orchestrator.versions.sources import GitRef

KIND = "julia-envs"


def _resolution(project: str, manifest: str, as_of: date | None) -> Resolution:
    entries = manifest_entries(manifest)
    # Standard libraries have no tree hash; Julia's own version stands for theirs.
    versions = {
        name: entry.get("version", "0.0.0")
        for name, entry in entries.items()
        if "git-tree-sha1" in entry
    }
    commits = {
        name: str(
            GitRef(entry["repo-url"], entry.get("repo-rev", "HEAD"), entry.get("repo-subdir", ""))
        )
        for name, entry in entries.items()
        if "repo-url" in entry
    }
    return Resolution(manifest, versions, as_of, project, commits)


def _verify(plan: Plan, manifest: str) -> None:
    """Pkg passes over some requests in silence, such as a version of a standard library."""
    entries = {name_key(name): entry for name, entry in manifest_entries(manifest).items()}
    for pin in plan.pins:
        entry = entries.get(pin.key)
        got = (
            "nothing"
            if entry is None
            else str(entry.get("repo-rev") or entry.get("version") or "Julia's own")
        )
        if (
            entry is None
            or (pin.git and got != pin.git.rev)
            or (pin.exact and not is_release(pin.version, got))
        ):
            raise EnvError(
                Cause.UNRESOLVABLE, f"{pin.name} is pinned to {pin.version}, but Pkg resolved {got}"
            )


class JuliaPackages:
    def __init__(self, cache: Cache, repository: Callable[[str], Repository]) -> None:
        self._cache, self._repository = cache, repository
        self.registry, self.pkg = Registry(cache), Pkg(cache)

    def identity(self) -> object:
        # Without the second word, a resolution is from before they were checked, and may have later versions in it.
        return self.registry.url, "checked against the date"

    def check_reachable(self, side: Side, task: Task) -> None:
        if any(pin.exact for pin in side.pins) and not locks_of(side):
            self.registry.update(task, through=0)

    def releases(self, name: str, task: Task) -> list[Release]:
        head = self.registry.head(task)
        versions = head.versions(head.package(name).uuid, task)
        return [Release(text, bool(entry.get("yanked"))) for text, entry in versions.items()]

    def released(self, name: str, version: str, task: Task) -> date:
        return self.registry.released(name, version, task)

    def resolve(self, plan: Plan, task: Task) -> Resolution:
        job = Order(
            plan,
            self.registry,
            lambda: self.pkg.usable_server(plan.runtime, task),
            self._repository,
            task,
        )
        with self._cache.scratch() as scratch:
            job.write_registry(scratch)
            project = scratch / "project"
            project.mkdir()
            (project / PROJECT_FILE).write_text(to_toml(job.project), encoding="utf-8")
            if plan.held and plan.held.lock:
                (project / MANIFEST).write_text(plan.held.lock, encoding="utf-8")
            offline = not job.needs_registry and not any(pin.git for pin in plan.pins)
            server = "" if offline else self.pkg.usable_server(plan.runtime, task)
            order = {"add": job.add, "held": job.held, "bundled": job.bundled}
            done = self.pkg.run(
                "resolve", plan.runtime, project, scratch, task, order=order, server=server
            )
            if not done.ok:
                pins = ", ".join(
                    f"{pin.name} {pin.version}".removesuffix(f" {ANY}") for pin in plan.pins
                )
                problem = (
                    f"{pins} cannot be resolved for Julia {plan.runtime.version} as of {plan.as_of}"
                )
                raise self.pkg.diagnose(done, plan.runtime, problem, task)
            files = [
                (project / name).read_text(encoding="utf-8") for name in (PROJECT_FILE, MANIFEST)
            ]
        _verify(plan, files[1])
        job.check_date(files[1])
        return _resolution(files[0], files[1], plan.as_of)

    def read_lock(self, side: Side, lock: Lock) -> Resolution:
        project, direct = base_project(side), {pin.key for pin in side.own}
        project["deps"] = {
            n: e["uuid"] for n, e in manifest_entries(lock.text).items() if name_key(n) in direct
        }
        as_of = lock.header.get("resolved_as_of")
        return _resolution(
            to_toml(project), lock.text, date.fromisoformat(as_of) if as_of else None
        )

    def download_size(
        self, resolution: Callable[[], Resolution | None], runtime: str, task: Task
    ) -> None:
        """Pkg downloads as it resolves, and only the packages themselves name their artifacts."""

    def install(self, side: Side, runtime: Runtime, resolution: Resolution, task: Task) -> Path:
        preferences = side.project.preferences if side.project else ""
        files = {
            PROJECT_FILE: resolution.project,
            MANIFEST: resolution.lock,
            PREFERENCES_FILE: preferences,
        }

        sources: list[Path] = []

        def watch(folder: Path) -> list[Path]:
            inside = (
                path
                for source in sources
                for pattern in ("*", "src/*")
                for path in source.glob(pattern)
            )
            return [*folder.iterdir(), *inside]

        def build(folder: Path) -> Facts:
            for name, text in files.items():
                if text or name == PROJECT_FILE:
                    (folder / name).write_text(text, encoding="utf-8")
            if resolution.versions:
                sources.extend(self._instantiate(runtime, folder, resolution, task))
            return {"versions": dict(resolution.versions)}

        return self._cache.ensure(
            KIND, digest(runtime.executable, runtime.version, files), build, task, watch
        )[0]

    def _instantiate(
        self, runtime: Runtime, folder: Path, resolution: Resolution, task: Task
    ) -> list[Path]:
        """Returns the environment's packages and artifacts in the depot."""
        task.say(f"installing {len(resolution.versions)} packages")
        server = self.pkg.usable_server(runtime, task)
        entries = manifest_entries(resolution.lock).values()
        registered = {
            entry["uuid"]
            for entry in entries
            if "git-tree-sha1" in entry and "repo-url" not in entry
        }
        with self._cache.scratch() as scratch:
            # A registry only says where to download from, so a depot that has everything needs none.
            dated_registry.write_empty(scratch, resolution.lock)
            done = self.pkg.run("instantiate", runtime, folder, scratch, task, server=server)
            if not done.ok and registered:
                dated_registry.write(
                    scratch, self.registry.current(server, task), registered, {}, {}, task
                )
                done = self.pkg.run("instantiate", runtime, folder, scratch, task, server=server)
        if not done.ok:
            raise self.pkg.diagnose(
                done, runtime, "the Manifest names packages that the registry lacks", task
            )
        if (folder / MANIFEST).read_text(encoding="utf-8") != resolution.lock:
            raise EnvError(
                Cause.BROKEN,
                "Pkg changed the Manifest while installing it; renew it with `repro lock`",
            )
        return [Path(line) for line in done.text.split("\n") if line.startswith("/")]
