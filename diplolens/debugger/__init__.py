"""Seeing why a post got its labels: views of a trace, experiments, review, and the app."""
