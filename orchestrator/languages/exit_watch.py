"""Code that is loaded ahead of a script, to tell whether a package ended the process early.

It is a file of its own, so the script's text, line numbers and tracebacks stay as they are.
"""

import importlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from orchestrator.support.vocabulary import Language

FOLDER = "watch"
"""Where the file goes, beside the script's working folder."""
UNFINISHED = "unfinished"
"""After exit code 0, a file of this name in that folder means that the script was cut short."""
ENDED_EARLY = "a package ended the process before the script's last statement"


@dataclass(frozen=True)
class ExitWatch:
    file: str
    text: str
    """In a language's template, each `$name` is still to be set by `exit_watch_for`."""
    native_exit: str
    """A regex for a script's own way to end the process without the runtime's exit hooks."""
    option: str | None = None
    """Loads the file, whose path follows it..."""
    search_path: str | None = None
    """...or else it is loaded because its folder is in this variable."""

    def options(self, folder: PurePath) -> Sequence[str]:
        """What goes just ahead of the script's name."""
        return [f"{self.option}{folder / self.file}"] if self.option else []

    def install(self, folder: Path, env: dict[str, str]) -> Sequence[str]:
        """Write it to a new folder. Returns the options that load it, unless `env` now does."""
        folder.mkdir()
        (folder / self.file).write_text(self.text, encoding="utf-8")
        if name := self.search_path:
            env[name] = f"{folder}{os.pathsep}{env[name]}" if env.get(name) else str(folder)
        return self.options(folder)


def template_of(language: Language) -> ExitWatch | None:
    """The `WATCH` of the language's exit_watch.py, if it has one."""
    try:
        watch: ExitWatch = importlib.import_module(f"{__package__}.{language}.exit_watch").WATCH
    except ModuleNotFoundError:
        return None
    return watch
