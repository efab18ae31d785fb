"""Reading and writing TOML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli

from orchestrator.support.errors import Fault, SpecError
from orchestrator.support.files import read_text


def read_toml(path: Path, limit: int = 2**20) -> tuple[str, dict[str, Any]]:
    try:
        if path.stat().st_size > limit:
            raise SpecError([Fault(path, "", f"is larger than the limit of {limit // 2**20} MiB")])
        text = read_text(path)
        return text, tomli.loads(text)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeError as error:
        problem = f"is not UTF-8 text ({error}); save it as UTF-8"
    except (ValueError, RecursionError) as error:
        hint = "; write a regex in 'single quotes'" if "Unescaped" in str(error) else ""
        problem = f"is not valid TOML: {error}{hint}"
    raise SpecError([Fault(path, "", problem)])


def to_toml(data: Mapping[str, Any]) -> str:
    import tomlkit  # slow to import, and most warm runs need none of it

    return tomlkit.dumps(data)
