"""Moving a package, a runtime or the date: `with`, `--with` and a matrix's entries."""

from orchestrator.languages import definition_of
from orchestrator.languages.table import clean_runtime
from orchestrator.support.errors import UsageError
from orchestrator.support.vocabulary import Language
from orchestrator.versions.dates import DATE, clean_date
from orchestrator.versions.names import check_name
from orchestrator.versions.sources import clean_version


def runtime_named(name: str) -> Language | None:
    """The language, if a name stands for a runtime and not for a package."""
    key = name.casefold()
    return Language(key) if key in tuple(Language) else None


def clean_move(name: str, value: object) -> tuple[str, str]:
    if check_name(name).casefold() == DATE:
        return DATE, clean_date(value).isoformat()
    if language := runtime_named(name):
        return str(language), clean_runtime(language, definition_of(language).oldest, value)
    return name, clean_version(value)


def parse_move(text: str) -> tuple[str, str]:
    """One `--with NAME=VERSION`."""
    name, equals, version = text.partition("=")
    try:
        if not equals:
            raise ValueError("write it as NAME=VERSION")
        return clean_move(name.strip(), version)
    except ValueError as error:
        raise UsageError(f"--with {text}: {error}") from None
