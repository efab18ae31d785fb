"""The days as of which packages are resolved."""

import re
from datetime import date, datetime, timezone

from orchestrator.support.errors import UsageError

DATE = "date"
"""The name under which `--with` moves the day."""


def today() -> date:
    return datetime.now(timezone.utc).date()


def clean_date(value: object) -> date:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    try:
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
            return date.fromisoformat(value.strip())
    except ValueError:
        pass
    raise ValueError(f"{value} is not a date such as 2025-02-02 (year, month, day; no time)")


def day_of(given: date | str | None, flag: str) -> date | None:
    """The value of a flag such as `--as-of`."""
    try:
        return None if given is None else clean_date(given)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None
