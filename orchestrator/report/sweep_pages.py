"""A sweep's page, in HTML and in Markdown."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from orchestrator.report import sweep
from orchestrator.report.markdown import escape, fenced, fitted, inline_code
from orchestrator.report.reply import folded, marked_up
from orchestrator.report.templating import link, render
from orchestrator.store.sweep import PAGE_MARK, State, Sweep, SweptIssue

LIMIT = 10**6
"""Bytes. GitHub takes 1 MiB in a step summary."""
_CUT = "**Cut short here, to fit GitHub's size limit.** The HTML page has everything."


def html(answer: Sweep) -> str:
    numbers = {issue.id: number for number, issue in enumerate(answer.issues)}
    present = [state for state in State if any(each.state is state for each in answer.issues)]
    return render(
        "sweep", answer=answer, sweep=sweep, numbers=numbers, states=present, mark=PAGE_MARK
    )


def _linked(issue: SweptIssue) -> str:
    name, url = escape(sweep.label(issue.id)), link(issue.url)
    return f"[{name}]({quote(url, safe=':/%?&=#')})" if url else name


def _named(issue: SweptIssue) -> str:
    return _linked(issue) if issue.title == issue.id else f"{_linked(issue)} {escape(issue.title)}"


def _item(issue: SweptIssue, by_id: dict[str, SweptIssue]) -> str:
    state = " in ".join(filter(None, [sweep.state_of(issue), sweep.fixed_in(issue)]))
    lines = [marked_up(issue.finding), *(f"Ask: {marked_up(each)}" for each in issue.questions)]
    if issue.duplicates:
        others = ", ".join(_linked(by_id[each]) for each in issue.duplicates[:5] if each in by_id)
        lines.append(f"Likely the same as {others}{', and others' * (len(issue.duplicates) > 5)}.")
    if issue.case:
        command = sweep.export_command(issue)
        as_a_test = f" As a test: {inline_code(command)}" if command else ""
        lines.append(f"Its case is {inline_code(issue.case)}.{as_a_test}")
    return "\n  - ".join([f"- {_named(issue)}: **{escape(state)}**", *filter(None, lines)])


def _under(heading: str, pieces: Iterable[str], about: str = "") -> Iterator[str]:
    """The heading goes with the first piece, so that it never stands alone."""
    top = "".join(f"\n{each}\n" for each in (f"## {heading}", about) if each) + "\n"
    for piece in pieces:
        yield f"{top}{piece}\n"
        top = ""


def _pieces(answer: Sweep) -> Iterator[str]:
    by_id = {issue.id: issue for issue in answer.issues}
    yield f"<!-- {PAGE_MARK} -->\n# {escape(sweep.heading(answer))}\n\n**{sweep.tally(answer)}.**\n"
    yield from (f"\n> {escape(remark)}\n" for remark in sweep.remarks(answer))
    if not answer.is_first:
        news = [f"- {_named(each)}: {escape(sweep.change_of(each))}" for each in answer.news]
        yield from _under("Since the last sweep", news or ["No issue has changed its state."])
    for section, issues in sweep.sections(answer):
        items = (_item(each, by_id) for each in issues)
        yield from _under(f"{section.heading} ({len(issues)})", items, section.about)
    groups = (f"- {', '.join(_linked(by_id[each]) for each in ids)}" for ids in answer.groups)
    yield from _under("Likely duplicates", groups)
    replies = (
        f"{_named(each)}\n\n{folded('The reply', fenced(each.reply, 'markdown'))}\n"
        for _, issues in sweep.sections(answer)
        for each in issues
        if each.reply
    )
    yield from _under("Replies", replies)


def markdown(answer: Sweep) -> str:
    return fitted(_pieces(answer), LIMIT, f"\n{_CUT}\n")
