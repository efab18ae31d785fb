"""Python environments, through uv."""
