"""Lock files: where they are, what they were made from, and whether they still fit their case.

A Python lock is a requirements file with hashes, and a Julia lock is a Manifest that Pkg wrote. One comment line at
the top records the inputs. A Manifest without that line is a user's own, and is checked against the pins instead.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from orchestrator.spec.case import Case
from orchestrator.spec.project import compat_allows, read_toml
from orchestrator.spec.request import Side, make_request
from orchestrator.support.errors import Fault, SpecError
from orchestrator.support.files import digest, read_text
from orchestrator.support.vocabulary import Deps, Language
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import is_release, minor_of, parse_version

FORMAT = 1
_HEADER = "# repro-lock: "
_MANIFEST = "Manifest.toml"
_PATTERNS = {Language.PYTHON: ("python-*.lock",), Language.JULIA: ("Manifest-v*.toml", _MANIFEST)}


@dataclass(frozen=True)
class Lock:
    path: Path
    text: str
    minor: str
    header: Mapping[str, Any]


def manifest_entries(text: str) -> dict[str, dict[str, Any]]:
    """A Manifest's packages by name, in the format of Julia 1.6 or the later one."""
    data = tomli.loads(text)
    packages = data.get("deps", {}) if "manifest_format" in data else data
    return {name: dict(entries[0]) for name, entries in packages.items()}


def manifest_registries(text: str) -> dict[str, str]:
    """The UUID of each registry that a Manifest names, as they do from Julia 1.13."""
    data = tomli.loads(text)
    registries = data.get("registries", {}) if "manifest_format" in data else {}
    return {name: str(entry["uuid"]) for name, entry in registries.items()}


def inputs_of(side: Side) -> dict[str, Any]:
    inputs: dict[str, Any] = {
        "packages": sorted(str(pin).casefold() for pin in side.own),
        "as_of": side.as_of and side.as_of.isoformat(),
    }
    if side.project:
        data = tomli.loads(side.project.text)
        inputs["project"] = digest(data.get("deps"), data.get("compat"))
    return inputs


def render(side: Side, minor: str, body: str, **facts: object) -> str:
    header = {"format": FORMAT, str(side.language): minor, "inputs": inputs_of(side), **facts}
    return f"{_HEADER}{json.dumps(header, default=str)}\n{body}"


def _paths(side: Side) -> Iterator[Path]:
    """The files that may be locks, in the order in which they win."""
    for folder in filter(None, (side.folder, side.project.folder if side.project else None)):
        for pattern in _PATTERNS[side.language]:
            yield from sorted(folder.glob(pattern))


def _read(path: Path, language: Language) -> Lock:
    try:
        text = read_text(path) if language is Language.PYTHON else read_toml(path, 2**24)[0]
        first, _, body = text.partition("\n")
        if first.startswith(_HEADER):
            header = json.loads(first.removeprefix(_HEADER))
            if header["format"] > FORMAT:
                raise SpecError(
                    [
                        Fault(
                            path, "", "was written by a newer repro-orchestrator; upgrade to use it"
                        )
                    ]
                )
            lock = Lock(path, body, header[language], {**header, "inputs": dict(header["inputs"])})
        elif language is Language.PYTHON:
            raise ValueError("its first line does not record its inputs")
        else:
            named = re.search(r"v(\d+\.\d+)", path.name)
            minor = named[1] if named else minor_of(tomli.loads(text).get("julia_version", "1.6"))
            lock = Lock(path, text, minor, {})
        if language is Language.JULIA:
            manifest_entries(lock.text)
            manifest_registries(lock.text)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"is not a usable lock ({error}); delete it and run `repro lock`"
        raise SpecError([Fault(path, "", problem)]) from None
    return lock


def locks_of(side: Side) -> dict[str, Lock]:
    """The lock for each runtime minor version."""
    locks: dict[str, Lock] = {}
    for path in _paths(side):
        lock = _read(path, side.language)
        locks.setdefault(lock.minor, lock)
    return locks


def covers(side: Side, lock: Lock) -> bool:
    """Whether a lock is the whole of a case's packages, and not only of the project beneath them."""
    return not side.project or lock.path.parent == side.folder or side.own == side.project.pins


def destination(side: Side, minor: str, *, shared: bool) -> Path:
    """Where `repro lock` writes. `shared` says that another case uses the same project with other inputs."""
    assert side.folder is not None
    if side.language is Language.PYTHON:
        return side.folder / f"python-{minor}.lock"
    project, present = side.project, locks_of(side).get(minor)
    folder = project.folder if project and side.own == project.pins and not shared else side.folder
    if present and present.path.parent in (folder, side.folder):
        return present.path
    return folder / (f"Manifest-v{minor}.toml" if (folder / _MANIFEST).exists() else _MANIFEST)


def own_sides(case: Case) -> tuple[Side, ...]:
    return make_request(case, {}, Deps.ERA, embedded=False).sides


def lock_faults(case: Case) -> Iterator[Fault]:
    for side in own_sides(case):
        try:
            locks = locks_of(side)
        except SpecError as error:
            yield from error.faults
            continue
        for lock in locks.values():
            if reason := _stale(side, lock):
                renew = f"repro lock {case.name}"
                yield Fault(
                    lock.path,
                    "",
                    f"the lock is stale: {reason}. Renew it with `{renew}`, or delete it",
                )


def _stale(side: Side, lock: Lock) -> str | None:
    whole = covers(side, lock)
    if lock.header and whole:
        now, then = inputs_of(side), lock.header["inputs"]
        if changed := [key for key in {**now, **then} if now.get(key) != then.get(key)]:
            return f"{' and '.join(changed)} changed since it was made"
    if side.language is Language.PYTHON:
        locked = {
            name_key(name): text
            for name, text in re.findall(r"^([\w.-]+)==(\S+)", lock.text, re.MULTILINE)
        }
        unmet = (
            pin
            for pin in side.own
            if pin.exact and not pin.marker and not is_release(pin.version, locked.get(pin.key, ""))
        )
        return next((f"it lacks {pin}" for pin in unmet), None)
    entries = {name_key(name): entry for name, entry in manifest_entries(lock.text).items()}
    if local := [name for name, entry in entries.items() if "path" in entry]:
        return f"it takes {local[0]} from a local path"
    project = tomli.loads(side.project.text) if side.project else {}
    project_pins = side.project.pins if side.project else ()
    for pin in side.own if whole else project_pins:
        if reason := _disagrees(pin, entries.get(pin.key), project if pin in project_pins else {}):
            return reason
    return None


def _disagrees(pin: Pin, entry: Mapping[str, Any] | None, project: Mapping[str, Any]) -> str | None:
    if entry is None:
        return f"it lacks {pin.name}"
    if str(project.get("deps", {}).get(pin.name, entry.get("uuid"))).lower() != entry.get("uuid"):
        return f"it has another UUID for {pin.name}"
    version, compat = str(entry.get("version")), project.get("compat", {}).get(pin.name)
    if "git-tree-sha1" not in entry or not parse_version(version):
        return None
    if pin.exact and not is_release(pin.version, version):
        return f"it has {pin.name} {version}, but the pin is {pin.version}"
    if compat and not compat_allows(compat, version):
        return f"it has {pin.name} {version}, but [compat] says {compat}"
    return None
