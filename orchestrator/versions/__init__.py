"""Package names, releases, sources and pins, as a case writes them."""
