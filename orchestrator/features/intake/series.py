"""The runtime that a report which names none is likely to have used.

Old packages often fail on a newer one.
"""

from datetime import date

from packaging.version import Version

from orchestrator.languages import definition_of
from orchestrator.languages.juliacall import DEFAULT_PYTHON
from orchestrator.support.vocabulary import Language
from orchestrator.versions.releases import LATEST

_JULIA_UNTIL = {
    "1.6": date(2021, 11, 30),
    "1.7": date(2022, 8, 17),
    "1.8": date(2023, 5, 7),
    "1.9": date(2023, 12, 25),
    "1.10": date(2024, 10, 7),
    "1.11": date(2025, 10, 7),
}
"""The day on which the next series came out."""


def usual_on(day: date | None, language: Language) -> str:
    if language is Language.JULIA:
        return next(
            (series for series, until in _JULIA_UNTIL.items() if day and day <= until), LATEST
        )
    if day is None:
        return DEFAULT_PYTHON
    # Python 3.N comes out in October of the year 2011 + N, and compiled packages take up to
    # a year to follow.
    last_october = day.year if day.month >= 10 else day.year - 1
    minor = max(last_october - 2012, definition_of(language).oldest[1])
    return min(f"3.{minor}", DEFAULT_PYTHON, key=Version)
