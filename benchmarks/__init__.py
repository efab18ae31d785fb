"""Measurements of the figures in docs/benchmarks.md: `nox -s bench`."""
