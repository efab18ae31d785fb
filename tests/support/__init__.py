"""Servers, packages and commands that the tests set up."""
