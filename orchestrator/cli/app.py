"""The `repro` command. An error that reaches it becomes a message and an exit code."""

import contextlib
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import Annotated, Any, NoReturn

import typer

from orchestrator.cli.help import PlainCommand, first_sentence
from orchestrator.support.errors import Cancelled, ReproError, UsageError
from orchestrator.support.vocabulary import Exit

COMMANDS = {
    "triage": "triage",
    "sweep": "sweep",
    "run": "run",
    "matrix": "matrix",
    "bisect": "bisect",
    "verify": "verify",
    "compare": "compare",
    "import": "importing",
    "read": "read",
    "thread": "thread",
    "accept": "accept",
    "reduce": "reduce",
    "diagnose": "diagnose",
    "export": "export",
    "shell": "shell",
    "report": "report",
    "plan": "plan",
    "history": "history",
    "list": "listing",
    "check": "check",
    "lock": "lock",
    "classify": "classify",
    "cache": "cache",
    "doctor": "doctor",
    "schema": "schema",
    "mcp": "mcp",
}
"""Each command's module, in the order of the help.

The module's `command` function is the command.
"""


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"repro-orchestrator {version('repro-orchestrator')}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Reproduce compiler and library bugs in pinned Python and Julia environments."""


def make_app(args: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None, callback=_top
    )
    # Only the command that is asked for is imported: every run pays for start-up.
    for name in [args[0]] if args and args[0] in COMMANDS else COMMANDS:
        command: Callable[..., Any] = importlib.import_module(
            f"orchestrator.cli.{COMMANDS[name]}"
        ).command
        app.command(name, cls=PlainCommand, short_help=first_sentence(command))(command)
    return app


def dispatch(args: Sequence[str], imported: Callable[[], None]) -> int:
    """Run a command, and give its exit code. `imported` is called just before it begins."""
    code, error = _run(args, imported)
    if code == Exit.INTERRUPTED:
        error = Cancelled("interrupted")
    if error and _asks_for_json(args):
        from orchestrator.cli.output import emit_error

        emit_error(error)
    return code


def _run(args: Sequence[str], imported: Callable[[], None]) -> tuple[int, ReproError | None]:
    try:
        app = make_app(args)
        imported()
        app(args, prog_name="repro")
    except SystemExit as end:
        refusal = end.__context__  # the parser has shown it already
        if isinstance(refusal, typer.TyperException):
            return refusal.exit_code, UsageError(refusal.format_message())
        return int(end.code or 0), None
    except KeyboardInterrupt:
        return Exit.INTERRUPTED, None
    except Exception as raised:
        error = _shown(raised)
        return error.exit_code, error
    return Exit.OK, None


def _shown(raised: Exception) -> ReproError:
    if not isinstance(raised, ReproError | MemoryError):
        traceback.print_exc()
    from orchestrator.report.errors import as_repro_error, output_of
    from orchestrator.report.words import safe_to_show

    error = as_repro_error(raised)
    for line in safe_to_show(str(error)).split("\n"):
        print(f"error: {line}", file=sys.stderr)
    for line in output_of(error):
        print(f"  | {line}", file=sys.stderr)
    return error


def _asks_for_json(args: Sequence[str]) -> bool:
    """Whether the last `--json` is `-`. The parser cannot tell, since it may be what failed."""
    target = None
    for word, following in pairwise([*takewhile(lambda word: word != "--", args), ""]):
        option, equals, value = word.partition("=")
        if option == "--json":
            target = value if equals else following
    return target == "-"


def leave(code: int) -> NoReturn:
    if "--git-bisect" in sys.argv and code in (Exit.USAGE, Exit.FAULT):
        code = 128  # git would take either for a bad commit; above 127, it stops
    if code == Exit.INTERRUPTED:
        print("interrupted; what had finished is saved", file=sys.stderr)
    for thread in threading.enumerate():
        if thread.name.startswith("build"):
            thread.join(1)
            if thread.is_alive():  # it waits for a server, and Python would wait for it
                with contextlib.suppress(OSError):
                    sys.stdout.flush()
                os._exit(code)
    sys.exit(code)
