"""A plan -> what Pkg is given: a Project, the packages to add, and the registry to choose from."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import tomli
from packaging.version import Version

from orchestrator.envs.git import Repository, Tree
from orchestrator.envs.julia import dated_registry
from orchestrator.envs.julia.dated_registry import Choice, unyanked
from orchestrator.envs.julia.registry import Registry, Snapshot, Versions, matching
from orchestrator.envs.julia.stdlibs import stdlibs, upgradable
from orchestrator.envs.model import Plan, no_such_release
from orchestrator.languages.julia.locks import is_registered, manifest_entries
from orchestrator.languages.julia.project import PROJECT_FILE
from orchestrator.languages.side import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.dates import today
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin, is_open
from orchestrator.versions.releases import parse_range
from orchestrator.versions.sources import GitRef

OPENSSL = "OpenSSL_jll"


def base_project(side: Side) -> dict[str, Any]:
    """The case's Project, without the bounds on what the case itself has moved."""
    data = tomli.loads(side.project.text) if side.project else {}
    moved = {pin.key for pin in side.pins if side.project and pin not in side.project.pins} | {
        "julia"
    }
    project = {
        key: table
        for key, table in data.items()
        if key in ("deps", "extras", "weakdeps", "preferences")
    }
    compat = {
        name: bound for name, bound in data.get("compat", {}).items() if name_key(name) not in moved
    }
    return {"deps": {}, **project, "compat": compat}


class Order:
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
        self._choices: dict[str, Choice] = {}
        self._held = manifest_entries(plan.held.lock) if plan.held and plan.held.lock else {}
        self._offered: dict[str, str] = {}
        self._stdlibs = stdlibs(plan.runtime)
        self._upgradable = {
            name_key(name) for name in upgradable(plan.runtime)
        } & self._stdlibs.keys()
        for pin in plan.pins:
            self._take(pin)
        self.bundled: list[str] = []
        """The upgradable standard libraries for which Julia's own copy is used."""
        for stdlib in (self._stdlibs[key] for key in sorted(self._upgradable)):
            if self._is_bundled(stdlib["name"], stdlib["uuid"]):
                self.bundled.append(stdlib["name"])
            else:
                self._roots.add(stdlib["uuid"])

    def _is_bundled(self, name: str, uuid: str) -> bool:
        """An upgradable library comes from the registry, unless none is needed or it has no release on the day."""
        if any(pin.key == name_key(name) and (not is_open(pin)) for pin in self._plan.pins):
            return False
        if name in self._held:
            return "git-tree-sha1" not in self._held[name]
        return not self.needs_registry or uuid not in self._dated.packages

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
        fixed = {pin.key for pin in self._plan.pins if not is_open(pin)}
        return [
            {"name": name, "uuid": entry["uuid"], "version": entry["version"]}
            for name, entry in self._held.items()
            if is_registered(entry) and name_key(name) not in fixed
        ]

    def _take(self, pin: Pin) -> None:
        if pin.git:
            self._take_commit(pin, pin.git)
        elif pin.key in self._upgradable and (pin.exact or pin.within):
            self._take_release(pin)
        elif (stdlib := self._stdlibs.get(pin.key)) and not (
            pin.exact and pin.version != stdlib.get("version")
        ):
            self.add.append({"name": stdlib["name"], "uuid": stdlib["uuid"]})
        else:
            self._take_release(pin)

    def _take_release(self, pin: Pin) -> None:
        snapshot, task = self._dated, self._task
        package = snapshot.find(pin.name)
        versions = snapshot.versions(package.uuid, task) if package else {}
        if package is None or (pin.exact and not matching(pin.version, versions)):
            snapshot = self._registry.head(
                task
            )  # a pin holds even if it was released after the date
            package = snapshot.package(pin.name)
            if not pin.exact:
                raise EnvError(
                    Cause.UNRESOLVABLE,
                    f"{package.name} was not yet registered on {self._plan.as_of}",
                )
            versions = snapshot.versions(package.uuid, task)
        if str(self.project["deps"].get(package.name, package.uuid)).lower() != package.uuid:
            raise EnvError(
                Cause.UNAVAILABLE,
                f"{PROJECT_FILE} has the wrong UUID for {package.name}: it is {package.uuid}",
            )
        self._roots.add(package.uuid)
        entry = {"name": package.name, "uuid": package.uuid}
        if pin.exact:
            if not (builds := matching(pin.version, versions)):
                raise no_such_release(package.name, pin.version, versions)
            sound = [text for text in builds if not versions[text].get("yanked")] or builds
            build = sound[-1] if snapshot is self._dated else sound[0]
            self._choices[package.uuid] = Choice(snapshot, {build: unyanked(versions[build])})
            entry["version"] = Version(build).base_version
        elif pin.within:
            self._narrow(package.uuid, versions, pin.within)
            entry["version"] = pin.within.removeprefix("==").removesuffix(".*")
        self.add.append(entry)

    def _narrow(self, uuid: str, versions: Versions, within: str) -> None:
        inside = {
            text: entry for text, entry in versions.items() if parse_range(within).contains(text)
        }
        self._choices[uuid] = Choice(self._dated, inside)

    def _take_commit(self, pin: Pin, ref: GitRef) -> None:
        tree = Tree(self._repository(ref.url), ref.rev, self._task)
        paths = (
            [f"{ref.subdir}/{PROJECT_FILE}"]
            if ref.subdir
            else [p for p in tree.objects if p.endswith(PROJECT_FILE)]
        )
        for path, text in sorted(
            tree.files(paths, self._task).items(), key=lambda item: item[0].count("/")
        ):
            try:
                project = tomli.loads(text)
            except ValueError:
                continue
            if name_key(project.get("name", "")) == pin.key:
                subdir = str(PurePosixPath(path).parent)
                self.add.append(
                    {"url": ref.url, "rev": ref.rev} | ({"subdir": subdir} if subdir != "." else {})
                )
                needs = {*project.get("deps", {}).values(), *project.get("weakdeps", {}).values()}
                self._roots |= needs - {stdlib["uuid"] for stdlib in self._stdlibs.values()}
                return
        raise EnvError(Cause.UNAVAILABLE, f"{ref} holds no package named {pin.name}")

    def write_registry(self, depot: Path) -> None:
        dated_registry.write_empty(depot, self._plan.held.lock if self._plan.held else "")
        if not self.needs_registry:
            return
        # Python has loaded its OpenSSL by the time Julia starts, and Julia's must not need a newer one.
        openssl = self._dated.find(OPENSSL) if self._plan.openssl else None
        if openssl and openssl.uuid not in self._choices and name_key(OPENSSL) not in self._stdlibs:
            major, minor = Version(self._plan.openssl).release[:2]
            self._narrow(
                openssl.uuid,
                self._dated.versions(openssl.uuid, self._task),
                f"<{major}.{minor + 1}",
            )
        held = {
            entry["uuid"]: {entry["version"]: {"git-tree-sha1": entry["git-tree-sha1"]}}
            for entry in self._held.values()
            if is_registered(entry)
        }
        roots = {*self._roots, *held}
        self._offered = dated_registry.write(
            depot, self._dated, roots, self._choices, held, self._task
        )

    def check_date(self, manifest: str) -> None:
        """Raise if Pkg has found a version somewhere else than in the registry that it was given."""
        for name, entry in manifest_entries(manifest).items():
            if not is_registered(entry):
                continue
            offered = tomli.loads(self._offered.get(entry["uuid"], "")).get(entry["version"], {})
            trees = (offered.get("git-tree-sha1"), self._held.get(name, {}).get("git-tree-sha1"))
            if entry["git-tree-sha1"] not in trees:
                problem = f"Pkg chose {name} {entry['version']}, which the registry lacks as of {self._plan.as_of}"
                raise EnvError(Cause.BROKEN, f"{problem}, so it must have read another registry")
