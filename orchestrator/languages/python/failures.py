"""How Python, IPython and pytest report failures."""

from orchestrator.languages.failures import Failures, Role, Rule

_RULES = (
    Rule(
        Role.SIGNAL,
        ("Fatal Python error: ", "Windows fatal exception: "),
        r"(?:Fatal Python error|Windows fatal exception): "
        r"(?P<what>Segmentation|Aborted|Bus|Illegal|Floating|access) ?",
        after=8,
        # The other threads come before the one that crashed.
        skip=r"$|Thread 0x|  File |  <no Python",
    ),
    Rule(
        Role.EXCEPTION,
        ("Traceback (most recent call last)",),
        r"Traceback \(most recent call last\)(?::| ─)",
        after=3,
        skip=r"\s*\| \s|(?!\s*\| )\s|[│╭╰]|$",
    ),
    # IPython's, whose frames are not indented.
    Rule(
        Role.EXCEPTION,
        (" Traceback (most",),
        r"^\w+ +Traceback \(most recent call last\)$",
        after=1,
        skip=r"(?![\w.]+(?:: |:?$))",
    ),
    # pytest's, which follows the source line, and has an E ahead of each of its own.
    Rule(Role.EXCEPTION, ("\nE   ",), r'^[> ].*\nE {3,}(?P<what>(?!File ")\S.{0,500})', after=0),
    Rule(
        Role.EXCEPTION,
        ("Error: ",),
        r"^E? +\^+\n(?:E +)?(?P<what>(?:Syntax|Indentation|Tab)Error: .{0,500})",
        after=0,
    ),
    Rule(
        Role.CHAINED,
        ("was the direct cause",),
        r"^The above exception was the direct cause",
        after=0,
    ),
)

FAILURES = Failures(
    rules=_RULES,
    frame=r'  File "(?P<file>.*)", line \S+ in (?P<name>.+)(?P<inlined>)',
    backtrace_ends=("Thread 0x",),
    not_message=("-{5}", r"\+-"),  # the rules around the members of an exception group
)
