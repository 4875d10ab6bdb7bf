"""What a run shows: the report, its figures, contrasts, and messages that accounts share."""
