"""Shortening text for a reader."""


def clip(text: str, width: int) -> str:
    """The cut is marked, so that the start of a version or a date is not taken for all of it."""
    return text if len(text) <= width else f"{text[:width]}..."
