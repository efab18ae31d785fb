"""Julia's command-line options, as the settings that juliacall takes in their place."""

from collections.abc import Iterable

_SHORT = {"-O": "optimize", "-t": "threads", "-p": "procs", "-J": "sysimage"}
_LONG = (
    "check-bounds",
    "compile",
    "compiled-modules",
    "depwarn",
    "heap-size-hint",
    "inline",
    "min-optlevel",
    "warn-overwrite",
    *_SHORT.values(),
)


def juliacall_options(flags: Iterable[str]) -> dict[str, str]:
    """The environment variables that have the effect of these flags."""
    options = {}
    for flag in flags:
        name, _, value = flag.removeprefix("--").partition("=")
        if flag[:2] in _SHORT:
            name, value = _SHORT[flag[:2]], flag[2:]
        if name not in _LONG or not value:
            raise ValueError(
                f"juliacall cannot pass {flag!r} to Julia; it takes --{'=, --'.join(sorted(_LONG))}="
            )
        options[f"PYTHON_JULIACALL_{name.upper().replace('-', '_')}"] = value
    return options
