"""Programs that the tests need.

They come from conda-forge, into the tests' cache, so nothing needs root.
"""

import os
import subprocess
from pathlib import Path

import pytest

from orchestrator.envs.cache import Cache
from orchestrator.envs.programs import from_conda_forge
from orchestrator.support.errors import EnvError
from orchestrator.support.task import Task


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not to be had")


def obtain(home, program, *packages):
    try:
        return from_conda_forge(program, packages, Cache(home), Task())
    except EnvError as error:
        return missing(f"{program} ({error})")


def new_glibc(home):
    """bubblewrap's options for a machine with glibc 2.41 or later.

    An older Debian gets Debian 13's bound in.
    """
    if tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2])) >= (2, 41):
        return []
    release = Path("/etc/os-release").read_text()
    if "\nID=debian\n" not in release:
        pytest.skip("needs glibc 2.41, or a Debian from whose mirror it can be had")
    codename = release.partition("VERSION_CODENAME=")[2].split()[0]
    folder, _ = Cache(home).ensure(
        "programs", "glibc-trixie", lambda new: _unpack_glibc(new, codename), Task()
    )
    mounts = []
    for library in folder.glob("usr/lib/*-linux-gnu/*.so*"):
        if (own := "/" / library.relative_to(folder)).exists():
            mounts += ["--ro-bind", library, own]
    return mounts


def _unpack_glibc(folder, codename):
    def call(*argv):
        return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout

    mirrors = call(
        "apt-get",
        "indextargets",
        "--no-release-info",
        "--format=$(REPO_URI)",
        f"Release: {codename}",
    )
    (folder / "lists" / "partial").mkdir(parents=True)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (folder / "sources.list").write_text(
        f"deb [signed-by={keyring}] {mirrors.split()[0]} trixie main\n"
    )
    apt = (
        "apt-get",
        f"-oDir::Etc::SourceList={folder}/sources.list",
        "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={folder}/lists",
        f"-oDir::Cache={folder}",
    )
    call(*apt, "update")
    call(*apt, "download", "libc6/trixie")
    call("dpkg-deb", "--extract", *folder.glob("libc6_*.deb"), ".")
    return {}
