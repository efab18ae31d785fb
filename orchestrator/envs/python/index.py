"""A Python package's releases, with their dates and yanks."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timezone
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path
from urllib.parse import urlsplit

import requests
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import platform_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, DistributionPackage, NoSuchProjectError, PyPISimple
from pypi_simple.errors import UnsupportedContentTypeError, UnsupportedRepoVersionError

from orchestrator.envs import http
from orchestrator.envs.model import Release
from orchestrator.envs.python import wheels
from orchestrator.envs.python.settings import Index, Indexes, parse_index, read_indexes
from orchestrator.envs.tools import http_timeout
from orchestrator.support.errors import EnvError, NoSuchPackage
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.releases import parse_version

_PLATFORMS = frozenset({"any", *platform_tags()})
_LAST_MINOR = 30
"""Where a wheel for every later Python is taken to end."""
_REFUSALS = (401, 403)
"""What an extra index, such as PyTorch's, may answer for a package that it lacks."""


@dataclass(frozen=True)
class Listed:
    release: Release
    day: date | None
    """When its first file was uploaded, if the index says."""


@contextlib.contextmanager
def _session(index: Index, certificate: str | None) -> Iterator[requests.Session]:
    prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', index.name.upper())}_" if index.name else None
    with http.session() as session:
        session.verify = certificate or session.verify
        if prefix and f"{prefix}PASSWORD" in os.environ:
            session.auth = os.environ.get(f"{prefix}USERNAME", ""), os.environ[f"{prefix}PASSWORD"]
        yield session


def _files(
    index: Index, name: str, certificate: str | None, task: Task
) -> list[DistributionPackage]:
    url = index.url
    with _session(index, certificate) as session:
        client = PyPISimple(url, session=session)
        try:
            return http.attempt(
                url, lambda: client.get_project_page(name, timeout=http_timeout()).packages, task
            )
        except NoSuchProjectError:
            return []
        except (UnsupportedContentTypeError, UnsupportedRepoVersionError) as error:
            raise EnvError(Cause.BROKEN, redact(f"{url} is not a Python index: {error}")) from None


def in_order(indexes: Indexes) -> list[Index]:
    """The extra indexes, and then the default one."""
    return [*indexes.extra, parse_index(indexes.default or PYPI_SIMPLE_ENDPOINT)]


def all_files(name: str, indexes: Indexes, task: Task) -> list[DistributionPackage]:
    found: list[DistributionPackage] = []
    refusals = []
    *extra, default = in_order(indexes)
    for index in (*extra, default):
        if found and not indexes.merged:
            break
        try:
            files = _files(index, name, indexes.certificate, task)
        except http.StatusError as error:
            if index is default or error.status not in (*_REFUSALS, *(index.ignored or ())):
                raise
            refusals.append(str(error))
            continue
        found += (file for file in files if file.package_type in ("wheel", "sdist"))
    if not found:
        problem = f"the Python index has no package named {name!r}"
        raise NoSuchPackage("; ".join([problem, *refusals]))
    return found


def _pythons(files: Sequence[DistributionPackage]) -> frozenset[str]:
    """The series of Python for which a release has a wheel on this platform."""
    minors: set[int] = set()
    for file in files:
        with contextlib.suppress(InvalidWheelFilename):
            for tag in parse_wheel_filename(file.filename)[3]:
                named = re.fullmatch(r"(?:cp|py)3(\d*)", tag.interpreter)
                if named and tag.platform in _PLATFORMS:
                    first = int(named[1] or 0)
                    is_for_one = tag.interpreter.startswith("cp") and tag.abi != "abi3"
                    minors.update([first] if is_for_one else range(first, _LAST_MINOR))
    return frozenset(f"3.{minor}" for minor in minors)


def _needs(files: Sequence[DistributionPackage]) -> SpecifierSet:
    """The lower bounds on Python, if all files have the same. uv ignores the upper ones too."""
    said = {file.requires_python or "" for file in files}
    with contextlib.suppress(InvalidSpecifier):
        bounds = SpecifierSet(said.pop() if len(said) == 1 else "")
        return SpecifierSet(",".join(str(each) for each in bounds if each.operator in (">=", ">")))
    return SpecifierSet()


def _release(version: Version, files: Sequence[DistributionPackage]) -> Release:
    built = [Path(file.filename) for file in files if file.package_type == "wheel"]
    return Release(
        str(version),
        yanked=all(file.is_yanked for file in files),
        built_for=_pythons(files),
        is_compiled=bool(built) and not any(map(wheels.is_pure, built)),
        has_source=len(built) < len(files),
        needs=_needs(files),
    )


def list_releases(name: str, indexes: Indexes, task: Task) -> dict[Version, Listed]:
    by_version: dict[Version, list[DistributionPackage]] = {}
    for file in all_files(name, indexes, task):
        if version := parse_version(file.version or ""):
            by_version.setdefault(version, []).append(file)
    return {
        version: Listed(
            _release(version, files),
            min(
                (
                    file.upload_time.astimezone(timezone.utc).date()
                    for file in files
                    if file.upload_time
                ),
                default=None,
            ),
        )
        for version, files in sorted(by_version.items())
    }


def find_file(
    name: str, filename: str, indexes: Sequence[Index], task: Task
) -> tuple[Index, DistributionPackage]:
    for index in indexes:
        with contextlib.suppress(http.StatusError):
            for file in _files(index, name, read_indexes().certificate, task):
                if file.filename == filename:
                    return index, file
    raise EnvError(Cause.UNAVAILABLE, f"{filename} has gone from the index; run again")


def download(index: Index, file: DistributionPackage, target: Path, task: Task) -> None:
    """Download a file. The index's credentials go to no other server."""
    if urlsplit(file.url).hostname != urlsplit(index.url).hostname:
        index = Index(file.url)
    certificate = read_indexes().certificate
    checksum = http.download(file.url, target, task, lambda: _session(index, certificate))
    if checksum != file.digests.get("sha256", checksum):
        raise EnvError(Cause.BROKEN, f"the download of {file.filename} has the wrong checksum")


def newest_metadata(name: str, indexes: Indexes, task: Task) -> Message:
    """The metadata of the newest release with a wheel; empty if there is none."""
    files = all_files(name, indexes, task)
    built = [
        file for file in files if file.package_type == "wheel" and parse_version(file.version or "")
    ]
    if not built:
        return Message()
    file = max(built, key=lambda file: (Version(file.version or ""), -(file.size or 0)))
    hosts = (
        each for each in indexes.extra if urlsplit(each.url).hostname == urlsplit(file.url).hostname
    )
    index = next(hosts, in_order(indexes)[-1])
    if file.has_metadata:
        with contextlib.suppress(http.StatusError):
            return BytesHeaderParser().parsebytes(http.get(file.metadata_url, task))
    with tempfile.TemporaryDirectory(prefix="repro-") as folder:
        wheel = Path(folder, Path(file.filename).name)
        download(index, file, wheel, task)
        return wheels.metadata_of(wheel)
