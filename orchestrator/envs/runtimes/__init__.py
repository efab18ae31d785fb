"""Finding and obtaining the languages themselves."""
