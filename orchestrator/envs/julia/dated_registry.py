"""The registry that Pkg is shown: only the packages and versions that one environment may have.

Pkg cannot resolve as of a date, pick a yanked version, or pin a JLL's build number. Against a
registry in which those are the only choices, it does all three.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import tomli

from orchestrator.envs.julia.registry import Package, Snapshot, Versions
from orchestrator.languages.julia.locks import manifest_registries
from orchestrator.support.files import digest
from orchestrator.support.task import Task

_VERSIONS = "Versions.toml"
_FILES = ("Package.toml", _VERSIONS, "Deps.toml", "Compat.toml", "WeakDeps.toml", "WeakCompat.toml")
_UUID = re.compile(r"[0-9a-f-]{36}")
_DEPENDENCY = re.compile(rf'^"?[^\s"=]+"? *= *"({_UUID.pattern})"', re.MULTILINE)
_EMPTY_UUID = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class Choice:
    """The versions that one package may have, and the snapshot that describes them."""

    snapshot: Snapshot
    versions: Versions


def unyanked(entry: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in entry.items() if key != "yanked"}


def _toml(versions: Versions) -> str:
    lines = []
    for version, entry in versions.items():
        lines.append(f'["{version}"]')
        lines += (f"{key} = {json.dumps(value)}" for key, value in entry.items())
    return "\n".join(lines) + "\n"


def _write_index(depot: Path, name: str, uuid: str, packages: Mapping[str, str]) -> Path:
    folder = depot / "registries" / digest(uuid)
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"name = {json.dumps(name)}", f"uuid = {json.dumps(uuid)}", 'repo = ""', "[packages]"]
    for key, package in packages.items():
        quoted = json.dumps(package, ensure_ascii=False)
        lines.append(f'{key} = {{ name = {quoted}, path = "{key}" }}')
    (folder / "Registry.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def write_empty(depot: Path, manifest: str = "") -> None:
    """Registries with nothing in them, which keep Pkg from downloading any.

    Pkg installs General if it has no registry at all. From 1.13 it also installs each that a
    Manifest names.
    """
    _write_index(depot, "Empty", _EMPTY_UUID, {})
    for name, uuid in manifest_registries(manifest).items():
        _write_index(depot, name, uuid, {})


def write(
    depot: Path,
    snapshot: Snapshot,
    roots: Iterable[str],
    choices: Mapping[str, Choice],
    held: Mapping[str, Versions],
    task: Task,
) -> dict[str, str]:
    """Write the packages that `roots` can reach, and return each UUID's Versions.toml.

    `held` versions are on offer even if they have been yanked.
    """
    reached = _reachable(snapshot, roots, choices, task)
    names = {package.uuid: package.name for package in reached}
    # It keeps the real UUID, because Pkg asks a package server only about registries that it lists.
    folder = _write_index(depot, snapshot.name, snapshot.uuid, names)
    offered = {}
    for package, files in reached.items():
        uuid = package.uuid
        if uuid in choices:
            files[_VERSIONS] = _toml(choices[uuid].versions)
        elif uuid in held:
            listed = tomli.loads(files.get(_VERSIONS, ""))
            kept = {version: entry for version, entry in held[uuid].items() if version in listed}
            files[_VERSIONS] = _toml(listed | kept)
        (folder / uuid).mkdir(exist_ok=True)
        for file, text in files.items():
            (folder / uuid / file).write_text(text, encoding="utf-8")
        offered[uuid] = files.get(_VERSIONS, "")
    return offered


def _reachable(
    snapshot: Snapshot, roots: Iterable[str], choices: Mapping[str, Choice], task: Task
) -> dict[Package, dict[str, str]]:
    """Each package's files. They are read a level at a time, since each reading is a download."""
    reached: dict[Package, dict[str, str]] = {}
    seen: set[str] = set()
    level = {*roots, *choices}
    while level:
        seen |= level
        by_snapshot = defaultdict(list)
        for uuid in filter(_UUID.fullmatch, level):  # it will be a folder's name
            source = choices[uuid].snapshot if uuid in choices else snapshot
            if uuid in source.packages:
                by_snapshot[source].append(source.packages[uuid])
        level = set()
        for source, packages in by_snapshot.items():
            for package, files in _read(source, packages, task).items():
                reached[package] = files
                lists = files.get("Deps.toml", "") + "\n" + files.get("WeakDeps.toml", "")
                level |= set(_DEPENDENCY.findall(lists)) - seen
    return reached


def _read(snapshot: Snapshot, packages: list[Package], task: Task) -> dict[Package, dict[str, str]]:
    wanted = {f"{each.path}/{file}": (each, file) for each in packages for file in _FILES}
    contents: dict[Package, dict[str, str]] = {package: {} for package in packages}
    for path, text in snapshot.files(wanted, task).items():
        package, file = wanted[path]
        contents[package][file] = text
    return contents
