"""Starting a runtime, to learn what it is and that it works."""

from collections.abc import Mapping
from pathlib import Path

from orchestrator.envs.cache import Cache, Facts, Task
from orchestrator.envs.tools import run_tool
from orchestrator.process import environ
from orchestrator.vocabulary import Cause, Language

FACTS = {"version", "executable", "build", "openssl", "env"}

_PYTHON = """
import os, platform, sys, sysconfig
assert platform.python_implementation() == "CPython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
try:
    import ssl
    openssl = "%d.%d" % ssl.OPENSSL_VERSION_INFO[:2]
except ImportError:
    openssl = ""
build = " ".join(sys.version.split())
print("\\n".join([platform.python_version(), os.path.realpath(sys.executable), build, openssl, "."]))
"""
_JULIA = (
    'join(stdout, [VERSION, joinpath(Sys.BINDIR, Base.julia_exename()), Base.TAGGED_RELEASE_BANNER, "", "."], "\\n")'
)
_ARGUMENTS = {Language.PYTHON: ("-I", "-c", _PYTHON), Language.JULIA: ("--startup-file=no", "-e", _JULIA)}


def probe(language: Language, executable: Path, env: Mapping[str, str], cache: Cache, task: Task) -> Facts:
    """The fields of a Runtime, or an EnvError."""
    with cache.scratch() as scratch:
        variables = {**environ.for_script(), **env, "HOME": str(scratch), "JULIA_DEPOT_PATH": str(scratch)}
        done = run_tool([executable, *_ARGUMENTS[language]], variables, task, timeout=120)
    lines = done.text.split("\n")[-5:]
    if not done.ok or len(lines) < 5 or lines[4] != ".":
        raise done.failure("it does not start", Cause.BROKEN)
    return {**dict(zip(("version", "executable", "build", "openssl"), lines, strict=False)), "env": dict(env)}
