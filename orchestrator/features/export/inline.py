"""A Python script that carries its own environment, as PEP 723 says."""

import re

import tomlkit

from orchestrator.envs.environment import Part
from orchestrator.spec.cells import Cell
from orchestrator.support.text import redact
from orchestrator.versions.releases import minor_of

_BLOCK = re.compile(r"^# /// script\n(?:#(?: .*)?\n)*# ///$\n?", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?")


def requirements(part: Part) -> list[str]:
    """Every package, indirect ones too: what is left open would resolve to today's release."""
    commits = part.resolution.commits
    return [
        f"{name} @ {redact(commits[name])}" if name in commits else f"{name}=={version}"
        for name, version in sorted(part.versions.items())
    ]


def python_version(cell: Cell, part: Part) -> str:
    """The series, which more people can obtain, unless the case asks for one release of it."""
    exact = cell.request.python and cell.request.python.runtime.count(".") > 1
    return part.runtime.version if exact else minor_of(part.runtime.version)


def with_metadata(cell: Cell, part: Part) -> str:
    """The script with a block for this environment, in place of any that it had."""
    dependencies = tomlkit.array()
    dependencies.extend(requirements(part))
    table = {
        "requires-python": f"=={python_version(cell, part)}.*",
        "dependencies": dependencies.multiline(True),
    }
    block = "".join(
        f"# {line}\n" for line in ("/// script", *tomlkit.dumps(table).splitlines(), "///")
    )
    source = _BLOCK.sub("", cell.source)
    cut = preamble.end() if (preamble := _PREAMBLE.match(source)) else 0
    # Without the empty line, a comment at the top of the script would read as part of the block.
    return f"{source[:cut]}{block}\n{source[cut:]}"
