"""Importing a report without the command."""

import tomli

from orchestrator.intake.draft import make_draft
from orchestrator.intake.files import render
from orchestrator.intake.thread import from_text


def drafted(text):
    """The parsed case.toml, and every file."""
    files = render(make_draft(from_text(text), lambda _: ()), "name")
    return tomli.loads(files["case.toml"]), files
