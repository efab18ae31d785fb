"""Package names, versions, pins and ranges, as a case writes them."""

import re
from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement

from orchestrator.support.vocabulary import Language
from orchestrator.versions.dates import DATE, clean_date
from orchestrator.versions.names import check_name, name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.releases import ANY, LATEST, parse_version
from orchestrator.versions.sources import clean_version, parse_git

OLDEST_RUNTIME = {Language.PYTHON: (3, 8), Language.JULIA: (1, 6)}


def clean_runtime(language: Language, value: object) -> str:
    text = clean_version(value)
    if text in (LATEST, ANY):
        return LATEST
    version, oldest = parse_version(text), OLDEST_RUNTIME[language]
    if version is None:
        raise ValueError(f'{language} itself must be a release or "latest"')
    if version.release[:2] < oldest[: len(version.release)]:
        raise ValueError(
            f"{language} {text} is too old: the oldest supported is {oldest[0]}.{oldest[1]}"
        )
    return text


def clean_move(name: str, value: object) -> tuple[str, str]:
    """One entry of `with`, `--with` or a matrix."""
    key = check_name(name).casefold()
    if key == DATE:
        return key, clean_date(value).isoformat()
    if key in tuple(Language):
        return key, clean_runtime(Language(key), value)
    return name, clean_version(value)


def make_pin(language: Language, name: str, version: str) -> Pin:
    if language is Language.PYTHON:
        return Pin(name_key(name), version)
    name = name.removesuffix(".jl")
    # As in Pkg, "0.13" is a series and not the release 0.13.0.
    return (
        Pin(name, ANY, f"=={version}.*")
        if re.fullmatch(r"\d+(\.\d+)?", version)
        else Pin(name, version)
    )


def parse_requirement(text: str) -> Pin:
    """An entry of `[python] packages`: PEP 508, and also `name==latest` and `name==*`."""
    loose = re.fullmatch(r"(.+?)\s*==\s*(latest|\*)\s*", text)
    try:
        requirement = Requirement(loose[1] if loose else text)
    except InvalidRequirement:
        guess = re.fullmatch(r"\s*([\w.-]+)(?:\s*=\s*|\s+)v?(\d\S*)\s*", text)
        hint = f"; did you mean '{guess[1]}=={guess[2]}'?" if guess else ""
        raise ValueError(f'{text!r} is not a requirement such as "numpy==2.3.0"{hint}') from None
    pin = Pin(
        name_key(requirement.name),
        extras=tuple(sorted(requirement.extras)),
        marker=str(requirement.marker or ""),
    )
    if loose:
        return replace(pin, version=loose[2])
    if requirement.url:
        return replace(pin, version=str(parse_git(requirement.url)))
    exact = [
        each
        for each in requirement.specifier
        if each.operator in ("==", "===") and "*" not in each.version
    ]
    if exact and requirement.specifier.contains(exact[0].version, prereleases=True):
        return replace(pin, version=clean_version(exact[0].version))
    return replace(pin, within=str(requirement.specifier))
