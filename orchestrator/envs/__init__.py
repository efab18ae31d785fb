"""A cell's pins -> a ready environment."""
