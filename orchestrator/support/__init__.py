"""What every part shares: errors, vocabulary, files, text and cancellable tasks."""
