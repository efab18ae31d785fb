"""The frames under a crash banner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile, takewhile

_JULIA = re.compile(
    r"(?P<name>\S.{0,600}?) at (?P<file>.+?)(?::-?\d+| \(unknown line\))(?P<inlined> \[inlined\])?\s*"
)
_PYTHON = re.compile(r'  File "(?P<file>.*)", line \S+ in (?P<name>.+)(?P<inlined>)')
_LLVM = re.compile(r" *#\d+ 0x[0-9a-f]+ (?P<name>[A-Za-z_][\w:]*)(?P<inlined>)(?P<file>.*)")

_SIGNAL_DELIVERY = re.compile(
    r"_*(?:GI_+)?(?:gsignal|raise|abort|kill|pthread_kill\w*|assert_\w+|nl_load_domain|restore_rt|sigtramp)"
    r"|llvm::sys::\w+|SignalHandler"
)
_SYSTEM_LIBRARY = re.compile(r"/lib(?:c|pthread|system_\w+)[.-][^/]*$")
_CALLER = re.compile(r"top-level scope|_?i?jl_(?:apply|invoke|toplevel_eval)\w*|do_call|jfptr_.*")
_RUNTIME_HEADER = re.compile(r"(?:^|[/\\])(?:julia\w*|dtypes|work-stealing-queue|atomic_base)\.h$")
_COLLECTOR_FILE = re.compile(r"(?:^|(?:^|[/\\])src[/\\](?:\.[/\\])?)gc(?:-[\w-]+)?\.(?:c|cpp|h)$")
_COLLECTOR_NAME = re.compile(r"_?(?:i?jl_)?gc_\w+|sweep_\w+")


@dataclass(frozen=True)
class Frame:
    name: str
    file: str
    inlined: bool


def parse_frames(lines: Iterable[str]) -> list[Frame]:
    """The named frames from the top down, without those that only delivered the signal."""
    frames = []
    for line in lines:
        if line.startswith(("Allocations: ", "Thread 0x")):
            break
        found = _PYTHON.fullmatch(line) or _LLVM.fullmatch(line) or _JULIA.fullmatch(line)
        if found and not line.startswith(("in expression starting", "unknown function")):
            frames.append(Frame(found["name"], found["file"], bool(found["inlined"])))
    return list(dropwhile(_delivers_signal, frames))


def _delivers_signal(frame: Frame) -> bool:
    native = not frame.file.endswith((".jl", ".py"))
    return native and bool(
        _SIGNAL_DELIVERY.fullmatch(frame.name) or _SYSTEM_LIBRARY.search(frame.file)
    )


def in_collector(frames: Iterable[Frame]) -> bool:
    """Whether the crash is in Julia's collector. The file decides, because a user may name a function `gc_mark`."""
    top = next(
        (frame for frame in frames if not (frame.inlined and _RUNTIME_HEADER.search(frame.file))),
        None,
    )
    if (
        top is None or "finalizer" in top.name
    ):  # the collector called it, but a finalizer is the user's code
        return False
    if "libjulia" in top.file:  # a build without line information
        return bool(_COLLECTOR_NAME.match(top.name))
    return bool(_COLLECTOR_FILE.search(top.file))


def top_names(frames: Iterable[Frame], count: int = 2) -> list[str]:
    """The first few distinct names, down to where the runtime called the script."""
    own = takewhile(lambda frame: not _CALLER.fullmatch(frame.name), frames)
    names = (
        re.sub(r"\.(?:part|isra|constprop|cold|clone)\b.*|\.\d+$", "", frame.name) for frame in own
    )
    return list(dict.fromkeys(names))[:count]
