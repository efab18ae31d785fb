"""JUnit XML: a suite for each case, and a test for each cell. A bug that reproduces as expected is a pass."""

from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orchestrator.report import words
from orchestrator.store.merge import Merged
from orchestrator.store.result import Result
from orchestrator.support.vocabulary import Cause, Verdict

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _add(parent: Element, tag: str, lines: Sequence[str | None] = (), **attributes: str) -> Element:
    # ElementTree escapes markup, but writes the control characters that XML forbids.
    element = SubElement(
        parent, tag, {name: words.one_line(value) for name, value in attributes.items()}
    )
    element.text = words.printable("\n".join(filter(None, lines))) or None
    return element


def _add_test(suite: Element, result: Result) -> None:
    name = result.label.removeprefix(f"{result.case}/")
    test = _add(suite, "testcase", classname=result.case, name=name, time=f"{result.seconds:.3f}")
    if result.verdict is Verdict.UNTESTED:
        tag = "skipped" if result.cause is Cause.UNREACHABLE else "error"
        _add(
            test,
            tag,
            [*result.evidence, result.excerpt],
            message=f"untested: {result.detail or result.signature}",
        )
    elif result.unexpected:
        lines = [*result.evidence, result.excerpt]
        _add(test, "failure", lines, message=words.surprise(result), type=str(result.outcome))
    happened = f"{words.standing(result)}: {words.what_happened(result)}"
    _add(
        test,
        "system-out",
        [result.title, happened, result.signature, words.pinned(result), result.rerun],
    )


def junit(merged: Merged) -> str:
    root = Element("testsuites", name="repro")
    for case, results in groupby(merged.results, key=lambda result: result.case):
        suite = _add(root, "testsuite", name=case)
        for result in results:
            _add_test(suite, result)
    if merged.incomplete:  # or a viewer would show a green run
        test = _add(
            _add(root, "testsuite", name="repro report"),
            "testcase",
            classname="repro report",
            name="complete",
        )
        _add(test, "error", message="; ".join(merged.incomplete))
    for element in (root, *root):
        element.attrib |= {
            name: str(sum(1 for _ in element.iter(tag))) for name, tag in _COUNTS.items()
        }
        element.set(
            "time", f"{sum(float(test.get('time', 0)) for test in element.iter('testcase')):.3f}"
        )
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}'
