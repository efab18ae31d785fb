"""The one path that runs cells."""
