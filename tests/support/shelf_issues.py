"""A package with several bugs that end in different ways, and a report of each."""

from tests.support.command import PYTHON

_CODE = """
MINOR = int(VERSION.split(".")[1])
def show(width):
    if MINOR == 1:
        raise ValueError(f"cannot lay out a row of width {width} for these cells")
    return width
def draw(width):
    return show(width)
def wrap(width):
    raise ValueError(f"cannot lay out a row of width {width} for these cells")
def pack(items):
    if MINOR < 2:
        raise KeyError("there is no slot left for this item")
    return len(items)
def stack(items):
    if MINOR < 2:
        raise IndexError("the stack has lost its top item")
    raise TypeError("stacks take a different kind of item")
def total(items):
    return sum(items) - (MINOR == 1)
def count(items):
    return len(items) + (MINOR == 1)
def merge(items):
    if MINOR == 1:
        raise RuntimeError("these rows cannot be merged at all")
    return sum(items) if MINOR == 0 else 0
"""
VERSIONS = ("1.0.0", "1.1.0", "1.1.1", "1.2.0", "1.3.0")
ROW = "ValueError: cannot lay out a row of width {} for these cells"


def release_shelf(index, versions=VERSIONS):
    for month, version in enumerate(versions, start=1):
        index.release("shelf", version, f"2024-{month:02}-01", _CODE)


def code_with(more):
    return f"{_CODE}\n{more}"


def report(title, call, then):
    program = f"```python\nimport shelf\nprint(shelf.{call})\n```"
    return f"# {title}\n\n{program}\n\n{then}\n\nPython {PYTHON}, shelf==1.1.0\n"


def failing(call, error):
    pasted = f'Traceback (most recent call last):\n  File "bug.py", line 2, in <module>\n{error}'
    return report(f"{call.partition('(')[0]} raises an error", call, f"```\n{pasted}\n```")


def wrong(call, got, right):
    title = f"{call.partition('(')[0]} gives the wrong result"
    return report(title, call, f"This prints {got}, but it should be {right}.")


FIXED = failing("show(0)", ROW.format(0))
STILL_THERE = failing("wrap(0)", ROW.format(0))
GONE = failing("pack([1])", "KeyError: 'there is no slot left for this item'")
CHANGED = failing("stack([1])", "IndexError: the stack has lost its top item")
BADLY_FIXED = failing("merge([1, 2])", "RuntimeError: these rows cannot be merged at all")
NOT_REPRODUCED = failing("count([1])", "OverflowError: the count is too large for a shelf")
NO_PROGRAM = "# It would be good to have round shelves\n\nSquare ones have sharp corners.\n"
