"""What the tool does. Each feature has one entry point, for the command line and the API alike."""
