"""What decides whether a cached program, or compiled code, can be used on this machine."""

import functools
import itertools
import os
import platform
import sys
from pathlib import Path

from orchestrator.support.files import digest

_IDENTIFYING = (
    "vendor_id",
    "cpu family",
    "model",
    "flags",
    "CPU implementer",
    "CPU part",
    "Features",
)
"""The fields of /proc/cpuinfo, on x86 and Arm, that the code which LLVM generates depends on."""


def c_library() -> str:
    """glibc's version; empty where there is another C library."""
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        return ""


@functools.cache
def processor() -> str:
    """A short name that is equal on processors of the same model and features."""
    if sys.platform != "linux":
        return digest(platform.machine())
    with Path("/proc/cpuinfo").open(encoding="utf-8", errors="replace") as lines:
        first_core = list(itertools.takewhile(str.strip, lines))
    return digest([line for line in first_core if line.partition(":")[0].strip() in _IDENTIFYING])
