"""Package names, which match in any case and with any separator."""

import re
from collections.abc import Mapping

from orchestrator.support.vocabulary import Language

_NAME = re.compile(rf"(?:(?:{'|'.join(Language)}):)?[^\W_][\w.-]{{0,127}}")
"""A language and a colon may stand ahead of it, to say whose package it is."""


def name_key(name: str) -> str:
    """One spelling for a package name, whatever its case and separators."""
    return re.sub(r"[-_.]+", "-", name.casefold().removesuffix(".jl"))


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a package name")
    return name


def version_of(name: str, versions: Mapping[str, str]) -> str | None:
    """Look a package up under any of its spellings."""
    name = name.rpartition(":")[2]
    key = name_key(name)
    return versions.get(name) or next(
        (found for other, found in versions.items() if name_key(other) == key), None
    )
