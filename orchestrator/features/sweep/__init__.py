"""`repro sweep`: a triage of every open issue, to find those that are already fixed."""
