"""Describing the public surface as a user meets it. fixtures/surface.json is the release's.

Most descriptions map a path, such as `results[].verdict`, to the things that are true of it.
"""

import enum
import inspect
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from unittest import mock

import pydantic
import pytest

from orchestrator import api
from tests.released.stored import FIXTURES
from tests.support.command import ROOT
from tests.support.server import closed_url

KINDS = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    datetime: "datetime",
    date: "date",
    Path: "path",
    list: "list",
    tuple: "tuple",
    Mapping: "table",
}
MODEL_METHODS = ("model_copy", "model_dump", "model_dump_json", "model_validate_json")
JSON_COMMANDS = {
    "run": "run lookup -j 2 --json -",
    "matrix": "matrix lookup --shard 1/1 --resume --json -",
    "matrix --baseline": "matrix lookup --variant base --with app=1.4 --baseline old.json --json -",
    "bisect": "bisect lookup --over app --json -",
    "reduce": "reduce lookup --out small.py --json -",
    "report": "report shard-1.json shard-2.json bisect.json --baseline old.json --json -",
    "history": "history lookup --json -",
    "list": "list --json -",
    "plan": "plan lookup --shards 2 --github",
    "classify": "classify crash.log --exit-code 1 --json -",
}


def removals(released, current):
    """What was true of a path in the release, and no longer is.

    A null may be filled in, and what was required may become optional.
    """
    return [
        f"{path}: {fact}"
        for path, facts in released.items()
        for fact in facts
        if path not in current or fact not in ("null", "required", *current[path])
    ]


def new_demands(released, current):
    """What is required now, and was not. A new table or method may require what it likes."""
    required = (path for path, facts in current.items() if "required" in facts)
    owners = {path: re.sub(r"\(\w+\)$|\.\w+$", "", path) for path in required}
    old = (path for path, owner in owners.items() if owner == path or owner in released)
    return [path for path in old if "required" not in released.get(path, ())]


def _by_path(facts):
    found = defaultdict(set)
    for path, fact in facts:
        found[path].add(fact)
    return {path: sorted(found[path]) for path in sorted(found)}


def _kind(value):
    return next((name for kind, name in KINDS.items() if isinstance(value, kind)), "object")


def _entries(help_text, heading):
    """The entries under one heading of a help, each as its first column and the rest."""
    section = re.search(rf"^{heading}:\n((?:  .*\n)+)", help_text, re.MULTILINE)
    for entry in re.split(r"^  (?=\S)", section[1], flags=re.MULTILINE)[1:] if section else ():
        first, *rest = re.split(r"\s{2,}|\n", entry)
        yield first, " ".join(rest)


def _value_facts(first, rest):
    choices = re.search(r"<(\w+(?:\|\w+)+)>", first)
    yield from (f"accepts {choice}" for choice in (choices[1].split("|") if choices else ()))
    if default := re.search(r"\[default: ([^\];]+)", rest):
        yield f"defaults to {default[1]}"
    if "required]" in rest:
        yield "required"


def _command_facts(help_text):
    for name, _ in _entries(help_text, "Commands"):
        yield name, "command"
    for place, (first, rest) in enumerate(_entries(help_text, "Arguments"), start=1):
        facts = ["positional", *_value_facts(first, rest)]
        facts += ["takes several"] if "..." in first else []
        yield from ((f"argument {place}", fact) for fact in facts)
    for first, rest in _entries(help_text, "Options"):
        words = first.replace(",", " ").replace(" / ", " ").split()
        takes = "takes no value" if words[-1].startswith("-") else "takes a value"
        for flag in (word for word in words if word.startswith("-")):
            yield from ((flag, fact) for fact in (takes, *_value_facts(first, rest)))


def of_command(repro, command):
    """`command` is such as `repro` or `repro run`."""
    done = repro(*command.split()[1:], "--help")
    assert done.code == 0, done
    return _by_path(_command_facts(done.stdout))


def nox(repro, *args):
    repro.put_on_path(sys.executable)
    argv = [sys.executable, "-m", "nox", "--no-venv", "-f", ROOT / "noxfile.py", *args]
    return subprocess.run(argv, cwd=repro.folder, env=repro.env, capture_output=True, text=True)


def of_nox(repro):
    listed = json.loads(nox(repro, "--list", "--json").stdout)
    return {each["session"]: ["exists", *(f"tag {t}" for t in each["tags"])] for each in listed}


def _json_facts(value, path):
    yield path, _kind(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _json_facts(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _json_facts(inner, f"{path}[]")


def of_json(repro, name):
    done = repro(*JSON_COMMANDS[name].split())
    return _by_path([("exit code", str(done.code)), *_json_facts(done.json, "$")])


def _schema_facts(node, path, definitions):
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    if "type" in node:
        yield path, node["type"]
    yield from ((path, f"accepts {word}") for word in node.get("enum", ()))
    yield from ((f"{path}.{key}", "required") for key in node.get("required", ()))
    inner = [(f"{path}.{key}", each) for key, each in node.get("properties", {}).items()]
    inner += [(path, each) for each in node.get("anyOf", ()) if each.keys() != {"required"}]
    inner += [(f"{path}[]", node.get("items")), (f"{path}.*", node.get("additionalProperties"))]
    for inner_path, each in inner:
        if isinstance(each, dict):
            yield from _schema_facts(each, inner_path, definitions)


def of_schema(repro):
    schema = repro("schema").json
    return _by_path(_schema_facts(schema, "$", schema["$defs"]))


def _attributes(value):
    """Public attributes and methods, without those that every model or exception inherits."""
    inherited = dir(Exception if isinstance(value, Exception) else pydantic.BaseModel)
    names = [name for name in dir(value) if not name.startswith("_") and name not in inherited]
    return {name: getattr(value, name) for name in names}


def _signature_facts(function, path):
    yield path, "callable"
    for place, each in enumerate(inspect.signature(function).parameters.values(), start=1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        where = f"{path}({each.name})"
        if each.kind is not each.KEYWORD_ONLY:
            yield where, f"by position {place}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield where, "by keyword"
        if each.default is each.empty:
            yield where, "required"
        else:
            yield where, f"defaults to {json.dumps(each.default, default=str)}"


def _member_facts(members, path):
    return ((path, f"member {member.name} = {member.value}") for member in members)


def _object_facts(value, path):
    for name, inner in _attributes(value).items():
        yield from _attribute_facts(inner, f"{path}.{name}")
    yield from ((f"{path}.{name}", "callable") for name in MODEL_METHODS if hasattr(value, name))


def _attribute_facts(value, path):
    """Only exported classes are named: the others may be renamed and moved."""
    exported = (api.Result, api.Outcome, api.Verdict)
    if inspect.ismethod(value):
        yield from _signature_facts(value, path)
        return
    yield path, _kind(value)
    if isinstance(value, exported):
        yield from ((path, kind.__name__) for kind in exported if isinstance(value, kind))
    elif isinstance(value, enum.Enum):
        yield from _member_facts(type(value), path)
    elif isinstance(value, Mapping):
        for inner in value.values():
            yield from _attribute_facts(inner, f"{path}.*")
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _attribute_facts(inner, f"{path}[]")
    elif _kind(value) == "object":
        yield from _object_facts(value, path)


def _name_facts(name):
    value = getattr(api, name)
    yield name, "exported"
    if inspect.isfunction(value):
        yield from _signature_facts(value, name)
    elif issubclass(value, enum.Enum):
        yield from _member_facts(value, name)
    elif issubclass(value, Exception):
        bases = (api.ReproError, api.UsageError, Exception)
        caught_by = (base.__name__ for base in bases if issubclass(value, base))
        yield from ((name, f"caught as {base}") for base in caught_by)
        yield name, f"exit code {int(value.exit_code)}"


def of_api_names():
    return _by_path(fact for name in api.__all__ for fact in _name_facts(name))


def _returned_objects(repro):
    for folder in sorted((FIXTURES / "cases").iterdir()):
        yield api.Case, api.load(folder)
    pin = 'packages = ["app[extra] @ git+https://example.org/app.git@main"]'
    yield api.Case, api.load(repro.python_case("", name="from-git", python=pin))
    lookup = api.load("lookup", cases=repro.folder / "cases")
    yield from ((api.Result, result) for result in api.run(lookup))
    yield api.BisectFile, api.bisect(lookup, "app")
    with pytest.raises(api.SpecError) as raised:
        api.load(repro.case("faulty", "title = 1", {}))
    yield api.SpecError, raised.value
    no_index = mock.patch.dict(os.environ, UV_DEFAULT_INDEX=closed_url())
    with no_index, pytest.raises(api.EnvError) as raised:
        api.bisect(lookup, "app")
    yield api.EnvError, raised.value


def _returned_facts(repro):
    for kind, value in _returned_objects(repro):
        assert isinstance(value, kind)
        yield from _object_facts(value, kind.__name__)
        if kind is api.Case:
            yield from _attribute_facts(list(value.files()), "Case.files()")
            for language in value.languages:
                yield from _attribute_facts(value.pins(language), "Case.pins()")


def of_api_objects(repro):
    return _by_path(_returned_facts(repro))


def values_of(value):
    """An object's public attributes as JSON, with paths taken from the fixtures' folder."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Path):
        return str(value.resolve().relative_to(FIXTURES.resolve()))
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, Mapping):
        return {key: values_of(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [values_of(inner) for inner in value]
    if _kind(value) == "object":
        attributes = _attributes(value).items()
        return {name: values_of(inner) for name, inner in attributes if not callable(inner)}
    return value
