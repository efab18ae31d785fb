"""A plan -> what Pkg is given: a Project, the packages to add, and the registry to choose from."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import tomli
from packaging.version import Version

from orchestrator.envs.cache import Task
from orchestrator.envs.git import Repository, Tree
from orchestrator.envs.julia import excerpt
from orchestrator.envs.julia.registry import Registry, Snapshot, Versions, matching
from orchestrator.envs.model import Plan, Runtime, no_such_release, today
from orchestrator.errors import EnvError
from orchestrator.spec.locks import manifest_entries
from orchestrator.spec.project import PROJECT_FILE
from orchestrator.spec.request import Side
from orchestrator.spec.versions import GitRef, Pin, name_key, parse_range
from orchestrator.vocabulary import Cause

OPENSSL = "OpenSSL_jll"


def stdlibs(runtime: Runtime) -> dict[str, dict[str, Any]]:
    """The Project.toml of each standard library, by name key."""
    files = Path(runtime.executable).parent.parent.glob(f"share/julia/stdlib/v*/*/{PROJECT_FILE}")
    return {name_key(file.parent.name): tomli.loads(file.read_text(encoding="utf-8")) for file in files}


def base_project(side: Side) -> dict[str, Any]:
    """The case's Project, without the bounds on what the case itself has moved."""
    data = tomli.loads(side.project.text) if side.project else {}
    moved = {pin.key for pin in side.pins if side.project and pin not in side.project.pins} | {"julia"}
    project = {key: table for key, table in data.items() if key in ("deps", "extras", "weakdeps", "preferences")}
    compat = {name: bound for name, bound in data.get("compat", {}).items() if name_key(name) not in moved}
    return {"deps": {}, **project, "compat": compat}


class Job:
    def __init__(
        self,
        plan: Plan,
        registry: Registry,
        server: Callable[[], str],
        repository: Callable[[str], Repository],
        task: Task,
    ) -> None:
        self._plan, self._registry, self._server, self._repository, self._task = (
            plan,
            registry,
            server,
            repository,
            task,
        )
        self.project = base_project(plan.side)
        self.add: list[dict[str, str]] = []
        self._roots: set[str] = set()
        self._choices: dict[str, excerpt.Choice] = {}
        self._held = manifest_entries(plan.held.lock) if plan.held and plan.held.lock else {}
        self._stdlibs = stdlibs(plan.runtime)
        for pin in plan.pins:
            self._take(pin)

    @property
    def needs_registry(self) -> bool:
        return bool(self._roots)

    @cached_property
    def _dated(self) -> Snapshot:
        if self._plan.as_of >= today():
            return self._registry.current(self._server(), self._task)
        return self._registry.at(self._plan.as_of, self._task)

    @property
    def held(self) -> list[dict[str, str]]:
        """The registered packages whose versions should be kept."""
        fixed = {pin.key for pin in self._plan.pins if pin.exact or pin.git or pin.within}
        return [
            {"name": name, "uuid": entry["uuid"], "version": entry["version"]}
            for name, entry in self._held.items()
            if "git-tree-sha1" in entry and "repo-url" not in entry and name_key(name) not in fixed
        ]

    def _take(self, pin: Pin) -> None:
        if pin.git:
            self._take_commit(pin, pin.git)
        elif (stdlib := self._stdlibs.get(pin.key)) and not (pin.exact and pin.version != stdlib.get("version")):
            self.add.append({"name": stdlib["name"], "uuid": stdlib["uuid"]})
        else:
            self._take_release(pin)

    def _take_release(self, pin: Pin) -> None:
        snapshot, task = self._dated, self._task
        package = snapshot.find(pin.name)
        versions = snapshot.versions(package.uuid, task) if package else {}
        if package is None or (pin.exact and not matching(pin.version, versions)):
            snapshot = self._registry.head(task)  # a pin holds even if it was released after the date
            package = snapshot.package(pin.name)
            if not pin.exact:
                raise EnvError(Cause.UNRESOLVABLE, f"{package.name} was not yet registered on {self._plan.as_of}")
            versions = snapshot.versions(package.uuid, task)
        if str(self.project["deps"].get(package.name, package.uuid)).lower() != package.uuid:
            raise EnvError(
                Cause.UNAVAILABLE, f"{PROJECT_FILE} has the wrong UUID for {package.name}: it is {package.uuid}"
            )
        self._roots.add(package.uuid)
        entry = {"name": package.name, "uuid": package.uuid}
        if pin.exact:
            if not (builds := matching(pin.version, versions)):
                raise no_such_release(package.name, pin.version, versions)
            sound = [text for text in builds if not versions[text].get("yanked")] or builds
            build = sound[-1] if snapshot is self._dated else sound[0]
            self._choices[package.uuid] = excerpt.Choice(snapshot, {build: excerpt.unyanked(versions[build])})
            entry["version"] = Version(build).base_version
        elif pin.within:
            self._narrow(package.uuid, versions, pin.within)
            entry["version"] = pin.within.removeprefix("==").removesuffix(".*")
        self.add.append(entry)

    def _narrow(self, uuid: str, versions: Versions, within: str) -> None:
        inside = {text: entry for text, entry in versions.items() if parse_range(within).contains(text)}
        self._choices[uuid] = excerpt.Choice(self._dated, inside)

    def _take_commit(self, pin: Pin, ref: GitRef) -> None:
        tree = Tree(self._repository(ref.url), ref.rev, self._task)
        paths = (
            [f"{ref.subdir}/{PROJECT_FILE}"] if ref.subdir else [p for p in tree.objects if p.endswith(PROJECT_FILE)]
        )
        for path, text in sorted(tree.files(paths, self._task).items(), key=lambda item: item[0].count("/")):
            try:
                project = tomli.loads(text)
            except ValueError:
                continue
            if name_key(project.get("name", "")) == pin.key:
                subdir = str(PurePosixPath(path).parent)
                self.add.append({"url": ref.url, "rev": ref.rev} | ({"subdir": subdir} if subdir != "." else {}))
                needs = {*project.get("deps", {}).values(), *project.get("weakdeps", {}).values()}
                self._roots |= needs - {stdlib["uuid"] for stdlib in self._stdlibs.values()}
                return
        raise EnvError(Cause.UNAVAILABLE, f"{ref} holds no package named {pin.name}")

    def write_registry(self, depot: Path) -> None:
        if not self.needs_registry:
            excerpt.write_empty(depot)
            return
        # Python has loaded its OpenSSL by the time Julia starts, and Julia's must not need a newer one.
        openssl = self._dated.find(OPENSSL) if self._plan.openssl else None
        if openssl and openssl.uuid not in self._choices and name_key(OPENSSL) not in self._stdlibs:
            major, minor = Version(self._plan.openssl).release[:2]
            self._narrow(openssl.uuid, self._dated.versions(openssl.uuid, self._task), f"<{major}.{minor + 1}")
        held = {
            entry["uuid"]: {entry["version"]: {"git-tree-sha1": entry["git-tree-sha1"]}}
            for entry in self._held.values()
            if "git-tree-sha1" in entry and "repo-url" not in entry
        }
        excerpt.write_excerpt(depot, self._dated, {*self._roots, *held}, self._choices, held, self._task)
