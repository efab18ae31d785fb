"""Sharing a matrix out among the jobs of a CI system."""
