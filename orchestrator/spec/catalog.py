"""Finding the cases that a command names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.spec.case import CASE_FILE, Case, load_case
from orchestrator.support.errors import Fault, SpecError, UsageError, did_you_mean

SLOW_TAG = "slow"


def cases_folder(chosen: Path | None) -> Path:
    """The folder that was asked for, else ./cases, else the shipped cases."""
    if chosen is not None:
        if not chosen.is_dir():
            raise UsageError(f"--cases: no folder {chosen}")
        return chosen
    package = Path(__file__).parent.parent
    candidates = (Path("cases"), package / "shipped" / "cases", package.parent / "cases")
    return next((folder for folder in candidates if folder.is_dir()), candidates[0])


def case_folders(root: Path) -> list[Path]:
    return sorted(file.parent for file in root.glob(f"*/{CASE_FILE}"))


def locate(name: str, root: Path) -> Path:
    """The folder of a case that is given by name, by folder or by its case.toml."""
    path = Path(name)
    if len(name) < 4000 and all(len(part) < 250 for part in path.parts):
        for folder in (root / name, path, *([path.parent] if path.name == CASE_FILE else [])):
            if (folder / CASE_FILE).is_file():
                return folder
    hint = did_you_mean(path.name, (folder.name for folder in case_folders(root)))
    raise UsageError(f"no case {name!r} in {root}{hint or '; `repro list` shows what there is'}")


def load_all(folders: Iterable[Path]) -> list[Case]:
    """Load every case, or raise one SpecError with the faults of them all."""
    cases: dict[str, Case] = {}
    faults: list[Fault] = []
    for folder in folders:
        try:
            case = load_case(folder)
        except SpecError as error:
            faults += error.faults
            continue
        first = cases.setdefault(case.name, case)
        if first is not case and not first.folder.samefile(case.folder):
            faults.append(
                Fault(
                    case.file,
                    "",
                    f"has the same name as {first.folder}; results could not be told apart",
                )
            )
    if faults:
        raise SpecError(faults)
    return list(cases.values())


def select(
    names: Sequence[str] = (),
    tags: Sequence[str] = (),
    root: Path | None = None,
    *,
    slow: bool = True,
) -> list[Case]:
    """The named cases, or all; narrowed to those with any of the tags.

    With `slow=False`, a selection that names no case and no tag leaves out the cases tagged slow.
    """
    root = cases_folder(root)
    cases = load_all([locate(name, root) for name in names] if names else case_folders(root))
    if not cases:
        raise UsageError(f"no cases in {root}: a case is a folder with a {CASE_FILE}")
    known = {tag for case in cases for tag in case.spec.tags}
    for tag in tags:
        if tag not in known:
            raise UsageError(f"no selected case has the tag {tag!r}{did_you_mean(tag, known)}")
    if tags:
        return [case for case in cases if set(tags) & set(case.spec.tags)]
    if names or slow:
        return cases
    if quick := [case for case in cases if SLOW_TAG not in case.spec.tags]:
        return quick
    raise UsageError(
        f"every case in {root} is tagged {SLOW_TAG}; name them, or pass --tag {SLOW_TAG}"
    )
