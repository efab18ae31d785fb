"""When a bug came and when it went: the search, driven through the engine."""
