"""Writing a run's results."""
