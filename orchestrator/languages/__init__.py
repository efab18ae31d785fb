"""All that is true of each language, short of installing it, which is for `envs`.

`Language`, in support/vocabulary.py, is the table. Each of its members has a folder here.
"""

import functools
import importlib
from pathlib import PurePath

from orchestrator.languages.definition import Definition
from orchestrator.support.vocabulary import Language


@functools.cache
def definition_of(language: Language) -> Definition:
    definition: Definition = importlib.import_module(f"{__name__}.{language}").DEFINITION
    return definition


def definitions() -> list[Definition]:
    return [definition_of(language) for language in Language]


def language_of_script(script: str | PurePath) -> Language | None:
    suffix = PurePath(script).suffix
    return next((each for each in Language if definition_of(each).suffix == suffix), None)
