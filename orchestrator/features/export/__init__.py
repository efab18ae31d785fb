"""A cell as files that run without this tool."""
