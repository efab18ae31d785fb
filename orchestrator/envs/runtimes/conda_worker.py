"""Lists or installs a runtime with py-rattler, in a process of its own so that it can be stopped.

usage: CACHE CHANNEL NAME                 print the versions
       CACHE CHANNEL NAME VERSION PREFIX  install one
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler


async def work(cache: str, channel: str, name: str, version: str = "", prefix: str = "") -> None:
    gateway = rattler.Gateway(cache_dir=Path(cache, "index"))
    if not version:
        found = await gateway.query([channel], [rattler.Subdir.current()], [name], recursive=False)
        print(json.dumps(sorted({str(record.version) for records in found for record in records})))
        return
    # The channel's `python` is also the name of PyPy, and of CPython without its GIL.
    build = ("*_cp3[0-9][0-9]" if int(version.split(".")[1]) >= 13 else "*_cpython") if name == "python" else "*"
    spec = f"{name}[version='=={version}', build='{build}']"
    records = await rattler.solve([channel], [spec], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect())
    # Julia's post-link script, up to 1.8.5, goes to the network and may hang.
    await rattler.install(records, prefix, Path(cache, "packages"), execute_link_scripts=False, show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(work(*sys.argv[1:]))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        status = 1
    sys.stdout.flush()
    os._exit(status)  # rattler's threads outlive the event loop, and must not see the interpreter shut down
