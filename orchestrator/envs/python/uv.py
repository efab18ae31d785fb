"""Running the uv that was installed with us."""

from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from orchestrator.envs.cache import Cache
from orchestrator.envs.python.settings import read_indexes
from orchestrator.envs.tools import ToolRun, http_timeout, run_tool
from orchestrator.process import environ
from orchestrator.support.task import Task

_DOWNLOADS = 4
"""uv's own 50, in several builds, flood a name server. Each dropped lookup costs five seconds."""
_SETTINGS = (
    "UV_INDEX_*_USERNAME",
    "UV_INDEX_*_PASSWORD",
    "UV_HTTP_*",
    "UV_CONCURRENT_*",
    "UV_INSECURE_HOST",
    "UV_KEYRING_PROVIDER",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "UV_OFFLINE",
    "UV_PYTHON_INSTALL_MIRROR",
)


def run_uv(args: Sequence[str | Path], cache: Cache, task: Task, cwd: Path = Path("/")) -> ToolRun:
    indexes = read_indexes()
    env = {
        "UV_HTTP_TIMEOUT": str(int(2 * http_timeout())),
        "UV_CONCURRENT_DOWNLOADS": str(_DOWNLOADS),
        **environ.for_installer(*_SETTINGS),
        **indexes.for_uv(),
        # Beside the environments, so that they are hard links into it.
        "UV_CACHE_DIR": str(cache.use("downloads/uv")),
        "UV_NO_WRAP": "1",
    }
    with cache.scratch() as scratch:
        # uv reaches a Python that it takes for its own through a link, which follows upgrades.
        env["UV_PYTHON_INSTALL_DIR"] = str(scratch)
        settings = scratch / "uv.toml"
        settings.write_text(indexes.uv_toml() if indexes.extra else "", encoding="utf-8")
        options = (f"--config-file={settings}", "--no-progress", "--color=never")
        return run_tool([find_uv_bin(), *options, *args], env, task, cwd=cwd)
