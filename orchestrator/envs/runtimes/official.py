"""Official builds: Julia's from its published versions.json, and the CPython builds that uv supplies."""

import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

from orchestrator.envs.cache import Cache
from orchestrator.envs.python.uv import run_uv
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task
from orchestrator.support.vocabulary import Cause, Language

_JULIA_SERVER = "https://julialang-s3.julialang.org"


def julia_server() -> str:
    return (os.environ.get("JULIAUP_SERVER") or _JULIA_SERVER).rstrip("/")


def _mirrored(url: str) -> str:
    """A mirror's copy of versions.json still names the origin."""
    return url.replace(_JULIA_SERVER, julia_server(), 1)


def _triplet() -> str:
    machine = {"arm64": "aarch64", "amd64": "x86_64"}.get(
        platform.machine().lower(), platform.machine()
    )
    if sys.platform == "darwin":
        return f"{machine}-apple-darwin"
    return f"{machine}-linux-{'gnu' if platform.libc_ver()[0] == 'glibc' else 'musl'}"


class Official:
    name = "official"

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def identity(self) -> object:
        return julia_server()

    def listing(self, language: Language, task: Task) -> dict[str, Any]:
        return self._julias(task) if language is Language.JULIA else self._pythons(task)

    def _pythons(self, task: Task) -> dict[str, Any]:
        query = (
            "python",
            "list",
            "cpython",
            "--all-versions",
            "--only-downloads",
            "--output-format=json",
        )
        done = run_uv(query, self._cache, task)
        if not done.ok:
            raise done.failure("uv cannot list its Python builds")
        rows = (row for row in json.loads(done.text) if row["variant"] == "default")
        return {row["version"]: {"key": row["key"], "url": row["url"]} for row in rows}

    def _julias(self, task: Task) -> dict[str, Any]:
        from orchestrator.envs import http  # slow to import, and a warm run needs none of it

        url = f"{julia_server()}/bin/versions.json"
        try:
            return {
                version: {
                    "url": _mirrored(file["url"]),
                    "sha256": file["sha256"],
                    "size": file.get("size"),
                }
                for version, release in json.loads(http.get(url, task)).items()
                for file in release["files"]
                if file["triplet"].startswith(_triplet()) and file["url"].endswith(".tar.gz")
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise EnvError(
                Cause.BROKEN, f"{url} is not a list of Julia releases", repr(error)
            ) from None

    def size(self, language: Language, version: str, offer: Any, task: Task) -> int | None:
        from orchestrator.envs import http

        return offer.get("size") or http.size_of(offer["url"], task)

    def obtain(
        self, language: Language, version: str, offer: Any, folder: Path, task: Task
    ) -> Path:
        if language is Language.JULIA:
            self._download_julia(offer, folder, task)
        else:
            done = run_uv(
                ("python", "install", "--no-bin", "--install-dir", folder, offer["key"]),
                self._cache,
                task,
            )
            if not done.ok:
                raise done.failure("uv cannot download it")
        name = "julia" if language is Language.JULIA else "python3"
        return next(folder.glob(f"*/bin/{name}"), folder / "bin" / name)

    def _download_julia(self, offer: dict[str, str], folder: Path, task: Task) -> None:
        from orchestrator.envs import http

        with self._cache.scratch() as scratch:
            archive = scratch / "julia.tar.gz"
            if http.download(offer["url"], archive, task) != offer["sha256"].lower():
                raise EnvError(Cause.BROKEN, "its download has the wrong checksum")
            _unpack(archive, folder)


def _unpack(archive: Path, folder: Path) -> None:
    # Before these releases there is no `data` filter, or it reads a link's target from the wrong folder.
    if sys.version_info >= (3, 11, 5) or (3, 10, 13) <= sys.version_info < (3, 11):
        import tarfile
    else:
        from backports import tarfile  # type: ignore[import-not-found, no-redef, unused-ignore]

    try:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    except (tarfile.TarError, EOFError) as error:
        raise EnvError(Cause.BROKEN, f"its archive is damaged or unsafe: {error}") from None
