"""The frames under a crash banner."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile

from orchestrator.classify.rules import LANGUAGES, in_any_language
from orchestrator.languages import definitions
from orchestrator.languages.failures import Frame

_LLVM_FRAME = r" *#\d+ 0x[0-9a-f]+ (?P<name>[A-Za-z_][\w:]*)(?P<inlined>)(?P<file>.*)"
_FRAMES = [re.compile(pattern) for pattern in (_LLVM_FRAME, *(each.frame for each in LANGUAGES))]
_END = re.compile(in_any_language(lambda each: each.backtrace_ends))
_NOT_A_FRAME = re.compile(in_any_language(lambda each: each.not_frames))
_CALLER = re.compile(in_any_language(lambda each: each.script_callers))
_SCRIPT_SUFFIXES = tuple(definition.suffix for definition in definitions())

_SIGNAL_DELIVERY = re.compile(
    r"_*(?:GI_+)?"
    r"(?:gsignal|raise|abort|kill|pthread_kill\w*|assert_\w+|nl_load_domain|restore_rt|sigtramp)"
    r"|llvm::sys::\w+|SignalHandler"
)
_SYSTEM_LIBRARY = re.compile(r"/lib(?:c|pthread|system_\w+)[.-][^/]*$")
_CLONE_SUFFIX = re.compile(r"\.(?:part|isra|constprop|cold|clone)\b.*|\.\d+$")


def parse_frames(lines: Iterable[str]) -> list[Frame]:
    """The named frames from the top down, without those that only delivered the signal."""
    backtrace = takewhile(lambda line: not _END.match(line), lines)
    frames = filter(None, map(_frame_on, backtrace))
    return list(dropwhile(_delivers_signal, frames))


def _frame_on(line: str) -> Frame | None:
    if _NOT_A_FRAME.match(line):
        return None
    for pattern in _FRAMES:
        if found := pattern.fullmatch(line):
            return Frame(found["name"], found["file"], bool(found["inlined"]))
    return None


def _delivers_signal(frame: Frame) -> bool:
    if frame.file.endswith(_SCRIPT_SUFFIXES):
        return False
    return bool(_SIGNAL_DELIVERY.fullmatch(frame.name) or _SYSTEM_LIBRARY.search(frame.file))


def in_collector(frames: Sequence[Frame]) -> bool:
    return any(failures.in_collector(frames) for failures in LANGUAGES)


def top_names(frames: Iterable[Frame], count: int = 2) -> list[str]:
    """The first few distinct names, down to where the runtime called the script."""
    own = takewhile(lambda frame: not _CALLER.fullmatch(frame.name), frames)
    names = (_CLONE_SUFFIX.sub("", frame.name) for frame in own)
    return list(dict.fromkeys(names))[:count]
