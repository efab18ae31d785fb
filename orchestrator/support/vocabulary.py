"""The closed sets of words that every part shares. Their values are public."""

from enum import Enum, IntEnum


class Word(str, Enum):
    """An enum member that prints as its value."""

    def __str__(self) -> str:
        return str(self.value)


class Outcome(Word):
    """What happened to the process. The first that applies wins."""

    ENV_ERROR = "env_error"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    LLVM_VERIFICATION = "llvm_verification"
    COMPILER_CRASH = "compiler_crash"
    GC_SEGFAULT = "gc_segfault"
    SEGFAULT = "segfault"
    ABORT = "abort"
    EXPECTED_ERROR = "expected_error"
    ERROR = "error"
    WRONG_RESULT = "wrong_result"
    PERFORMANCE = "performance"
    PASS = "pass"


COMPARED = (Outcome.WRONG_RESULT, Outcome.PERFORMANCE)
"""The outcomes that only a comparison shows: the script ends well, and leaves no signature."""


class Verdict(Word):
    """What the outcome says about this bug."""

    REPRODUCED = "reproduced"
    CORRECT = "correct"
    DIFFERENT = "different"
    UNTESTED = "untested"


class Cause(Word):
    """Why a cell is untested. The first four say why an environment could not be had."""

    UNREACHABLE = "unreachable"
    UNAVAILABLE = "unavailable"
    UNRESOLVABLE = "unresolvable"
    BROKEN = "broken"
    UNDECLARED = "undeclared"
    NO_TEST_RAN = "no_test_ran"
    REFERENCE_FAILED = "reference_failed"
    REFERENCE_VARIES = "reference_varies"
    UNMEASURED = "unmeasured"
    NOISY = "noisy"


class Measure(Word):
    """The cost that a `performance` bug is about."""

    TIME = "time"
    MEMORY = "memory"
    PRINTED = "printed"


class Expect(Word):
    BUG = "bug"
    CORRECT = "correct"


class Language(Word):
    """The table of languages. Each has a folder of its name in languages/, and one in envs/."""

    PYTHON = "python"
    JULIA = "julia"


class Driver(Word):
    PROCESS = "process"
    JULIACALL = "juliacall"


class Deps(Word):
    """What the other packages do when one is moved."""

    ERA = "era"
    HELD = "held"
    LATEST = "latest"


class Stream(Word):
    STDOUT = "stdout"
    STDERR = "stderr"


class Exit(IntEnum):
    OK = 0
    UNEXPECTED = 1
    USAGE = 2
    UNTESTED = 3
    FAULT = 70
    INTERRUPTED = 130
