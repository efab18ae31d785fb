"""Pure searches over a probe. They know nothing of cases, versions or processes."""
