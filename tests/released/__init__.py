"""What the first release promised: its surface stays, and what it stored opens whole."""
