"""The founding Catalyst report, from an empty cache and through every stage, beside 0.1.0.

It needs this repository's history, and 25 GB of disk.
"""

import json
import os
import resource
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import REPRO, ROOT, Figure, on_disk, timed

RELEASE = "8276732"
REPORT = ROOT / "benchmarks" / "reports" / "start" / "forum-flattened.md"


class Triaged(NamedTuple):
    seconds: float
    cpu_seconds: float
    size: int
    findings: dict[str, Any]


def _findings(answer: dict[str, Any]) -> dict[str, Any]:
    stretches = answer["bisect"][0]["timeline"]
    hits = [each for each in stretches if each["verdict"] == "reproduced"]
    return {
        "the failure": (answer["status"], answer["result"]["signature"]),
        "the newest release": answer["latest"]["verdict"],
        "the releases": (hits[0]["first"], hits[-1]["last"]),
        "the workarounds": len(answer["workarounds"]),
        "a reduction": answer["reduced"]["complete"],
        "the pass": answer["diagnosis"]["pass"]["name"],
    }


def _processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _triage(source: Path, folder: Path) -> Triaged:
    folder.mkdir()
    env = {"PYTHONPATH": os.pathsep.join([str(source), os.environ.get("PYTHONPATH", "")])}
    before = _processor_time()
    done = timed(*REPRO, "triage", REPORT, "--json", "-", cwd=folder, env=env)
    cpu_seconds, size = _processor_time() - before, on_disk(folder / "home")
    return Triaged(done.seconds, cpu_seconds, size, _findings(json.loads(done.stdout)))


def _released(folder: Path) -> Path:
    archive = folder.with_suffix(".tar")
    subprocess.run(["git", "archive", f"--output={archive}", RELEASE], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def measure(workspace: Path, scale: int) -> Iterator[Figure]:
    if scale != 1:
        return
    ours = _triage(ROOT, workspace / "ours")
    theirs = _triage(_released(workspace / "source"), workspace / "theirs")
    for name, each in (("now", ours), (RELEASE, theirs)):
        yield Figure(f"{name}, time", each.seconds, "s")
        yield Figure(f"{name}, processor time", each.cpu_seconds, "s")
    yield Figure("time, against the release's", ours.seconds / theirs.seconds, "times", at_most=0.5)
    yield Figure(f"{RELEASE}, the cache", theirs.size / 1e9, "GB")
    yield Figure("now, the cache", ours.size / 1e9, "GB", at_most=6)
    others = [name for name, found in ours.findings.items() if found != theirs.findings[name]]
    yield Figure(" and ".join(["findings that differ", *others]), len(others), "", at_most=0)
