from rich.text import Text

from orchestrator.envs.builder import Builder
from orchestrator.envs.cache import Cache, Task
from orchestrator.envs.health import examine
from orchestrator.files import home
from orchestrator.report import terminal


def command() -> None:
    """Say which runtimes, servers and sandbox are usable here, and what to do about the rest."""
    table = terminal.make_table("", "usable", "")
    for check in examine(Builder(Cache(home())), Task()):
        terminal.add_row(
            table, check.subject, Text("yes", "green") if check.usable else Text("NO", "yellow"), check.finding
        )
    terminal.make_console().print(table)
