"""Reproduce compiler and library bugs in pinned Python and Julia environments."""
