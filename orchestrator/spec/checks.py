"""Checks across keys and on the case's files.

They read the raw TOML and pass over values of the wrong type, which the models report. That way
one run lists every fault.
"""

import contextlib
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestrator.languages import definition_of, definitions, juliacall, language_of_script
from orchestrator.languages.suites import file_of, frameworks
from orchestrator.spec.models import BASE, VARIANTS
from orchestrator.spec.moves import runtime_named
from orchestrator.spec.scripts import apply_edits, read_script
from orchestrator.spec.settings import FLAG, clean_setting, flags_in, setting_named
from orchestrator.support.errors import did_you_mean
from orchestrator.support.vocabulary import COMPARED, Expect, Language, Outcome

MAX_CELLS = 100_000
_LONGEST_PATH = 200

Raw = Mapping[str, Any]
Problems = Iterator[tuple[str, str]]
"""Each key, and what is wrong with it."""


def check(raw: Raw, folder: Path) -> Problems:
    if not _has_a_language(raw):
        tables = " or a ".join(f"[{language}]" for language in Language)
        yield "", f"needs a {tables} table"
    if "tests" in raw:
        yield from _tests(raw, folder)
    else:
        yield from ((key, "is required") for key in ("script", "bug") if key not in raw)
    script_problem = _script_problem(raw.get("script"), raw, folder)
    if script_problem:
        yield "script", script_problem
    for language in sorted(Language):
        for key, problem in definition_of(language).check_table(_table(raw, language)):
            yield f"{language}.{key}", problem
    yield from _embedded_flags(f"{juliacall.GUEST}.flags", raw, {})
    yield from _judgeable("bug", raw.get("bug"), raw.get("correct"))
    variants = _table(raw, VARIANTS)
    for name in variants:
        yield from _variant(name, _table(variants, name), raw)
        yield from _variant_script(name, _table(variants, name), raw, folder)
    yield from _references(raw, {BASE: raw, **{name: _table(variants, name) for name in variants}})
    yield from _matrices(raw, [BASE, *variants])


def _tests(raw: Raw, folder: Path) -> Problems:
    """A test says itself what is right, and there is no script to edit or to compare."""
    if "script" in raw:
        yield "script", "a case has either a script or [tests], and not both"
    if "bug" not in raw and (raw.get("expect") != Expect.CORRECT or "affects" in raw):
        yield "bug", 'is required, unless the tests should pass: expect = "correct"'
    languages = [language for language in Language if language in raw]
    if len(languages) > 1 or not frameworks().keys() >= set(languages):
        yield "tests", f"needs one of the tables {' and '.join(f'[{x}]' for x in frameworks())}"
    for language in languages:
        for key in sorted(_table(raw, language).keys() & {"project", "driver"}):
            yield f"{language}.{key}", "does not apply to a case with [tests]"
    variants = _table(raw, VARIANTS)
    tables = {"": raw} | {f"{VARIANTS}.{name}.": _table(variants, name) for name in variants}
    for prefix, table in tables.items():
        if "script" not in table:
            for key in sorted(table.keys() & {"correct", "replace", "driver"}):
                yield prefix + key, "applies to a script, and not to [tests]"
            outcomes = [
                each.get("outcome") for each in _listed(table.get("bug")) if isinstance(each, dict)
            ]
            if any(each in COMPARED for each in outcomes):
                yield f"{prefix}bug", 'a test whose assertion fails has outcome = "error"'
    yield from _project(_table(raw, "tests"), folder)


def _project(tests: Raw, folder: Path) -> Problems:
    if not _is_path(tests.get("project")):
        return
    project = project_folder(tests["project"], folder)
    if not project.is_dir():
        yield "tests.project", f"there is no folder {project}"
        return
    for selector in filter(_is_path, _listed(tests.get("select"))):
        if not (path := project / file_of(selector)).exists():
            hint = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
            yield "tests.select", f"there is no {file_of(selector)} in {project}{hint}"


def project_folder(project: str, case_folder: Path) -> Path:
    return (case_folder / os.path.expanduser(project)).resolve()  # noqa: PTH111 - Path's raises


def _has_a_language(raw: Raw) -> bool:
    return any(language in raw for language in Language)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _is_path(script: object) -> bool:
    return isinstance(script, str) and "\0" not in script


def _script_problem(script: Any, raw: Raw, folder: Path) -> str | None:
    if not _is_path(script):
        return None
    name = Path(script)
    path, language = folder / name, language_of_script(name)
    if name.is_absolute() or ".." in name.parts or len(script) > _LONGEST_PATH:
        return f"{script!r} must be a file inside the case's folder"
    if not path.is_file():
        hint = did_you_mean(script, (each.name for each in folder.iterdir()))
        return f"no file {script!r} in the case's folder{hint}"
    may_lead_out = len(name.parts) > 1 or path.is_symlink()
    if may_lead_out and not path.resolve().is_relative_to(folder.resolve().parent):
        return f"{script!r} is a link that leaves the cases folder"
    if language is None:
        return f"{script!r} must end in {' or '.join(each.suffix for each in definitions())}"
    if language not in raw and _has_a_language(raw):
        return f"{script!r} needs a [{language}] table"
    return None


def _judgeable(key: str, bug: object, correct: object) -> Problems:
    says_what_is_right = isinstance(correct, dict) and correct.keys() - {"rtol", "atol"}
    symptoms = [symptom for symptom in _listed(bug) if isinstance(symptom, dict)]
    wrong = [each for each in symptoms if each.get("outcome") == Outcome.WRONG_RESULT]
    if not says_what_is_right and not all(
        each.keys() & {"prints", "match", "varies"} for each in wrong
    ):
        right = "[correct] with same_as, prints, stdout, numbers or error, to say what is right"
        yield key, f'outcome = "wrong_result" needs {right}; or `prints`, to say what is wrong'
    if sum(each.get("outcome") == Outcome.PERFORMANCE for each in symptoms) > 1:
        yield key, 'only one symptom may be "performance"; give the other to a variant'


def _named_references(table: Raw) -> dict[str, str]:
    """The variants that the case, or one variant, names as references, by key."""
    named = {"correct.same_as": _table(table, "correct").get("same_as")}
    for symptom in _listed(table.get("bug")):
        if isinstance(symptom, dict) and "than" in symptom:
            named["bug.than"] = symptom["than"]
    return {key: name for key, name in named.items() if isinstance(name, str)}


def _references(raw: Raw, variants: Mapping[str, Raw]) -> Problems:
    for owner, table in variants.items():
        prefix = "" if table is raw else f"{VARIANTS}.{owner}."
        for key, name in _named_references(table).items():
            if problem := _reference_problem(owner, name, variants):
                yield prefix + key, problem


def _reference_problem(owner: str, name: str, variants: Mapping[str, Raw]) -> str | None:
    if name not in variants:
        hint = did_you_mean(name, variants) or f"; add [{VARIANTS}.{name}]"
        return f"no variant {name!r}{hint}"
    if variants[owner].get("control") is True:
        return "a control cannot have a reference"
    if name == owner:
        return f"{name!r} cannot be its own reference; name a variant that runs it another way"
    reference = variants[name]
    if reference.get("control") is True:
        return f"{name!r} is a control, and a reference cannot be one; remove its `control`"
    if further := sorted(_named_references(reference).values()):
        kind = "a cycle" if owner in further else "a chain"
        return f"{name!r} has a reference itself, {further[0]!r}; references cannot form {kind}"
    if name != BASE and reference.get("expect") == Expect.BUG:
        return f"{name!r} expects the bug, and a reference has to be right"
    return None


def _embedded_flags(key: str, raw: Raw, variant: Raw) -> Problems:
    settings = {"script": raw.get("script"), **_table(raw, juliacall.GUEST), **variant}
    language = language_of_script(str(settings["script"]))
    flags = _listed(settings.get("flags"))
    for problem in juliacall.check_flags(language, settings.get("driver"), flags):
        yield key, problem


def _runtimes(key: str, moves: Raw, raw: Raw) -> Problems:
    """juliacall's Python can be moved without a table of its own."""
    for name in moves:
        language = runtime_named(name)
        if language and language not in raw and language is not juliacall.HOST:
            yield f"{key}.{name}", f"the case has no [{language}] table"


def _variant(name: str, variant: Raw, raw: Raw) -> Problems:
    key, control = f"{VARIANTS}.{name}", variant.get("control") is True
    if name == BASE:
        yield key, f"{BASE!r} is the name of the case itself; choose another"
    if control and variant.get("expect") == Expect.BUG:
        yield f"{key}.expect", "a control always expects correct"
    for setting in sorted(variant.keys() & {"flags", "driver"}):
        takers = [each for each in Language if setting in definition_of(each).table.model_fields]
        if any(language in raw for language in takers):
            yield from _embedded_flags(f"{key}.flags", raw, variant)
        else:
            tables = " or ".join(f"[{language}]" for language in takers)
            yield f"{key}.{setting}", f"only applies to a case with a {tables} table"
    if not control:
        correct = variant.get("correct", raw.get("correct"))
        yield from _judgeable(f"{key}.bug", variant.get("bug"), correct)
    yield from _runtimes(f"{key}.with", _table(variant, "with"), raw)


def _variant_script(name: str, variant: Raw, raw: Raw, folder: Path) -> Problems:
    key, script = f"{VARIANTS}.{name}", variant.get("script", raw.get("script"))
    edits = {old: str(new) for old, new in _table(variant, "replace").items()}
    if "script" not in variant and not edits:
        return
    problem = _script_problem(script, raw, folder)
    if problem and "script" in variant:
        yield f"{key}.script", problem
    if edits and _is_path(script) and not problem:
        yield from _edits(f"{key}.replace", edits, folder / script)


def _edits(key: str, edits: Mapping[str, str], script: Path) -> Problems:
    source, unique = read_script(script), {}
    for old, new in edits.items():
        rule = f"{old!r} must occur exactly once in {script.name}"
        if old not in source:
            hint = did_you_mean(old, (line.strip() for line in source.splitlines()))
            yield key, f"{rule}, but is not there{hint}"
        elif not old or source.find(old) != source.rfind(old):
            yield key, f"{rule}, not {max(2, source.count(old))} times"
        else:
            unique[old] = new
    try:
        apply_edits(source, unique)
    except ValueError as error:
        yield key, str(error)


def _table(raw: Raw, key: str) -> Raw:
    value = raw.get(key)
    return value if isinstance(value, dict) else {}


def _flag_axis(entries: list[Any], raw: Raw) -> Problems:
    """In a case with Julia, the flags are Julia's, whichever language the script is in."""
    flags: list[str] = []
    for entry in entries:
        with contextlib.suppress(ValueError):
            if setting_named("flags", entry):
                flags += flags_in({FLAG: clean_setting(FLAG, entry)})
    language = language_of_script(str(raw.get("script")))
    if juliacall.GUEST in raw:
        language = juliacall.GUEST
        yield from _embedded_flags("matrix.flags", raw, {"flags": flags})
    for flag in flags:
        try:
            if language:
                definition_of(language).table.check_flag(flag)
        except ValueError as error:
            yield "matrix.flags", str(error)


def _matrices(raw: Raw, variants: list[str]) -> Problems:
    cells = 0
    for table in _listed(raw.get("matrix")):
        if isinstance(table, dict):
            yield from _runtimes("matrix", table, raw)
            yield from _flag_axis(_listed(table.get("flags")), raw)
            for name in _listed(table.get(VARIANTS)):
                if isinstance(name, str) and name not in variants:
                    yield "matrix.variants", f"no variant {name!r}{did_you_mean(name, variants)}"
            cells += math.prod(
                len(_listed(axis)) for axis in {VARIANTS: variants, **table}.values()
            )
    if cells > MAX_CELLS:
        yield "matrix", f"makes {cells:,} cells; the limit is {MAX_CELLS:,}"
