"""Reading a virtual environment's folder, without running anything in it."""

import csv
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from orchestrator.envs import inventory
from orchestrator.versions.names import name_key


def site_packages(folder: Path) -> list[str]:
    return [str(path) for path in folder.glob("lib/python*/site-packages")]


def keeps_its_python(folder: Path) -> bool:
    """False for one that goes through uv's link to a series, which an older cache may hold."""
    lines = (
        (folder / "pyvenv.cfg").read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    )
    settings = dict(line.split(" = ", 1) for line in lines if " = " in line)
    installation = Path(settings["home"]).parent
    return not (installation.is_symlink() and installation.name.startswith("cpython-"))


def installed_versions(folder: Path) -> dict[str, str]:
    found = (each.metadata for each in distributions(path=site_packages(folder)))
    return {name_key(each["Name"]): each["Version"] for each in found}


def top_modules(folder: Path, packages: Iterable[str]) -> list[str]:
    """The modules that importing these packages means."""
    names = set()
    for package in packages:
        for distribution in distributions(name=package, path=site_packages(folder)):
            for file in distribution.files or ():
                top, *rest = file.parts
                if rest in ([], ["__init__.py"]):
                    names.add(top.removesuffix(".py"))
    return sorted(name for name in names - {"tests", "test", "setup"} if name.isidentifier())


def providers(folder: Path, modules: set[str]) -> set[str]:
    """The packages that hold some of these modules. Both are name keys."""
    found = set()
    for distribution in distributions(path=site_packages(folder)):
        tops = (name_key(file.parts[0].partition(".")[0]) for file in distribution.files or ())
        if not modules.isdisjoint(tops):
            found.add(name_key(distribution.name))
    return found


def edited_packages(folder: Path, before: int) -> list[str]:
    """The packages whose files are not the sizes that their wheels list.

    An edit to one environment reaches the next through uv's cache, since they are links into it.
    But some wheels list wrong sizes, so a file that was unpacked after `before` is taken as it is.
    """
    edited: set[str] = set()
    for name, sizes in _listed_sizes(folder).items():
        if inventory.size_of(name) not in sizes.values():
            path = Path(name)
            if not path.is_file() or path.stat().st_mtime_ns < before:
                edited.update(sizes)
    return sorted(edited)


def _listed_sizes(folder: Path) -> dict[str, dict[str, int]]:
    """For each file, its size by each package that owns it: two wheels may."""
    owners: dict[str, dict[str, int]] = {}
    for site in map(Path, site_packages(folder)):
        for record in site.glob("*.dist-info/RECORD"):
            package = record.parent.name.partition("-")[0]
            rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
            for name, *_, size in filter(None, rows):
                if size.isdigit():
                    owners.setdefault(f"{site}/{name}", {})[package] = int(size)
    return owners
