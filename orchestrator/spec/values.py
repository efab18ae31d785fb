"""The value types of case.toml, each with its own error message and JSON Schema."""

import math
import re
import warnings
from datetime import date
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr

from orchestrator.spec.versions import clean_runtime, parse_requirement
from orchestrator.support.errors import did_you_mean
from orchestrator.support.vocabulary import Language, Outcome
from orchestrator.versions.dates import clean_date
from orchestrator.versions.names import check_name
from orchestrator.versions.releases import parse_range
from orchestrator.versions.sources import clean_version

MAX_REPEAT = 100_000
FAILURES = tuple(
    o.value for o in Outcome if o not in (Outcome.PASS, Outcome.EXPECTED_ERROR, Outcome.ENV_ERROR)
)

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]*)\s*"


def _quantity(value: object, units: dict[str, Any], example: str) -> float:
    total = 0.0
    if isinstance(value, int | float) and not isinstance(value, bool):
        total = float(min(value, 1e18)) if value != math.inf else 0
    elif isinstance(value, str) and re.fullmatch(
        r"[\d. a-z]{1,40}", text := value.strip().casefold()
    ):
        parts = re.findall(_AMOUNT, text)
        if not re.sub(_AMOUNT, "", text) and all(
            unit in units or (not unit and len(parts) == 1) for _, unit in parts
        ):
            total = sum(float(amount) * units.get(unit, 1) for amount, unit in parts)
    if not total > 0:
        raise ValueError(f"{value!r} is not {example}")
    return total


def parse_duration(value: object) -> float:
    return _quantity(value, _SECONDS, 'a time above zero, such as 90, "30s", "10m" or "1h30m"')


def parse_size(value: object) -> int:
    size = int(_quantity(value, _BYTES, 'a size above zero, such as "512MiB" or "8GiB"'))
    if size < 2**20:
        raise ValueError(f'{value!r} is only {size} bytes; give a unit, such as "512MiB" or "8GiB"')
    return size


def _regex(text: str) -> str:
    if not text:
        raise ValueError("an empty regex matches everything")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a valid regex: {error}") from None
    return text


def _failure(value: object) -> object:
    if value in FAILURES:
        return value
    if value in tuple(Outcome):
        raise ValueError(f"{value!r} cannot be a symptom; use one of {', '.join(FAILURES)}")
    raise ValueError(
        f"{value!r} is not one of {', '.join(FAILURES)}{did_you_mean(str(value), FAILURES)}"
    )


def _checked_range(text: str) -> str:
    parse_range(text)
    return text


def _checked_requirement(text: str) -> str:
    parse_requirement(text)
    return text


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError(f"{name!r} is not the name of an environment variable")
    return name


def _label(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+=-]{0,99}", name):
        raise ValueError(
            f"{name!r} must start with a letter or digit, and hold only those, spaces and . _ + = -"
        )
    return name


def _flag(text: str) -> str:
    if not re.fullmatch(r"--?[A-Za-z][^\0]*", text):
        raise ValueError(
            f'{text!r} is not a Julia option; write an option and its value as one, as in "--threads=2"'
        )
    if re.match(r"(--(project|eval|print|startup-file|version|help|interactive)\b|-[eEvhi])", text):
        raise ValueError(f"{text!r} would change what is run, or in which environment")
    return text


def as_list(value: object) -> object:
    """Let one table or one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[StrictStr, AfterValidator(_no_nul)]
Label = Annotated[StrictStr, AfterValidator(_label)]
Variable = Annotated[StrictStr, AfterValidator(_variable)]
Flag = Annotated[StrictStr, AfterValidator(_flag)]
Regex = Annotated[StrictStr, AfterValidator(_regex)]
Name = Annotated[StrictStr, AfterValidator(check_name)]
Range = Annotated[StrictStr, AfterValidator(_checked_range)]
PythonRequirement = Annotated[StrictStr, AfterValidator(_checked_requirement)]
PackageVersion = Annotated[str, BeforeValidator(clean_version)]
PythonVersion = Annotated[str, BeforeValidator(partial(clean_runtime, Language.PYTHON))]
JuliaVersion = Annotated[str, BeforeValidator(partial(clean_runtime, Language.JULIA))]
Day = Annotated[date, BeforeValidator(clean_date)]
Duration = Annotated[float, BeforeValidator(parse_duration, json_schema_input_type=float | str)]
Size = Annotated[int, BeforeValidator(parse_size, json_schema_input_type=int | str)]
Repeat = Annotated[int, Field(strict=True, ge=1, le=MAX_REPEAT)]
Number = Annotated[float, Field(strict=True)]
Tolerance = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Failure = Annotated[
    Outcome, BeforeValidator(_failure), Field(json_schema_extra={"enum": list(FAILURES)})
]
