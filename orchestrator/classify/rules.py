"""What to look for in output. Adding a failure is one entry here and one real log in tests/logs."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property


class Role(Enum):
    """What a rule's match means."""

    COMPLAINT = auto()  # a verifier says what it rejects
    REJECTION = auto()  # a verifier's rejection is reported, perhaps without the reason
    MAYBE_COMPLAINT = (
        auto()
    )  # shaped like a complaint: it names a rejection, but is no proof of one
    COMPILER = auto()  # a compiler gave up
    INTERNAL = auto()  # a compiler gave up, and the process went on
    COMPILER_DUMP = auto()  # LLVM's crash handler ran, here or in a child
    ASSERTION = auto()  # a C assertion, in a compiler or not
    HEAP = auto()  # Julia's collector found its heap corrupt
    SIGNAL = auto()  # a crash banner, with frames after it
    LAST_WORDS = auto()  # why a runtime is about to abort
    EXCEPTION = auto()  # an exception's report begins
    WRAPPED = auto()  # the exception inside the one before it
    CHAINED = auto()  # the exception before it caused the one after it
    ERROR_LINE = auto()  # perhaps an exception, perhaps only logging
    TEST = auto()  # a Julia test failed, and the process went on to the others


@dataclass(frozen=True)
class Rule:
    role: Role
    needles: tuple[str, ...]
    """The pattern is only tried on output that holds one of these, which keeps a gigabyte of it fast."""
    pattern: str
    """May span up to three lines. Its group `what` is the cause; without one, the cause is in the lines after it."""
    after: int = 2
    """How many of the following lines to keep."""
    skip: str = ""
    """Lines to pass over before those."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.MULTILINE)


def _phrases(role: Role, *phrases: str, after: int = 2) -> Rule:
    """A rule for fixed messages, whose cause runs from the phrase to the end of the line."""
    return Rule(
        role, phrases, f"(?P<what>(?:{'|'.join(map(re.escape, phrases))}).{{0,300}})", after
    )


_IR = r"[ \t]{0,8}(?:[%@!]\S|i\d+[ *]|(?:label|ptr|double|float|store|call|tail|br|ret|switch|invoke) |[{\[<] ?[\d{i])"
_MLIR = (
    r"operand #\d+ does not dominate this use|'[\w.]{1,80}' op |block with no terminator|empty block: expect"
    r"|type of return operand|type mismatch for bb argument|redefinition of symbol named"
)

RULES = (
    _phrases(
        Role.COMPLAINT,
        "Instruction does not dominate all uses!",
        "Store operand must be a pointer.",
        "Call parameter type does not match function signature!",
        "PHI nodes not grouped at top of basic block!",
        "Terminator found in the middle of a basic block!",
        "Referring to an instruction in another function!",
    ),
    Rule(
        Role.COMPLAINT, ("error: ",), rf"error: (?:\S{{1,200}}: )?(?P<what>(?:{_MLIR}).{{0,300}})"
    ),
    Rule(
        Role.MAYBE_COMPLAINT, ("!\n", ".\n  "), rf"^(?P<what>[A-Z][^\n:]{{10,200}}[!.])\n(?={_IR})"
    ),
    _phrases(
        Role.REJECTION,
        "function failed verification",
        "module failed verification",
        "Broken function found",
        "Broken module found",
        "input module is broken",
        "Malformed LLVM function",
        "Failed to verify module",
        "Failed to verify function",
        "MLIRError: Verification failed",
        "jaxpr with verifier errors",
    ),
    Rule(Role.COMPILER, ("LLVM ERROR: ",), r"(?P<what>LLVM ERROR: .{0,300})"),
    # LLVM.jl turns LLVM's fatal errors into exceptions.
    Rule(
        Role.COMPILER,
        ("handle_error(",),
        r"(?P<what>LLVM error: .{0,300})\n *Stacktrace:\n +\[1\] handle_error\(",
    ),
    Rule(
        Role.COMPILER,
        ("Unreachable reached",),
        r"(?P<what>Unreachable reached) at (?:0x)?[0-9a-fA-F]{4}",
    ),
    Rule(
        Role.COMPILER,
        ("UNREACHABLE executed",),
        r"^(?P<what>(?:.{1,200}\n)?UNREACHABLE executed)(?: at |!)",
    ),
    _phrases(Role.COMPILER, "internal compiler error: "),
    Rule(
        Role.INTERNAL,
        ("Internal error: ",),
        r"(?P<what>Internal error: (?:encountered unexpected error|during type inference|stack overflow in).{0,300})",
        after=4,
    ),
    Rule(
        Role.COMPILER_DUMP,
        ("Stack dump:",),
        r"^Stack dump:\n0\.\s",
        after=12,
        skip=r"\d+\.\s|Stack dump",
    ),
    Rule(Role.ASSERTION, ("' failed",), r"(?P<what>Assertion [`'].{1,500}' failed)", after=0),
    Rule(
        Role.ASSERTION,
        ("Assertion failed: ",),
        r"(?P<what>Assertion failed: .{1,500}?), (?:function|file) ",
        0,
    ),
    Rule(Role.ASSERTION, ("Check failed: ",), r"\] +(?P<what>Check failed: .{1,300})", after=0),
    Rule(
        Role.HEAP, ("GC error (probable",), r"(?P<what>GC error \(probable corruption\))", after=1
    ),
    # "signal (11): " up to Julia 1.8, "[pid] signal (11.1): " on 1.9 and 1.10, then "[pid] signal 11 (1): ".
    # On macOS, the part in brackets may be missing.
    Rule(
        Role.SIGNAL,
        ("signal ",),
        r"^(?:\[\d+\] )?signal \(?(?P<what>\d{1,2})(?:\.-?\d+\)|\)| \(-?\d+\))?: ",
        40,
    ),
    Rule(
        Role.SIGNAL, ("EXCEPTION_ACCESS",), r"^Exception: EXCEPTION_(?P<what>ACCESS)_VIOLATION", 40
    ),
    Rule(
        Role.SIGNAL,
        ("Fatal Python error: ", "Windows fatal exception: "),
        r"(?:Fatal Python error|Windows fatal exception): (?P<what>Segmentation|Aborted|Bus|Illegal|Floating|access) ?",
        after=8,
        skip=r"$|Thread 0x|  File |  <no Python",  # the other threads come before the one that crashed
    ),
    _phrases(
        Role.LAST_WORDS,
        "terminate called ",
        "double free or corruption",
        "free(): ",
        "malloc(): ",
        "corrupted size vs. prev_size",
        "*** stack smashing detected",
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
        1,
        r"(?![\w.]+(?:: |:?$))",
    ),
    # pytest's, which follows the source line, and has an E ahead of each of its own.
    Rule(Role.EXCEPTION, ("\nE   ",), r'^[> ].*\nE {3,}(?P<what>(?!File ")\S.{0,500})', after=0),
    Rule(
        Role.EXCEPTION,
        ("Error: ",),
        r"^E? +\^+\n(?:E +)?(?P<what>(?:Syntax|Indentation|Tab)Error: .{0,500})",
        0,
    ),
    Rule(
        Role.EXCEPTION, ("ERROR: LoadError: ",), r"ERROR: (?P<what>LoadError: .{0,1000})", after=6
    ),
    Rule(
        Role.WRAPPED,
        ("nested task error: ", "caused by: "),
        r"^ *(?:nested task error|caused by): (?P<what>.{1,999})",
    ),
    Rule(
        Role.CHAINED,
        ("was the direct cause",),
        r"^The above exception was the direct cause",
        after=0,
    ),
    Rule(Role.ERROR_LINE, ("ERROR: ",), r"^ERROR: (?P<what>.{1,1000})", after=6),
    Rule(
        Role.TEST,
        ("Error During Test at ",),
        r"Error During Test at .*\n +(?:Test threw exception|Got exception outside of a @test)",
        skip=r"  Expression: |(?!  \S)",
    ),
    Rule(Role.TEST, ("Test Failed at ",), r"Test Failed at .*\n +Expression: (?P<what>.{1,500})"),
)

TEST_TALLY = re.compile(
    r"Some tests did not pass: |(?:There was an error|Package \S+ errored) during testing"
)
"""What ends a Julia process whose tests have failed, whatever the cause."""

KEEP_LATEST = frozenset(
    {Role.EXCEPTION, Role.WRAPPED, Role.CHAINED, Role.ERROR_LINE, Role.SIGNAL, Role.ASSERTION}
)
"""Roles whose last few matches count. For the others, the first match is the cause and the rest follow from it."""

COMPILER_SOURCE = re.compile(
    r"\b(?:llvm|mlir|clang|xla|triton)(?:::|/|-project|-\d)|/[Ee]nzyme/|\benzyme::|\bjl_codectx_t\b"
    r"|\bsrc/(?:codegen|cgutils|ccall|intrinsics|jitlayers|aotcompile|llvm-[\w-]+|subtype)\.(?:cpp|c|h)\b"
    r"|\b(?:hlo|llvm|mlir)_\w+\.(?:cc|h):"
)
"""Tells a compiler's assertion from any other library's, by the file and function that it names."""
