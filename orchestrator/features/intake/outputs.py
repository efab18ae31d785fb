"""What a program printed for the reporter, and the values that they quote as right."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from orchestrator.claims.claim import QuotedOutput
from orchestrator.claims.quotations import tokens_of, values_in
from orchestrator.features.intake.pieces import Role, Text
from orchestrator.features.intake.programs import Echo, ReportedProgram
from orchestrator.features.intake.prose import Sentence, says_it_works

_MOST_OUTPUTS = 20
"""How many blocks may be taken for the output of one program."""
_LONGEST_COMMENT = 500
_VALUE = (
    r"(?:`(?P<quoted>[^`\n]{1,200})`|(?P<plain>-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w%-]|[./]\d)"
    r"|\[[^\n]{0,200}\]|\([\d, .-]{1,80}\)|\b(?i:true|false|nan|nothing|none|missing|inf)\b))"
)
_WISH = (
    r"(?:should|ought to|must|(?<!as )expect(?:ed|s|ing)?|instead of|rather than|correct|right"
    r"|, not)"
)
_EXPECTED = re.compile(
    rf"\b{_WISH}(?! not|n't)(?:[ :]+[A-Za-z']+){{0,6}}?[ :=]+{_VALUE}", re.IGNORECASE
)
_ANOTHER_LIBRARYS = re.compile(
    rf"(?<=\S)(?: +\(|[,;] )(?i:numpy|scipy|python|base)(?::| gives) +{_VALUE}"
)
"""As in `# 1.0 (numpy: 2.0)`, where a library is held against what it imitates."""
_GIVES = (
    r"(?:(?:return|print|output|yield|show|result)(?:s|ed|ing)?|(?:giv|produc|evaluat)(?:es?|ing)"
    r"|gets?|got|comes? out|actual(?: \w+)?)(?: (?:is|in|to|as|me))?"
)
ACTUAL = re.compile(rf"\b{_GIVES}[ :]+{_VALUE}", re.IGNORECASE)
_COMMENTS_LEAD = re.compile(rf"(?i)#+ *(?:[-=]+> *|=+ *|-+ +|(?:{_GIVES}|out|wrong)\b[ :=]+)*")
_REMARK = re.compile(r" *(?:#|<-|--|!)|[,;]? +(?:- )?\(?(?=[^\W\d]{2,}(?:[,.:)!]| [^-+*/^=<>]|$))")
"""Where words may start, after a value."""
_SYMBOLIC = re.compile(r"[A-Z][a-z]+[A-Z]\w*$|[-\w]+(?: [-+*/^] |\*)")
_DUE_ERROR = re.compile(
    r"(?i)\b(?:should|ought to|must|expect(?:ed)?|deserves?|would be)(?! not|n't)\b"
    r"(?:(?!\b(?:no|not|without|than|instead)\b).){0,80}?"
    r"\b(?-i:([A-Z]\w*(?:Error|Exception|Mismatch)))\b"
)
_LISTING = re.compile(
    r"(?i)version|platform|Status `|\bpython\b|\bjulia\b|^\$ |installed|commit |^Name: "
)
_LEFT_EMPTY = re.compile(r"(?i)\W*(?:(?:none|n/?a|no \w+(?: \w+)?)\W*)?")
"""What people type into a form's field for errors, when they have none."""
_VOLATILE = re.compile(
    r"0x[0-9a-f]{9}|\b(?:seconds|generic function|allocations|\w*Warning|ms|µs|ns)\b|\.\.\.|[…⋮]"
)
_LITERAL = re.compile(
    r"[-+]?\.?\d|[\[({'\"]|(?i:true|false|nan|-?inf|none|nothing|missing|null)\b|[\w.]+[\[({]"
)
_IR = re.compile(r"%\d+ = |^define |^CodeInfo\(", re.MULTILINE)


def due_error(sentences: Sequence[Sentence]) -> str:
    """The exception that the report names as the right behaviour."""
    found = (_DUE_ERROR.search(_as_a_wish(sentence)) for sentence in sentences)
    return next((each[1] for each in found if each), "")


def _as_a_wish(sentence: Sentence) -> str:
    return f"expected {sentence.text}" if sentence.in_a_wish else sentence.text


def printed_by(
    program: ReportedProgram,
    comments: Sequence[tuple[str, str]],
    blocks: Sequence[Text],
    said: Sequence[Sentence],
) -> list[QuotedOutput]:
    """One for each place that may have the program's output, the likeliest first.

    `comments` has each comment with its statement.
    """
    if program.typed and (session := _of_session(program, comments)):
        return [session]
    if len(of_parts := of_its_parts(program)) > 1:
        return [QuotedOutput(tuple("\n".join(of_parts).split("\n")))]
    wrong, _ = _sorted_blocks(blocks)
    pasted = [QuotedOutput(tuple(each.split("\n"))) for each in wrong[:_MOST_OUTPUTS]]
    right = {each.lower() for each in right_values(blocks, said)}
    in_words = islice((each for each in _said_to_come(said) if each.lower() not in right), 1)
    told = [QuotedOutput((value,), pasted=False) for value in in_words]
    noted = _of_comments(comments)
    outputs = [*pasted, *([noted] if noted else told)]
    return sorted(outputs, key=lambda each: not any(map(values_in, each.values)))


def of_its_parts(program: ReportedProgram) -> list[str]:
    """The output that follows each piece of a script, where that is shown as it was."""
    wrong, _ = _sorted_blocks(program.outputs)
    shown = (steady(part.printed) for part in program.parts if not part.code.typed)
    return [each for each in shown if each in wrong]


def is_whole(program: ReportedProgram, blocks: Sequence[Text]) -> bool:
    """Whether a run can be held to all of the output that the report shows."""
    fenced = (each.text for each in blocks if each.fenced and not _LISTING.search(each.text))
    shown = [each.printed for each in program.echoes] if program.typed else fenced
    return not any(_VOLATILE.search(each) or _IR.search(each) for each in shown)


def expected_output(blocks: Sequence[Text]) -> str:
    """A block that shows the right output."""
    return next((each for each in _sorted_blocks(blocks)[1] if _is_output(each)), "")


def right_values(blocks: Sequence[Text], sentences: Sequence[Sentence]) -> list[str]:
    wishes = (found for each in sentences for found in _EXPECTED.finditer(_as_a_wish(each)))
    values = (value for value in map(_value, wishes) if _LITERAL.match(value))
    return list(dict.fromkeys([*_sorted_blocks(blocks)[1], *values]))[:_MOST_OUTPUTS]


def _is_output(block: str) -> bool:
    """Under "Expected", people also put sentences and code into a block."""
    return bool(_LITERAL.match(block.strip().rpartition("\n")[2].rpartition(" = ")[2].strip()))


def steady(printed: str) -> str:
    """Without the lines that differ from run to run, or that were cut to fit a screen."""
    lines = re.sub(r"(?m)^ *Out ?\[\d*\]: ?", "", printed).split("\n")
    kept = (line for line in lines if line.strip() and not _VOLATILE.search(line))
    return "" if _IR.search(printed) else "\n".join(kept)


def _of_session(
    program: ReportedProgram, comments: Sequence[tuple[str, str]]
) -> QuotedOutput | None:
    """A statement may be shown twice: as it is, and as it should be or used to be.

    Or else its comment may quote the right value, as in `f(2)  # should be 4`.
    """
    echoes = [each for each in program.echoes if steady(each.printed)]
    as_it_is = {each.statement for each in echoes if each.role is Role.ACTUAL and each.statement}

    def is_right(echo: Echo) -> bool:
        has_a_twin = echo.role is not Role.ACTUAL and echo.statement in as_it_is
        return has_a_twin or echo.role is Role.RIGHT

    right = {each.statement: steady(each.printed) for each in echoes if is_right(each)}
    shown = [(each.statement, steady(each.printed)) for each in echoes if not is_right(each)]
    for statement, comment in comments:
        values = [value for each, value in shown if each == statement]
        wish = _EXPECTED.search(comment[:_LONGEST_COMMENT])
        if wish and _LITERAL.match(_value(wish)) and len(values) == 1 and "\n" not in values[0]:
            right.setdefault(statement, _value(wish))
    corrected = [(statement and right.get(statement)) or value for statement, value in shown]
    return _quoted(shown, corrected, pasted=True)


def _quoted(
    shown: Sequence[tuple[str, str]], right: Sequence[str], *, pasted: bool
) -> QuotedOutput | None:
    """`shown` has each statement, which may be unknown, with its value."""
    if not shown:
        return None
    statements, values = zip(*shown, strict=True)
    corrected = () if tuple(right) == values else tuple(right)
    return QuotedOutput(values, corrected, pasted, statements if all(statements) else ())


def _sorted_blocks(texts: Sequence[Text]) -> tuple[list[str], list[str]]:
    """The blocks of output that show the bug, and those that show what is right."""
    wrong: list[str] = []
    right: list[str] = []
    for text in (each for each in texts if each.fenced and not each.echoed):
        output = steady(text.text)
        is_empty = _LEFT_EMPTY.fullmatch(output) and re.search(r"(?i)error|log|trace", text.lead)
        if tokens_of(output) and not (_LISTING.search(output) or is_empty):
            if text.role is Role.ACTUAL:
                wrong.append(output)
            elif text.role is not Role.UNSURE:
                right.append(output)
    return wrong, right


def _of_comments(comments: Sequence[tuple[str, str]]) -> QuotedOutput | None:
    """As in `f(2)  # 5, expected 4`. A value may go on in the comments below."""
    shown: list[tuple[str, str]] = []
    right: list[str] = []
    for statement, comment in comments:
        wish = _EXPECTED.search(comment) or _ANOTHER_LIBRARYS.search(comment)
        value = _value_in(comment[: wish.start()] if wish else comment)
        if not value:
            continue
        corrected = _value(wish) if wish else value
        if statement and shown and shown[-1][0] == statement:
            value, corrected = f"{shown.pop()[1]}\n{value}", f"{right.pop()}\n{corrected}"
        shown.append((statement, value))
        right.append(corrected)
    return _quoted(shown, right, pasted=False)


def _value_in(comment: str) -> str:
    """What a comment starts with, up to the first words outside brackets and quotes."""
    said = _COMMENTS_LEAD.sub("", comment[:_LONGEST_COMMENT], count=1).replace("`", "")
    ends = (found.start() for found in _REMARK.finditer(said))
    end = next((each for each in ends if _is_closed(said[:each])), len(said))
    value = said[:end].rstrip(" ,;(")
    is_a_value = _LITERAL.match(value) or _SYMBOLIC.match(value)
    counts_something = value[:1].isdigit() and re.match(r" +[a-z]+ [a-z]{2}", said[end:])
    return value if is_a_value and steady(value) and not counts_something else ""


def _is_closed(text: str) -> bool:
    opened, closed = sum(map(text.count, "([{")), sum(map(text.count, ")]}"))
    return opened <= closed and not (text.count("'") % 2 or text.count('"') % 2)


def _value(found: re.Match[str]) -> str:
    return found["quoted"] or found["plain"]


def _said_to_come(sentences: Sequence[Sentence]) -> Iterator[str]:
    for sentence in (each for each in sentences if not each.in_a_wish):
        for clause in sentence.clauses:
            wish, found = _EXPECTED.search(clause), ACTUAL.search(clause)
            if not found or says_it_works(clause) or (wish and wish.start() < found.end()):
                continue
            if _LITERAL.match(_value(found)) or _SYMBOLIC.match(_value(found)):
                yield _value(found)
