"""How many runs without a hit it takes to call a version correct."""

import math

CONFIDENCE = 0.95


def confidence(hits: int, runs: int, misses: int) -> float:
    """The chance that `misses` runs would have shown a bug that hit in `hits` of `runs` at the pin.

    The rate is only an estimate, so this averages over the rates that could have given those hits,
    as Beta(hits, runs - hits + 1). Taking the estimate at its word would ask for too few runs.
    """
    missed = runs - hits + 1
    return 1 - math.prod((missed + n) / (hits + missed + n) for n in range(misses))


def repeats_for(hits: int, runs: int) -> int:
    assert 0 < hits <= runs
    misses = 1
    while confidence(hits, runs, misses) < CONFIDENCE - 1e-12:
        misses += 1
    return misses
