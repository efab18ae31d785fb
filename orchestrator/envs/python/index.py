"""A Python package's releases, with their dates and yanks."""

import os
import re
from dataclasses import dataclass
from datetime import date, timezone

from packaging.version import Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, DistributionPackage, NoSuchProjectError, PyPISimple
from pypi_simple.errors import UnsupportedContentTypeError, UnsupportedRepoVersionError

from orchestrator.envs import http
from orchestrator.envs.cache import Task
from orchestrator.envs.model import Release
from orchestrator.envs.python.settings import Indexes
from orchestrator.envs.tools import patience, redact
from orchestrator.errors import EnvError
from orchestrator.spec.versions import parse_version
from orchestrator.vocabulary import Cause


@dataclass(frozen=True)
class Listed:
    release: Release
    day: date | None
    """When its first file was uploaded, if the index says."""


def _files(index: str, name: str, certificate: str | None, task: Task) -> list[DistributionPackage]:
    named = re.fullmatch(r"([\w.-]+)=(.+)", index)
    url = named[2] if named else index
    prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', named[1].upper())}_" if named else None
    with http.session() as session:
        session.verify = certificate or session.verify
        if prefix and f"{prefix}PASSWORD" in os.environ:
            session.auth = os.environ.get(f"{prefix}USERNAME", ""), os.environ[f"{prefix}PASSWORD"]
        client = PyPISimple(url, session=session)
        try:
            return http.attempt(url, lambda: client.get_project_page(name, timeout=patience()).packages, task)
        except NoSuchProjectError:
            return []
        except (UnsupportedContentTypeError, UnsupportedRepoVersionError) as error:
            raise EnvError(Cause.BROKEN, redact(f"{url} is not a Python index: {error}")) from None


def list_releases(name: str, indexes: Indexes, task: Task) -> dict[Version, Listed]:
    by_version: dict[Version, list[DistributionPackage]] = {}
    for index in (*indexes.extra, indexes.default or PYPI_SIMPLE_ENDPOINT):
        if by_version and not indexes.merged:
            break
        for file in _files(index, name, indexes.certificate, task):
            if file.package_type in ("wheel", "sdist") and (version := parse_version(file.version or "")):
                by_version.setdefault(version, []).append(file)
    if not by_version:
        raise EnvError(Cause.UNAVAILABLE, f"the Python index has no package named {name!r}")
    return {
        version: Listed(
            Release(str(version), all(file.is_yanked for file in files)),
            min((file.upload_time.astimezone(timezone.utc).date() for file in files if file.upload_time), default=None),
        )
        for version, files in sorted(by_version.items())
    }
