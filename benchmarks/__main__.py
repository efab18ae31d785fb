"""usage: python -m benchmarks [NAME...]

Each bench_NAME.py has `measure(workspace)`, which yields Figures. The exit code is 1 if one misses its target.
"""

import importlib
import sys
import tempfile
from pathlib import Path


def main(names: list[str]) -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(names) - set(known):
        sys.exit(f"no benchmark {unknown.pop()!r}; there are {', '.join(known)}")
    missed = False
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="repro-bench-") as workspace:
            for figure in importlib.import_module(f"benchmarks.bench_{name}").measure(Path(workspace)):
                bounds = (("at most", figure.at_most), ("at least", figure.at_least))
                target = "".join(f"  (target: {words} {bound:g})" for words, bound in bounds if bound is not None)
                verdict = "" if figure.met else "  MISSED"
                print(f"{name}: {figure.name}: {figure.value:,.2f} {figure.unit}{target}{verdict}", flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
