"""Code that is loaded ahead of a script, to fork the runtime for each run of it."""

from dataclasses import replace
from pathlib import Path

from orchestrator.languages import definition_of
from orchestrator.languages.exit_watch import ExitWatch, template_of
from orchestrator.support.vocabulary import Language


def fork_server_of(language: Language) -> ExitWatch | None:
    """The language's fork_server file, if it has one. It is loaded as its exit watch is."""
    file = Path(__file__).with_name(language.value) / f"fork_server{definition_of(language).suffix}"
    watch = template_of(language)
    return replace(watch, text=file.read_text("utf-8")) if watch and file.is_file() else None
