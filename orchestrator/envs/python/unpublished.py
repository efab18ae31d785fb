"""Making a wheel in the cache from a checkout, a wheel or a nightly."""

import os
import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import tomli

from orchestrator.envs.cache import Cache, Facts
from orchestrator.envs.checkout import read_checkout
from orchestrator.envs.hashes import sha256_of
from orchestrator.envs.model import Build, Provenance, Runtime
from orchestrator.envs.python import wheels
from orchestrator.envs.python.settings import Index, Indexes, parse_index, read_indexes
from orchestrator.envs.python.uv import run_uv
from orchestrator.envs.python.workshop import Workshop
from orchestrator.envs.tools import network_cause
from orchestrator.languages.side import Side
from orchestrator.support.errors import EnvError
from orchestrator.support.files import digest
from orchestrator.support.task import Task
from orchestrator.support.text import redact
from orchestrator.support.vocabulary import Cause
from orchestrator.versions.names import name_key
from orchestrator.versions.pins import Pin
from orchestrator.versions.sources import Local

_KIND = "builds"
_SETTING = "REPRO_NIGHTLY_INDEX"
OUTPUTS = ("build/lib", "build/lib.*", "build/temp.*", "build/bdist.*", "dist/*.whl", "dist/*.gz")

Taken = tuple[Path, Provenance]


def build(pin: Pin, side: Side, runtime: Runtime, cache: Cache, task: Task) -> Build:
    source = pin.source
    if not isinstance(source, Local):
        wheel, provenance = _nightly(pin, side, runtime, cache, task)
    elif source.path.is_file():
        wheel, provenance = _copied(source.path, str(source), cache, task)
    else:
        wheel, provenance = built_from(source.path, side, runtime, cache, task)
    name = str(wheels.metadata_of(wheel)["Name"])
    if name_key(name) != pin.key:
        raise EnvError(Cause.UNAVAILABLE, f"{source} is the package {name}, and not {pin.name}")
    return Build(provenance, str(_stand_in(wheel, cache, task)), str(wheel))


def _stand_in(wheel: Path, cache: Cache, task: Task) -> Path:
    """A wheel with only its metadata. An edit leaves that as it is, and so needs no resolving."""
    description = wheels.description_of(wheel)

    def write(folder: Path) -> Facts:
        wheels.write(folder / wheel.name, description)
        return {}

    folder, _ = cache.ensure(_KIND, digest(wheel.name, description), write, task)
    return folder / wheel.name


def _copied(wheel: Path, origin: str, cache: Cache, task: Task) -> Taken:
    wheels.metadata_of(wheel)
    checksum = sha256_of(wheel)

    def copy(folder: Path) -> Facts:
        if sha256_of(Path(shutil.copyfile(wheel, folder / wheel.name))) != checksum:
            raise EnvError(Cause.BROKEN, f"{wheel} changed while it was read; run again")
        return {}

    folder, _ = cache.ensure(_KIND, digest(wheel.name, checksum), copy, task)
    return folder / wheel.name, Provenance(origin, checksum)


def built_from(path: Path, side: Side, runtime: Runtime, cache: Cache, task: Task) -> Taken:
    if not any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise EnvError(Cause.UNAVAILABLE, f"{path} is no folder with a pyproject.toml or setup.py")
    checkout = read_checkout(path, cache, task, confined=side.confined, outputs=OUTPUTS)
    workshop = Workshop(checkout, runtime, cache, task, confined=side.confined)
    provenance = checkout.provenance
    key, make = digest(workshop.key, provenance.sha256, provenance.commit), workshop.make_wheel
    if side.confined and not side.own_checkouts:
        key, make = digest(key, "offline"), workshop.make_wheel_offline
    folder, facts = cache.ensure(_KIND, key, lambda folder: {"wheel": make(folder).name}, task)
    return folder / facts["wheel"], provenance


def _nightly_indexes(side: Side) -> tuple[Index, ...]:
    named = os.environ.get(_SETTING)
    if side.nightly_index and not named:
        if not side.trusted:
            problem = "an untrusted case may name no index of nightlies"
            raise EnvError(Cause.UNAVAILABLE, f"{problem}; set {_SETTING}, or pass --trust")
        named = side.nightly_index
    indexes = (parse_index(named),) if named else read_indexes().extra
    if not indexes:
        remedy = f"set nightly_index under [python], or {_SETTING}"
        raise EnvError(Cause.UNAVAILABLE, f"no index of nightlies is named; {remedy}")
    return indexes


def _nightly(pin: Pin, side: Side, runtime: Runtime, cache: Cache, task: Task) -> Taken:
    """Download a nightly. Its index may give no dates, and may replace a file in place."""
    from orchestrator.envs.python import index  # slow to import, and a warm run needs none of it

    task.say(f"looking up the nightly of {pin.name}")
    indexes = _nightly_indexes(side)
    filename = _newest_that_fits(pin, indexes, runtime, cache, task)
    source, file = index.find_file(pin.name, filename, indexes, task)
    origin, listed = redact(file.url), file.digests.get("sha256")
    if listed and cache.whole(_KIND, key := digest(filename, listed)) is not None:
        return cache.home / _KIND / key / filename, Provenance(origin, listed)
    with cache.scratch() as scratch:
        task.say(f"downloading {filename}")
        index.download(source, file, scratch / filename, task)
        return _copied(scratch / filename, origin, cache, task)


def _newest_that_fits(
    pin: Pin, indexes: tuple[Index, ...], runtime: Runtime, cache: Cache, task: Task
) -> str:
    """The name of the newest wheel that suits a Python, as uv chooses it."""
    args = ["pip", "compile", "pin.in", "--format=pylock.toml", "--no-deps", "--no-build"]
    args += ["--prerelease=allow", "--no-cache", f"--python={runtime.executable}"]
    *others, last = indexes
    user = read_indexes()
    only = Indexes(str(last), tuple(others), False, user.certificate, user.system_certificates)
    with cache.scratch() as scratch:
        (scratch / "pin.in").write_text(pin.name, encoding="utf-8")
        done = run_uv(args, cache, task, scratch, indexes=only)
    if not done.ok:
        where = " or ".join(each.url for each in indexes)
        problem = f"no wheel of {pin.name} for Python {runtime.version} can be had from {where}"
        raise done.failure(problem, network_cause(done.log) or Cause.UNAVAILABLE)
    wheel = tomli.loads(done.text)["packages"][0]["wheels"][0]
    return PurePosixPath(wheel.get("name") or unquote(urlsplit(wheel["url"]).path)).name
