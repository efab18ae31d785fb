"""Results, the results file and the history."""
