"""Julia environments, through Pkg."""
