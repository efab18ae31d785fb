"""Warm processes: each script runs in a fork of a runtime that has already paid for start-up."""
