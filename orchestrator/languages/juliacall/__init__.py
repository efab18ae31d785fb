"""Julia inside Python: when a cell is embedded, and what its script then needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.languages.definition import Installation
from orchestrator.languages.julia.table import JuliaTable
from orchestrator.languages.table import LanguageTable
from orchestrator.support.vocabulary import Driver, Language

HOST = Language.PYTHON
GUEST = Language.JULIA
JULIACALL = "juliacall"
DEFAULT_PYTHON = "3.12"
"""The Python that embeds Julia when a case has no [python] table."""
DRIVER = Path(__file__).with_name("embed_julia.py")

_SHORT = {"-O": "optimize", "-t": "threads", "-p": "procs", "-J": "sysimage"}
_LONG = (
    "check-bounds",
    "compile",
    "compiled-modules",
    "depwarn",
    "heap-size-hint",
    "inline",
    "min-optlevel",
    "warn-overwrite",
    *_SHORT.values(),
)


def driver_of(table: LanguageTable | None) -> Driver:
    """The driver that a case's [julia] table asks for."""
    return table.driver if isinstance(table, JuliaTable) else Driver.PROCESS


def is_embedded(script: Language, driver: Driver) -> bool:
    """In a case with a [julia] table, whether a script runs with Julia inside Python."""
    return script is HOST or (script is GUEST and driver == Driver.JULIACALL)


def options(flags: Iterable[str]) -> dict[str, str]:
    """The environment variables that have the effect of these flags of Julia's."""
    settings = {}
    for flag in flags:
        name, _, value = flag.removeprefix("--").partition("=")
        if flag[:2] in _SHORT:
            name, value = _SHORT[flag[:2]], flag[2:]
        if name not in _LONG or not value:
            known = ", ".join(f"--{each}=" for each in sorted(_LONG))
            raise ValueError(f"juliacall cannot pass {flag!r} to Julia; it takes {known}")
        settings[f"PYTHON_JULIACALL_{name.upper().replace('-', '_')}"] = value
    return settings


def check_flags(script: Language | None, driver: Any, flags: Iterable[Any]) -> Iterator[str]:
    """What is wrong with the flags of a cell that is embedded. The values are raw TOML."""
    if is_embedded(script or GUEST, driver):
        try:
            options(map(str, flags))
        except ValueError as error:
            yield str(error)


def variables(
    installed: Mapping[Language, Installation], flags: Sequence[str], *, embedded: bool
) -> dict[str, str]:
    """What makes each language call the case's own copy of the other."""
    if HOST not in installed or GUEST not in installed:
        return {}
    settings = {"JULIA_PYTHONCALL_EXE": installed[HOST].executable}
    if not embedded:
        return settings
    return {
        **settings,
        "PYTHON_JULIACALL_EXE": installed[GUEST].executable,
        "PYTHON_JULIACALL_PROJECT": installed[GUEST].folder,
        "PYTHON_JULIACALL_STARTUP_FILE": "no",
        # Without Julia's handlers, a crash in its collector leaves an empty log.
        "PYTHON_JULIACALL_HANDLE_SIGNALS": "yes",
        **options(flags),
    }
