"""A Julia project folder, as far as a case depends on it."""

import re
from pathlib import Path

from packaging.version import Version

from orchestrator.languages.side import Project
from orchestrator.support.errors import Fault, SpecError, did_you_mean
from orchestrator.support.toml import read_toml
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import ANY
from orchestrator.versions.sources import GitRef, clean_version

PROJECTS_FOLDER = "julia_envs"
PROJECT_FILE = "Project.toml"
PREFERENCES_FILE = "LocalPreferences.toml"

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def find_project(name: str, case_file: Path) -> Project:
    case = case_file.parent
    shared = case.resolve().parent.parent / PROJECTS_FOLDER
    # A case may be reached through a link, or may be a link: look beside both.
    for folder in (
        shared / name,
        case.absolute().parent.parent / PROJECTS_FOLDER / name,
        case / name,
    ):
        if "\0" not in name and len(name) < 250 and (folder / PROJECT_FILE).is_file():
            return _read(folder.resolve())
    hint = did_you_mean(name, (path.parent.name for path in shared.glob(f"*/{PROJECT_FILE}")))
    problem = f"no {name}/{PROJECT_FILE} in {shared} or in the case's folder{hint}"
    raise SpecError([Fault(case_file, "julia.project", problem)])


def _read(folder: Path) -> Project:
    """Each of [deps] is a pin: exact if [compat] says `=X.Y.Z` or [sources] names a revision."""
    file = folder / PROJECT_FILE
    text, data = read_toml(file)
    tables = [data.get(name, {}) for name in ("deps", "compat", "sources")]
    if not all(isinstance(table, dict) for table in tables):
        raise SpecError([Fault(file, "", "deps, compat and sources must be tables")])
    deps, compat, sources = tables
    pins, faults = [], []
    for name, uuid in deps.items():
        try:
            if not _UUID.fullmatch(str(uuid)):
                raise ValueError(f"{uuid!r} is not a UUID")
            pins.append(Pin(name, _pinned(compat.get(name), sources.get(name))))
        except ValueError as error:
            faults.append(Fault(file, name, str(error)))
    if faults:
        raise SpecError(faults)
    preferences = folder / PREFERENCES_FILE
    return Project(
        folder, text, read_toml(preferences)[0] if preferences.is_file() else "", tuple(pins)
    )


def _pinned(compat: object, source: object) -> str:
    if source is not None:
        if not isinstance(source, dict) or not source.keys() >= {"url", "rev"}:
            raise ValueError(
                "[sources] needs a url and a rev: "
                "a local path would not be the same on another machine"
            )
        return clean_version(str(GitRef(source["url"], source["rev"], source.get("subdir", ""))))
    if compat is None:
        return ANY
    compat_allows(str(compat), "0")
    exact = re.fullmatch(r"\s*=\s*v?(\d+\.\d+\.\d+)\s*", str(compat))
    return exact[1] if exact else ANY


def compat_allows(compat: str, version: str) -> bool:
    """Whether a [compat] entry, in Pkg's own notation, admits a version."""
    release = _padded(Version(version).release)
    bounds = [_bounds(clause.strip()) for clause in compat.split(",")]
    return any(low <= release < high for low, high in bounds)


def _padded(parts: tuple[int, ...]) -> tuple[int, ...]:
    return (*parts, 0, 0)[:3]


def _bounds(clause: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    number = r"v?(\d+(?:\.\d+){0,2})"
    found = re.fullmatch(rf"(\^|~|=|<|>=|≥|)\s*{number}(?:\s+-\s+{number})?", clause)
    if not found:
        raise ValueError(f"{clause!r} is not a version bound that Pkg knows")
    operator, low = found[1], tuple(map(int, found[2].split(".")))
    if operator == "<":
        return (0, 0, 0), _padded(low)
    if operator in (">=", "≥"):
        return _padded(low), (2**63,)
    if found[3]:
        fixed = tuple(map(int, found[3].split(".")))
    elif operator == "=":
        fixed = _padded(low)
    else:
        significant = next((index + 1 for index, part in enumerate(low) if part), len(low))
        fixed = low[: max(significant, 2) if operator == "~" else significant]
    return _padded(low), _padded((*fixed[:-1], fixed[-1] + 1))
