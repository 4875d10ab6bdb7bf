"""Signals and traces, and how signals add up to labels."""
