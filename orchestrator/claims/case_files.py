"""A draft as a case. In case.toml, each guess stands under a comment with its evidence."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import AoT, Array, Table

from orchestrator.claims.claim import Guess, Settings
from orchestrator.claims.draft import Declared, Draft, DraftVariant
from orchestrator.languages.dialect import dialects
from orchestrator.spec.case import CASE_FILE, Case, checked_case
from orchestrator.spec.models import BASE, PLACEHOLDER, VARIANTS, Correct, Symptom
from orchestrator.support.errors import UsageError
from orchestrator.support.text import clip, printable
from orchestrator.support.toml import toml_string
from orchestrator.support.vocabulary import Outcome
from orchestrator.versions.releases import ANY

_LONGEST_LINE = 300
_DRAFTED = "Drafted by `repro import`. Check each guess, and read the scripts before you run them."
_UNDECLARED = Declared(
    Symptom(outcome=Outcome.ERROR, match=PLACEHOLDER),
    "Not found. `repro accept` writes the failure that the case shows."
    " For a wrong answer, first say what is right under [correct].",
)
_OFFERED = "The report gives versions of these too. If the bug does not show, pin them."

_Parent = TOMLDocument | Table


def _plain(text: str) -> str:
    line = " ".join(text[: 4 * _LONGEST_LINE].split())
    return clip(printable(line), _LONGEST_LINE)


def _comment(parent: _Parent, *lines: str) -> None:
    for line in filter(None, lines):
        parent.add(tomlkit.comment(_plain(line)))


def _put(parent: _Parent, key: str, value: Any, *why: str) -> None:
    _comment(parent, *why)
    parent[key] = toml_string(value) if isinstance(value, str) else value


def _table(keys: Mapping[str, Any], *why: str) -> Table:
    table = tomlkit.table(is_super_table=False)
    _comment(table, *why)
    for key, value in keys.items():
        _put(table, key, value)
    return table


def _keys(model: Symptom | Correct) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_defaults=True)


def _declare(parent: _Parent, bug: Declared) -> None:
    parent["bug"] = _table(_keys(bug.symptom), bug.why)
    if bug.correct:
        parent["correct"] = _table(_keys(bug.correct), bug.right_by and f"from {bug.right_by}")


def _flags(parent: _Parent, settings: Settings) -> None:
    if settings.flags:
        _put(parent, "flags", list(settings.flags), settings.why)


def _env(parent: _Parent, settings: Settings) -> None:
    if settings.env:
        parent["env"] = _table(settings.env, settings.why)


def _requirement(guess: Guess) -> str:
    exactly = "" if guess.version == ANY else f"=={guess.version}"
    return guess.requirement or guess.name + exactly


def _requirements(guesses: Sequence[Guess], offered: Sequence[Guess]) -> Array:
    array = tomlkit.array()
    for guess in guesses:
        for why in guess.why:
            array.add_line(comment=_plain(why))
        array.add_line(toml_string(_requirement(guess)))
    lines = [f"{json.dumps(_requirement(guess))}, # {guess.why[0]}" for guess in offered]
    for line in lines and [_OFFERED, *lines]:
        array.add_line(comment=_plain(line))
    array.add_line(indent="")
    return array


def _versions(guesses: Sequence[Guess], offered: Sequence[Guess] = ()) -> Table:
    table = _table({})
    for guess in guesses:
        _put(table, guess.name, guess.version, *guess.why)
    if offered:
        _comment(table, _OFFERED, *(f'{e.name} = "{e.version}" # {e.why[0]}' for e in offered))
    return table


def _environment(draft: Draft) -> Table:
    table = _table({"version": draft.runtime.version}, *draft.runtime.why)
    _flags(table, draft.settings)
    if draft.dated:
        _put(table, "as_of", draft.dated.day, draft.dated.why)
    if draft.packages or draft.companions:
        listed = _requirements if dialects()[draft.language].uses_requirements else _versions
        table["packages"] = listed(draft.packages, draft.companions)
    return table


def _script_of(variant: DraftVariant, draft: Draft) -> str:
    stem = variant.name.replace("-", "_")
    return str(PurePosixPath(draft.script).with_stem(stem))


def _prints_something_else(variant: DraftVariant, bug: Declared | None) -> bool:
    judges_stdout = bug and bug.correct and bug.correct.judges_stdout and variant != bug.reference
    return bool(judges_stdout) and variant.source is not None


def _variants(draft: Draft) -> list[DraftVariant]:
    reference = draft.bug.reference if draft.bug else None
    return [*filter(None, [reference]), *draft.variants]


def _variant(variant: DraftVariant, draft: Draft) -> Table:
    table = _table({}, *variant.notes)
    if variant.source is not None:
        _put(table, "script", _script_of(variant, draft))
    if variant.edits:
        table["replace"] = tomlkit.inline_table()
        table["replace"].update(variant.edits)
    if variant.works:
        _put(table, "expect", "correct")
    _flags(table, variant.settings)
    _env(table, variant.settings)
    if variant.bug:
        _declare(table, variant.bug)
    if variant.numbers:
        held = {"numbers": list(variant.numbers), "rtol": 1e-4, "atol": 1e-9}
        table["correct"] = _table(held, "what it printed here, twice")
    elif "correct" not in table and _prints_something_else(variant, draft.bug):
        table["correct"] = _table({}, "Another program need not print what the case's should.")
    if variant.moves:
        table["with"] = _versions(variant.moves)
    return table


def _matrix(newest: Mapping[str, str]) -> AoT:
    axes = {name: [version] for name, version in newest.items()}
    return AoT([_table({}, "at its pins"), _table({VARIANTS: [BASE], **axes}, "and at the newest")])


def _document(draft: Draft, name: str, heading: str) -> TOMLDocument:
    case = tomlkit.document()
    _comment(case, heading)
    for label, items in (("Not found:", draft.missing), ("Changes to the program:", draft.changes)):
        if items:
            _comment(case, label, *(f"- {each}" for each in items))
    case.add(tomlkit.nl())
    _put(case, "title", _plain(draft.title or "").strip() or name)
    if draft.url:
        _put(case, "url", draft.url)
    _put(case, "script", draft.script)
    _put(case, "trusted", False, "A stranger's code: it is confined, unless you pass --trust.")
    if draft.sandbox:
        _put(case, "sandbox", True)
    if draft.timeout:
        _put(case, "timeout", draft.timeout)
    if draft.repeat > 1:
        _put(case, "repeat", draft.repeat, draft.repeated_for)
    if draft.watch.affects:
        case["affects"] = tomlkit.inline_table()
        case["affects"].update(draft.watch.affects)
    _env(case, draft.settings)
    case[str(draft.language)] = _environment(draft)
    if julia := draft.embedded:
        case[julia.name] = _table({"version": julia.version}, *julia.why)
    _declare(case, draft.bug or _UNDECLARED)
    if _variants(draft):
        variants = tomlkit.table(is_super_table=True)
        variants.update({each.name: _variant(each, draft) for each in _variants(draft)})
        case["variants"] = variants
    if draft.watch.newest:
        case["matrix"] = _matrix(draft.watch.newest)
    return case


def _program_files(draft: Draft) -> dict[str, str]:
    files: dict[str, str] = {}
    for variant in _variants(draft):
        files |= variant.files
        if variant.source is not None:
            files[_script_of(variant, draft)] = variant.source
    return files | dict(draft.files)


def render(draft: Draft, name: str, heading: str = _DRAFTED) -> dict[str, str]:
    """Each file's name and text."""
    return {**_program_files(draft), CASE_FILE: _document(draft, name, heading).as_string()}


def case_in(folder: Path, draft: Draft) -> Case:
    """The case that `render` would make. Only the program's files are written, to a new folder."""
    write_case(folder, _program_files(draft))
    return checked_case(_document(draft, folder.name, "").unwrap(), folder)


def check_case_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,59}", name):
        raise UsageError(
            f"--name {name}: use up to 60 letters, digits and . _ + -,"
            " and start with a letter or a digit"
        )


def write_case(folder: Path, files: Mapping[str, str]) -> None:
    """All of the case, or none of it."""
    try:
        folder.mkdir(parents=True)
        try:
            for name, text in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from None
