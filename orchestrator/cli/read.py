import json
import sys
from typing import Annotated

import typer

from orchestrator.claims.claim import as_json
from orchestrator.cli.importing import AsOf, Source
from orchestrator.engine.deadline import CancelScope
from orchestrator.features.intake.source import read_report
from orchestrator.features.triage.readers import READERS
from orchestrator.features.triage.readers.model.budget import model_named
from orchestrator.features.triage.readers.report import Report
from orchestrator.support.task import Task
from orchestrator.versions.dates import day_of

Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        envvar="REPRO_MODEL",
        help="Send the report to this language model, and add its claim.",
    ),
]


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def command(source: Source = "-", as_of: AsOf = None, model: Model = None) -> None:
    """Print what a bug report claims, as JSON for `triage --claim`. None of its code is run."""
    day, task = day_of(as_of, "--as-of"), Task(say=lambda doing: _tell(f"... {doing}"))
    asked = model_named(model, CancelScope())
    report = Report(read_report(source, task), day, task, model=asked, note=_tell)
    claims = [as_json(claim) for reader in READERS for claim in reader(report).claims(())]
    print(json.dumps({"format": 1, "claims": claims}, indent=1))
    if not claims:
        _tell("No Python or Julia program was found in the report.")
