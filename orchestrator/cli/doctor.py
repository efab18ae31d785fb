from rich.text import Text

from orchestrator.features.doctor import examine
from orchestrator.report import terminal
from orchestrator.support.task import Task


def command() -> None:
    """Say which runtimes, servers and sandbox are usable here, and what to do about the rest."""
    table = terminal.make_table("", "usable", "")
    for health in examine(Task()):
        usable = Text("yes", "green") if health.usable else Text("NO", "yellow")
        terminal.add_row(table, health.subject, usable, health.finding)
    terminal.make_console().print(table)
