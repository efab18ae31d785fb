"""A bug report's text -> a draft case. Nothing in the report is ever run."""
