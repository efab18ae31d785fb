from rich.text import Text

from orchestrator.envs.builder import Builder
from orchestrator.envs.cache import Cache
from orchestrator.features.doctor import examine
from orchestrator.report import terminal
from orchestrator.support.files import home
from orchestrator.support.task import Task


def command() -> None:
    """Say which runtimes, servers and sandbox are usable here, and what to do about the rest."""
    table = terminal.make_table("", "usable", "")
    for check in examine(Builder(Cache(home())), Task()):
        terminal.add_row(
            table,
            check.subject,
            Text("yes", "green") if check.usable else Text("NO", "yellow"),
            check.finding,
        )
    terminal.make_console().print(table)
