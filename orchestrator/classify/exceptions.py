"""The innermost exception behind a failed exit."""

import re

from orchestrator.classify.output import Output
from orchestrator.classify.rules import TEST_TALLY, in_any_language
from orchestrator.classify.scanner import Finding
from orchestrator.languages.failures import Role

FAILED_TEST = "Test Failed: "
"""Stands ahead of the expression, in the message of a Julia test that came out false."""

_WRAPPER = re.compile(rf"^\s*(?:\| )?(?:{in_any_language(lambda each: each.wrappers)}: ?)*")
_NOT_MESSAGE = re.compile(rf"\s*(?:{in_any_language(lambda each: each.not_message)}|$)")
_HEADING = re.compile(rf"(?::|^{in_any_language(lambda each: each.headings)}|^)$")
_TASK_FAILURE = re.compile(in_any_language(lambda each: each.task_failures))


def innermost(output: Output) -> Finding | None:
    """The exception that ended the process, followed inward through wrappers, test sets and `raise ... from`."""
    return _in_a_test(output) or _uncaught(output)


def _in_a_test(output: Output) -> Finding | None:
    """The first test that failed, unless something else ended the process."""
    test, ends = output.first(Role.TEST), output.findings(Role.EXCEPTION, Role.ERROR_LINE)
    if not test or not (test.what or test.after) or (ends and not TEST_TALLY.search(ends[-1].what)):
        return None
    inward = (test, *(each for each in output.findings(Role.WRAPPED) if each.offset > test.offset))
    return next((each for each in inward if not _TASK_FAILURE.match(message_of(each))), test)


def _uncaught(output: Output) -> Finding | None:
    trail = output.findings(Role.EXCEPTION, Role.WRAPPED, Role.CHAINED)
    if not any(finding.rule.role is Role.EXCEPTION for finding in trail):
        trail = output.findings(Role.ERROR_LINE, Role.WRAPPED)
    trail = [
        finding
        for finding in trail
        if finding.what or finding.after or finding.rule.role is Role.CHAINED
    ]
    while len(trail) > 2 and trail[-2].rule.role is Role.CHAINED:
        del trail[-2:]
    return next(
        (finding for finding in reversed(trail) if finding.rule.role is not Role.CHAINED), None
    )


def message_of(finding: Finding) -> str:
    if finding.rule.role is Role.TEST and finding.what:
        return FAILED_TEST + finding.what
    first, *rest = [finding.what, *finding.after] if finding.what else finding.after
    message = _WRAPPER.sub("", first)
    if pointer := next((line for line in rest if " ── " in line and line.startswith("#")), None):
        return f"{message} {pointer.rpartition(' ── ')[2]}"  # Julia's parser draws the source line first
    # A heading's content is on the next line, and a line that rich wrapped ends in a space.
    if (
        rest
        and (message.endswith(" ") or _HEADING.search(message))
        and not _NOT_MESSAGE.match(rest[0])
    ):
        return f"{message} {rest[0]}"
    return message


def evidence_of(finding: Finding) -> list[str]:
    lines = [
        line for line in (finding.lines if finding.what else finding.after) if line.strip(" E^")
    ]
    return lines[:1] + [line for line in lines[1:4] if not _NOT_MESSAGE.match(line)]
