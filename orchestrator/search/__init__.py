"""Pure algorithms over a probe function."""
