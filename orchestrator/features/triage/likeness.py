"""Whether a run's failure is the one that a report pasted, which came from another machine."""

import re
from collections.abc import Iterable

from orchestrator.claims.seen import Seen
from orchestrator.classify.log import frames_in
from orchestrator.classify.symptom import without_incidentals
from orchestrator.store.result import Result
from orchestrator.support.stack import Frame

_PLACEHOLDER = re.compile(r"<(?:url|path|address|uuid|n|tmp)>")
_WORD = re.compile(r"[^\W\d]\w*")
_QUALIFIER = re.compile(r"\b(?:[A-Z]\w*\.)+(?=[A-Z])|\b__main__\.")
_WORD_SIZE = re.compile(r"(?i)(?<=int)(?:32|64)\b")
_ENOUGH = 4
"""Words in a message that was cut short."""
_INTERPRETER = re.compile(r"_*(?:i?jl_(?:apply|invoke)|do_call|eval)")


def words_of(signature: str) -> list[str]:
    """Numbers and the names of modules come from the reporter's data and session."""
    text = without_incidentals(signature).partition("…")[0]
    if text.endswith("..."):
        text = text.removesuffix("...").rpartition(" ")[0]
    text = _WORD_SIZE.sub("", _QUALIFIER.sub("", _PLACEHOLDER.sub("", text)))
    return _WORD.findall(text)


def same_message(reported: str, seen: str) -> bool:
    """One may go on where the other stops: pastes are cut, and releases add hints."""
    theirs, ours = words_of(reported), words_of(seen)
    if len(ours) < min(len(theirs), _ENOUGH):
        return False
    shared = min(len(theirs), len(ours))
    return bool(shared) and theirs[:shared] == ours[:shared]


def is_quoted_in(sentence: str, seen: str) -> bool:
    """Whether a sentence has a failure's whole message, with or without the exception's name."""
    message = re.sub(r"^[\w.]+: ", "", seen)
    is_distinctive = len(words_of(message)) >= _ENOUGH
    return is_distinctive and bool(re.search(loose_pattern(message), sentence))


def is_part_of(line: str, text: str) -> bool:
    """Whether a text has all the words of a line, which must be enough to tell."""
    return len(words_of(line)) >= _ENOUGH and bool(re.search(loose_pattern(line), text))


def loose_pattern(reported: str) -> str:
    """Takes a pasted exception anywhere in some output, such as around the one that caused it."""
    words = words_of(reported)[:30]
    if not words:
        return "(?!)"
    return r"\b" + r"[\W\d]+".join(map(re.escape, words)) + r"\b"


def share_a_frame(seen: Seen, result: Result) -> bool:
    """Builds inline differently, so one name in common is enough. So is having none to compare."""
    theirs, ours = _top_functions(frames_in(seen.quote)), _top_functions(result.frames)
    has_names = bool(theirs and ours) and "<module>" not in (*theirs[:2], *ours[:2])
    return not has_names or not set(theirs).isdisjoint(ours)


def share_a_function(theirs: Iterable[Frame], ours: Iterable[Frame]) -> bool:
    """Whether two tracebacks pass through one function of a package, if both pass through any."""
    one, other = ({e.function for e in each if e.package and e.function} for each in (theirs, ours))
    return not (one and other and one.isdisjoint(other))


def _top_functions(frames: Iterable[Frame]) -> list[str]:
    """Further down, every crash has the same: those of the runtime's own interpreter."""
    return [each.function for each in frames if not _INTERPRETER.match(each.function)][:8]
