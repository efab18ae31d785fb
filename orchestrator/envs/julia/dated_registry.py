"""The registry that Pkg is shown: only what one environment can reach, and only the versions that it may have.

Pkg cannot resolve as of a date, pick a yanked version, or pin a JLL's build number. Against a registry in which
those are the only choices, it does all three.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import tomli

from orchestrator.envs.julia.registry import Snapshot, Versions
from orchestrator.languages.julia.locks import manifest_registries
from orchestrator.support.files import digest
from orchestrator.support.task import Task

_FILES = (
    "Package.toml",
    "Versions.toml",
    "Deps.toml",
    "Compat.toml",
    "WeakDeps.toml",
    "WeakCompat.toml",
)
_DEPENDENCY = re.compile(r'^"?([^\s"=]+)"? *= *"([0-9a-f-]{36})"', re.MULTILINE)
_EMPTY_UUID = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class Choice:
    """The versions that one package may have, and the snapshot that describes them."""

    snapshot: Snapshot
    versions: Versions


def unyanked(entry: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in entry.items() if key != "yanked"}


def _toml(tables: Mapping[str, Mapping[str, object]]) -> str:
    def table(name: str) -> str:
        return f'["{name}"]\n' + "".join(
            f"{key} = {json.dumps(value)}\n" for key, value in tables[name].items()
        )

    return "\n".join(map(table, tables))


def _write_index(depot: Path, name: str, uuid: str, packages: Mapping[str, str]) -> Path:
    folder = depot / "registries" / digest(uuid)
    folder.mkdir(parents=True, exist_ok=True)
    rows = (
        f'{key} = {{ name = {json.dumps(each, ensure_ascii=False)}, path = "{key}" }}\n'
        for key, each in packages.items()
    )
    index = f'name = {json.dumps(name)}\nuuid = {json.dumps(uuid)}\nrepo = ""\n\n[packages]\n{"".join(rows)}'
    (folder / "Registry.toml").write_text(index, encoding="utf-8")
    return folder


def write_empty(depot: Path, manifest: str = "") -> None:
    """Registries with nothing in them, which keep Pkg from downloading any.

    Pkg installs General if it has no registry at all. From 1.13 it also installs each that a Manifest names.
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
    """Write the packages that `roots` can reach. `held` versions are on offer even if they have been yanked.

    Returns the Versions.toml that was written for each UUID.
    """
    names: dict[str, str] = {}
    contents: dict[str, dict[str, str]] = {}
    level = set(roots) | set(choices)
    while level := level - contents.keys():
        source = {uuid: choices[uuid].snapshot if uuid in choices else snapshot for uuid in level}
        for each in set(source.values()):
            packages = [
                each.packages[uuid]
                for uuid in level
                if source[uuid] is each and uuid in each.packages
            ]
            texts = each.files(
                (f"{package.path}/{file}" for package in packages for file in _FILES), task
            )
            for package in packages:
                names[package.uuid] = package.name
                paths = {file: f"{package.path}/{file}" for file in _FILES}
                contents[package.uuid] = {
                    file: texts[path] for file, path in paths.items() if path in texts
                }
        lists = (
            contents.setdefault(uuid, {}).get(file, "")
            for uuid in level
            for file in ("Deps.toml", "WeakDeps.toml")
        )
        level = {uuid for text in lists for _, uuid in _DEPENDENCY.findall(text)}
    names = {uuid: name for uuid, name in names.items() if re.fullmatch(r"[0-9a-f-]{36}", uuid)}
    # It keeps the real registry's UUID, because Pkg only asks a package server about registries that the server lists.
    folder = _write_index(depot, snapshot.name, snapshot.uuid, names)
    for uuid in names:
        files = contents[uuid]
        if uuid in choices:
            files["Versions.toml"] = _toml(choices[uuid].versions)
        elif uuid in held:
            listed = tomli.loads(files.get("Versions.toml", ""))
            files["Versions.toml"] = _toml(
                listed | {text: held[uuid][text] for text in held[uuid].keys() & listed.keys()}
            )
        (folder / uuid).mkdir(exist_ok=True)
        for file, text in files.items():
            (folder / uuid / file).write_text(text, encoding="utf-8")
    return {uuid: contents[uuid].get("Versions.toml", "") for uuid in names}
