"""Shrinking a cell's script and its packages, with the engine as the judge."""
