"""When an earlier result may stand in for a run."""

import hashlib
import os

from orchestrator.envs.environment import Environment
from orchestrator.envs.model import PLATFORM
from orchestrator.languages import definition_of
from orchestrator.spec.cells import Cell
from orchestrator.spec.locks import is_lock
from orchestrator.support.files import digest

_RULES = 2
"""Raise this when a change to classification could change a verdict. Nothing older is reused."""


def fingerprint(cell: Cell, environment: Environment) -> str:
    """Everything that could change a run's verdict, except how many runs are made."""
    case = cell.case
    contents = {
        str(file): hashlib.sha256((case.folder / file).read_bytes()).hexdigest()
        for file in case.files()
        if not is_lock(file)  # what it says is in the environment's key
    }
    script = (cell.script, cell.source, cell.args, cell.env, cell.flags)
    run = (*script, cell.timeout, cell.memory, cell.sandbox, contents)
    judged = (cell.bug, cell.correct, cell.control, case.spec.known)
    where = (PLATFORM, environment.key, environment.embedded)
    result = digest(_RULES, *where, cell.case_name, cell.variant, run, judged)
    # What few cells have is added only where it is there, so the others' results stay reusable.
    for extra in filter(None, (*_inherited(environment), cell.trial)):
        result = digest(result, extra)
    return result


def _inherited(environment: Environment) -> list[str]:
    definitions = (definition_of(part.language) for part in environment.parts)
    return [os.environ.get(name, "") for each in definitions for name in each.codegen_variables]
