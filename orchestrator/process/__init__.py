"""Spawn, limit, capture and kill. Knows nothing of cases."""
