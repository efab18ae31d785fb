"""case.toml -> frozen models -> cells."""
