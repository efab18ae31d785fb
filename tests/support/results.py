"""Results and results files, made without running anything."""

import json

from orchestrator.store.result import Result

HOSTILE = (
    "</script><img src=x onerror=document.title='owned'> "
    "a|b `c` *d* [e](https://example.invalid) [/bold] @someone "
    "\x1b[31m\x00\x0b]]>\ud800\n::error::forged\n```\n# heading"
)
_OUTCOMES = {
    "reproduced": "segfault",
    "correct": "pass",
    "different": "error",
    "untested": "env_error",
}


def raw(verdict="reproduced", version=None, **fields):
    """A result as JSON has it. The bug is expected, and `version` is that of the package `lib`."""
    return {
        "case": "case",
        "variant": "base",
        "with": {"lib": version} if version else {},
        "versions": {"python": "3.11.9", "lib": version or "1.0"},
        "outcome": _OUTCOMES[verdict],
        "verdict": verdict,
        "expected": "bug",
        "as_expected": verdict == "reproduced",
        "signature": None if verdict == "correct" else f"{verdict} somehow",
        "cause": "broken" if verdict == "untested" else None,
        **fields,
    }


def result(*args, **fields):
    return Result.model_validate(raw(*args, **fields))


def hostile(verdict, **fields):
    texts = dict.fromkeys(
        ("case", "variant", "title", "signature", "detail", "excerpt", "rerun"), HOSTILE
    )
    return raw(
        verdict, HOSTILE, **texts | {"evidence": [HOSTILE], "url": "javascript:alert(1)"} | fields
    )


def write(path, results, shard=None, **fields):
    """`shard` is (index, count) or (index, count, plan)."""
    label = shard and dict(zip(("index", "count", "plan"), (*shard, "a plan"), strict=False))
    path.write_text(json.dumps({"format": 1, "results": results, "shard": label, **fields}))
    return path


def write_bisect(path):
    """lib 1.0 and 1.1 are correct, and 1.2 has the bug, as does a commit before it."""
    timeline = [
        {"first": "1.0", "last": "1.1", "count": 2, "verdict": "correct", "probed": ["1.1"]},
        {"first": "1.2", "last": "1.2", "count": 1, "verdict": "reproduced", "probed": ["1.2"]},
    ]
    boundary = {
        "before": "1.1",
        "after": "1.2",
        "before_verdict": "correct",
        "after_verdict": "reproduced",
    }
    probes = [raw("correct", "1.1", case="bisected"), raw("reproduced", "1.2", case="bisected")]
    commit = {"lib": f"git+https://example.invalid/lib@{'abcd' * 10}"}
    probes.append(raw("reproduced", "1.2", case="bisected", commits=commit, **{"with": commit}))
    answer = {
        "probes": probes,
        "boundaries": [boundary],
        "timeline": timeline,
        "summary": ["Introduced in lib 1.2"],
    }
    path.write_text(json.dumps({"format": 1, "case": "bisected", "over": "lib", **answer}))
    return path
