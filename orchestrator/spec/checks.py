"""Checks across keys and on the case's files.

They read the raw TOML and pass over values of the wrong type, which the models report. That way one run lists
every fault.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestrator.spec.flags import juliacall_options
from orchestrator.spec.models import BASE, VARIANTS
from orchestrator.spec.versions import parse_requirement
from orchestrator.support.errors import did_you_mean
from orchestrator.support.files import read_text
from orchestrator.support.vocabulary import Driver, Expect, Language
from orchestrator.versions.names import name_key

MAX_CELLS = 100_000
LANGUAGE_OF = {".py": Language.PYTHON, ".jl": Language.JULIA}

Raw = Mapping[str, Any]
Problems = Iterator[tuple[str, str]]


def read_script(path: Path) -> str:
    return read_text(path, errors="surrogateescape")


def apply_edits(source: str, edits: Mapping[str, str]) -> str:
    """Make all the edits at once, so that none sees another's text."""
    pieces, done = [], 0
    for start, old in sorted((source.index(old), old) for old in edits):
        if start < done:
            raise ValueError(f"{old!r} overlaps another key")
        pieces += [source[done:start], edits[old]]
        done = start + len(old)
    return "".join([*pieces, source[done:]])


def check(raw: Raw, folder: Path) -> Problems:
    if "python" not in raw and "julia" not in raw:
        yield "", "needs a [python] or a [julia] table"
    script_problems = list(_script("script", raw.get("script"), raw, folder))
    yield from script_problems
    yield from _duplicates(raw)
    yield from _embedded_flags("julia.flags", raw, {})
    yield from _judgeable("bug", raw.get("bug"), raw.get("correct"))
    variants = _table(raw, VARIANTS)
    for name in variants:
        yield from _variant(name, _table(variants, name), raw, folder, sound=not script_problems)
    yield from _matrices(raw, [BASE, *variants])


def _table(raw: Raw, key: str) -> Raw:
    value = raw.get(key)
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _script(key: str, script: object, raw: Raw, folder: Path) -> Problems:
    if not isinstance(script, str) or "\0" in script:
        return
    name = Path(script)
    path, language = folder / name, LANGUAGE_OF.get(name.suffix)
    if name.is_absolute() or ".." in name.parts or len(script) > 200:
        yield key, f"{script!r} must be a file inside the case's folder"
    elif not path.is_file():
        yield (
            key,
            f"no file {script!r} in the case's folder{did_you_mean(script, (p.name for p in folder.iterdir()))}",
        )
    elif (len(name.parts) > 1 or path.is_symlink()) and not path.resolve().is_relative_to(
        folder.resolve().parent
    ):
        yield key, f"{script!r} is a link that leaves the cases folder"
    elif language is None:
        yield key, f"{script!r} must end in .py or .jl"
    elif language not in raw and ("python" in raw or "julia" in raw):
        yield key, f"{script!r} needs a [{language}] table"


def _duplicates(raw: Raw) -> Problems:
    pins = []
    for text in map(str, _listed(_table(raw, "python").get("packages"))):
        if (
            text.lstrip().casefold().startswith("python")
        ):  # parsing is slow, and the models have done it once
            with contextlib.suppress(ValueError):
                pins.append(parse_requirement(text))
    # Two Python requirements on one package are legal, and the resolver says whether they conflict.
    names = [name_key(name) for name in _table(_table(raw, "julia"), "packages")]
    for name in {name for name in names if names.count(name) > 1}:
        yield "julia.packages", f"{name!r} is named twice"
    if any(pin.key == "python" for pin in pins):
        yield "python.packages", "Python's own version belongs in python.version"


def _judgeable(key: str, bug: object, correct: object) -> Problems:
    says_what_is_right = isinstance(correct, dict) and correct.keys() - {"rtol", "atol"}
    outcomes = [symptom.get("outcome") for symptom in _listed(bug) if isinstance(symptom, dict)]
    if "wrong_result" in outcomes and not says_what_is_right:
        yield (
            key,
            'outcome = "wrong_result" needs [correct] with stdout, numbers or error, to say what is right',
        )


def _embedded_flags(key: str, raw: Raw, variant: Raw) -> Problems:
    julia = _table(raw, "julia")
    in_python = str(variant.get("script", raw.get("script"))).endswith(".py")
    if in_python or variant.get("driver", julia.get("driver")) == Driver.JULIACALL:
        try:
            juliacall_options(
                [str(flag) for flag in _listed(variant.get("flags", julia.get("flags")))]
            )
        except ValueError as error:
            yield key, str(error)


def _runtimes(key: str, moves: Raw, raw: Raw) -> Problems:
    for name in moves:
        if name.casefold() == "julia" and "julia" not in raw:
            yield f"{key}.{name}", "the case has no [julia] table"


def _variant(name: str, variant: Raw, raw: Raw, folder: Path, *, sound: bool) -> Problems:
    """`sound` says whether the case's own script passed its checks."""
    key = f"{VARIANTS}.{name}"
    if name == BASE:
        yield key, f"{BASE!r} is the name of the case itself; choose another"
    if variant.get("control") is True and variant.get("expect") == Expect.BUG:
        yield f"{key}.expect", "a control always expects correct"
    for julia_key in sorted(variant.keys() & {"flags", "driver"}):
        if "julia" not in raw:
            yield f"{key}.{julia_key}", "only applies to a case with a [julia] table"
        else:
            yield from _embedded_flags(f"{key}.flags", raw, variant)
    if variant.get("control") is not True and variant.keys() & {"bug", "correct"}:
        bug, correct = (variant.get(part, raw.get(part)) for part in ("bug", "correct"))
        yield from _judgeable(f"{key}.bug", variant.get("bug") and bug, correct)
    yield from _runtimes(f"{key}.with", _table(variant, "with"), raw)
    script = variant.get("script", raw.get("script"))
    if "script" in variant:
        script_problems = list(_script(f"{key}.script", script, raw, folder))
        yield from script_problems
        sound = not script_problems
    edits = {old: str(new) for old, new in _table(variant, "replace").items()}
    if edits and isinstance(script, str) and "\0" not in script and sound:
        yield from _edits(f"{key}.replace", edits, folder / script)


def _edits(key: str, edits: Mapping[str, str], script: Path) -> Problems:
    source = read_script(script)
    unique = {
        old: new for old, new in edits.items() if old and 0 <= source.find(old) == source.rfind(old)
    }
    for old in edits:
        if old not in source:
            hint = did_you_mean(old, (line.strip() for line in source.splitlines()))
            yield key, f"{old!r} must occur exactly once in {script.name}, but is not there{hint}"
        elif old not in unique:
            yield (
                key,
                f"{old!r} must occur exactly once in {script.name}, not {max(2, source.count(old))} times",
            )
    try:
        apply_edits(source, unique)
    except ValueError as error:
        yield key, str(error)


def _matrices(raw: Raw, variants: list[str]) -> Problems:
    cells = 0
    for table in _listed(raw.get("matrix")):
        if isinstance(table, dict):
            yield from _runtimes("matrix", table, raw)
            for name in _listed(table.get(VARIANTS)):
                if isinstance(name, str) and name not in variants:
                    yield "matrix.variants", f"no variant {name!r}{did_you_mean(name, variants)}"
            cells += math.prod(
                len(_listed(axis)) for axis in {VARIANTS: variants, **table}.values()
            )
    if cells > MAX_CELLS:
        yield "matrix", f"makes {cells:,} cells; the limit is {MAX_CELLS:,}"
