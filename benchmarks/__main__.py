"""Each bench_NAME.py has `measure(workspace, scale)`, which yields Figures.

Exits 1 if one misses its target.
"""

import argparse
import importlib
import itertools
import sys
import tempfile
from pathlib import Path

SCALES = (1, 10)


def main() -> int:
    known = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}; all by default"
    )
    parser.add_argument(
        "--scale", type=int, choices=SCALES, help="the usual size, or ten times it; both by default"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark {unknown.pop()!r}; there are {', '.join(known)}")
    missed = False
    for scale, name in itertools.product(
        [options.scale] if options.scale else SCALES, options.names or known
    ):
        with tempfile.TemporaryDirectory(prefix="repro-bench-") as workspace:
            for figure in importlib.import_module(f"benchmarks.bench_{name}").measure(
                Path(workspace), scale
            ):
                print(f"{name} x{scale}: {figure}", flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
