"""Labelling posts into a run, and working with a stored one."""
