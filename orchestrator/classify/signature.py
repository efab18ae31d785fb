"""Making a cause read the same on every machine and in every run."""

import re

LONGEST = 200

_NOISE = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b\w+://\S+", "<url>"),
        (r"""(['"])(?:[A-Za-z]:\\|~?/)[^'"\n]*[/\\][^'"\n]*\1""", r"\1<path>\1"),
        (
            r"""(?<![\w/)\]>])(?:[A-Za-z]:\\|(?:~|\.\.?)?/)[\w.@+-][^\s'"`,;:()\[\]]*(?::\d+)*""",
            "<path>",
        ),
        (r"\b([\w-]+\.(?:jl|py|cpp|cc|c|h|mlir|ll)):\d+(?::\d+)?", r"\1"),
        (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uuid>"),
        (r"(?i)\b(pid|process|thread|line|world age|world is|port)([ =:]+)\d+", r"\1\2<n>"),
        (r"\b((?:julia|japi\d|jfptr|j)_\S+?)_\d+(?:\.\d+)?", r"\1"),
        (r"(?<!operand )(?<!result )(?<!argument )#\d+", "#"),
        (r"([%!])\d+\b", r"\1_"),
        (r"\bt\d+(?=: )", "t_"),
        (r"\b(?:tmp[a-z0-9_]{8}|jl_(?=\w*[A-Z0-9])[A-Za-z0-9]{6}(?:[A-Za-z0-9]{4})?)\b", "<tmp>"),
        (r"[\s\x00-\x1f\x7f]+", " "),
    )
)


def scrub(cause: str) -> str:
    """One short line without pids, addresses, paths, line numbers or generated names."""
    for pattern, replacement in _NOISE:
        cause = pattern.sub(replacement, cause)
    cause = cause.strip()
    if len(cause) <= LONGEST:
        return cause
    return cause[: LONGEST - 3].rstrip() + "..."
