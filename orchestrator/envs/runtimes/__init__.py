"""Finding and obtaining Python and Julia themselves."""
