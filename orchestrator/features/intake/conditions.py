"""How the reporter ran the program.

That is Julia's options, variables, threads, and whether once is enough.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from orchestrator.features.intake import symptom
from orchestrator.support.vocabulary import Language

_COMMAND = re.compile(
    r"^(?:[^\n`]{0,120}?[$%>\u276f] )?"
    r"(?P<settings>(?:[A-Z_][A-Z0-9_]{0,60}="
    r"(?:\"[^\"\n]{0,300}\"|'[^'\n]{0,300}'|[^\s\"']{0,300}) ){0,20})"
    r"(?:\S{0,200}/)?(?:julia|python[\d.]{0,5}|pytest)(?P<words>(?: [^\s`]{1,200}){0,30}) *$",
    re.MULTILINE,
)
_OPTION = re.compile(
    r"(?<![\w-])(?:-t ?|--threads[= ])(?P<threads>(?:\d{1,3}|auto)(?:,\d{1,3})?)\b"
    r"|(?<![\w-])(?P<flag>-[Og][0-3]"
    r"|--(?:check-bounds|compile|gcthreads|heap-size-hint|inline|math-mode|optimize)=[\w,]{1,20})\b"
)
"""Those that change how code is compiled or run.

The others would load files, or leave the pinned environment.
"""
_AVOIDS = re.compile(
    r"\b(?:work(?:s|ed|[- ]?arounds?)|fine|ok(?:ay)?|avoid\w*|fix\w*|succe\w+"
    r"|pass(?:es|ed)|disappear\w*"
    r"|(?:go|goes|went) away|no (?:error|crash|segfault|problem)s?)\b"
    r"|(?:\bnot|n't|\bno longer|\bnever) (?:crash|segfault|fail|happen|occur|hang|reproduce)",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"\b(?:but|however|while|whereas)\b", re.IGNORECASE)
_NEAR = 400
_NOT_THE_PROGRAM = frozenset({"--version", "-V", "-v", "pip", "venv"})
_LEAVES_THE_ENVIRONMENT = re.compile(r"[/\\$~`]|^\w*(?:PATH|HOME|PROJECT|PRELOAD)=")
_THREADS = "JULIA_NUM_THREADS"
_COUNTED = re.compile(rf"^ *(?:Threads: |{_THREADS} = )(\d{{1,3}})\b", re.MULTILINE)
_THREADED = re.compile(r"\bThreads\b|@spawn\b|@threads\b")
_FLAKY = re.compile(
    r"\b(?:non-?deterministic|intermittent|flaky|sporadic|sometimes|not every (?:time|run))\w{0,4}",
    re.IGNORECASE,
)
_REPEAT = 10


@dataclass
class Conditions:
    flags: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    repeat: int = 1
    why: dict[str, str] = field(default_factory=dict)
    """The evidence for `flags`, for `repeat` and for each variable."""
    missing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Command:
    settings: tuple[str, ...]
    flags: tuple[str, ...]
    works: bool
    line: str = field(compare=False)


def _flags(text: str, language: Language) -> tuple[str, ...]:
    found = _OPTION.finditer(text) if language is Language.JULIA else ()
    return tuple(dict.fromkeys(each["flag"] or f"--threads={each['threads']}" for each in found))


def _may_be_a_workaround(command: re.Match[str]) -> bool:
    """Whether the clause before a command, or its comment, says so.

    The lines around it count too, if no failure follows.
    """
    text, (start, end) = command.string, command.span()
    before = _CONTRAST.split(text[max(0, start - _NEAR) : start])[-1].strip()
    after = _CONTRAST.split(text[end : end + _NEAR])[0]
    lead, comment = re.split(r"\n|(?<=[.!?]) ", before)[-1], command["words"].partition(" #")[2]
    if (lead.endswith(":") and _AVOIDS.search(lead)) or _AVOIDS.search(comment):
        return True
    return bool(_AVOIDS.search(f"{before}\n{after}")) and not symptom.in_output(after)


def _commands(text: str, language: Language) -> Iterator[_Command]:
    """Each line that starts the program. A sentence that begins with "julia" does not."""
    for found in _COMMAND.finditer(text):
        words = found["words"].split()
        is_sentence = words and not re.match(r"[-+]|\S+\.(?:jl|py)$", words[0])
        if not is_sentence and _NOT_THE_PROGRAM.isdisjoint(words) and "\\" not in found["settings"]:
            settings = (
                each
                for each in shlex.split(found["settings"])
                if not _LEAVES_THE_ENVIRONMENT.search(each)
            )
            works = _may_be_a_workaround(found)
            yield _Command(
                tuple(filter(str.isprintable, settings)),
                _flags(found["words"], language),
                works,
                found[0],
            )


def _add_threads(found: Conditions, text: str, source: str) -> None:
    if _THREADS in found.env or any(flag.startswith("--threads") for flag in found.flags):
        return
    if counted := _COUNTED.search(text):
        count, why = int(counted[1]), f"guessed from versioninfo(): {counted[0].strip()}"
    else:
        count, why = (
            2 if _THREADED.search(source) else 1,
            "the program uses threads; no count was found",
        )
    if count > 1:
        found.env[_THREADS], found.why[_THREADS] = str(count), why


def conditions_in(text: str, source: str, language: Language) -> Conditions:
    """`text` is the prose and the output of the post that holds the program, `source`.

    Reports also show the options that avoid a bug. So only a command with no rival is taken,
    and the rest are listed.
    """
    found, commands = Conditions(), [*dict.fromkeys(_commands(text, language))]
    if len(commands) == 1 and not (only := commands[0]).works:
        found.flags, found.env = only.flags, dict(each.split("=", 1) for each in only.settings)
        found.why = dict.fromkeys(("flags", *found.env), f"guessed from the command: {only.line}")
    unused = [
        each
        for command in commands
        for each in command.settings
        if each.partition("=")[0] not in found.env
    ]
    unused += (flag for flag in _flags(text, language) if flag not in found.flags)
    if unused:
        found.missing.append(
            f"whether the bug needs {', '.join([*dict.fromkeys(unused)][:8])};"
            " see `flags` and `env`"
        )
    if language is Language.JULIA:
        _add_threads(found, text, source)
    if said := _FLAKY.search(text):
        found.repeat, found.why["repeat"] = _REPEAT, f'guessed from the word "{said[0]}"'
    return found
