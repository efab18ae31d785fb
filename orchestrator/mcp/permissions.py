"""What whoever started the server allows. No argument of a tool changes it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator import api
from orchestrator.engine.precautions import is_pull_request
from orchestrator.spec.case import UntrustedCase
from orchestrator.spec.moves import parse_move, runtime_named
from orchestrator.spec.settings import SETTINGS
from orchestrator.support.errors import UsageError
from orchestrator.support.text import redact
from orchestrator.versions.sources import anchored, is_path

WHO_CAN_TRUST = "only whoever starts the server can allow that, with `repro mcp --trust`"


@dataclass(frozen=True)
class Permissions:
    folders: tuple[Path, ...]
    """Those in which the agent may name a checkout, a wheel, a repository or a report."""
    cases: Path | None
    sandbox: bool
    trust: bool
    model: str | None
    jobs: int | None

    def case(self, name: str) -> api.Case:
        """The agent can write a case.toml, so what that says of trust does not count."""
        case = api.load(name, cases=self.cases)
        return UntrustedCase(**vars(case))

    def path(self, text: str) -> Path:
        if "\0" in text:
            raise UsageError(f"{text!r} is not a usable path")
        path = Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 - Path's may raise
        if not self.trust and not any(path.is_relative_to(each) for each in self.folders):
            raise UsageError(
                f"{text} is outside {', '.join(map(str, self.folders))}; only whoever starts the"
                " server can allow another folder, with `repro mcp --allow DIR`"
            )
        return path

    def repository(self, text: str | None) -> str | None:
        if text is None or self.trust:
            return text
        folder, mark, subfolder = text.partition("#")
        if "://" in folder:
            raise UsageError(f"{redact(text)} is no folder; for a URL, {WHO_CAN_TRUST}")
        path = str(self.path(folder))
        if "#" in path:
            raise UsageError(f"{path} cannot be used, since `#` would begin a subdirectory")
        return path + mark + subfolder

    def versions(self, versions: Mapping[str, str] | None) -> dict[str, str]:
        """The command line takes `--with` for the user's own choice. Here it is the agent's."""
        for pair in (versions or {}).items():
            name, version = parse_move("=".join(pair), "versions:")
            if name not in SETTINGS:
                self.version(name, version)
        return dict(versions or {})

    def version(self, name: str, version: str) -> None:
        if self.trust:
            return
        # A runtime is asked for its version outside the sandbox.
        if runtime_named(name.strip()) and (is_path(version) or is_pull_request(version)):
            raise UsageError(f"{name}={version} is a runtime that is no release; {WHO_CAN_TRUST}")
        if version.startswith(("git+", "@")):
            raise UsageError(f"{name}={redact(version)} names a repository; {WHO_CAN_TRUST}")
        if is_path(version):
            self.path(anchored(version, Path()))

    def report(self, report: str) -> str | api.Case:
        """An issue's URL, a file or a case. A device or a pipe could be the protocol's own."""
        if report == "-":
            raise UsageError("stdin carries the protocol; give the report itself as `text`")
        if "://" in report:
            return report
        if os.path.isfile(report):  # noqa: PTH113 - Path's raises for a long name
            return str(self.path(report))
        if "\n" in report:
            raise UsageError("`report` names a file, a URL or a case; give a text as `text`")
        try:
            return api.load(report, cases=self.cases)
        except api.SpecError:
            raise
        except UsageError as error:
            raise UsageError(f"there is no file {report}, and {error}") from None
