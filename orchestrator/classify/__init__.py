"""Pure: output and exit status -> outcome and signature; with the cell -> verdict."""
