"""A module for each command: parse, call, print."""
