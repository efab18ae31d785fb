"""Source code as trees: statements, names and imports. Nothing is run."""
