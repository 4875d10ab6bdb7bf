"""Spreading a run over a Ray cluster. Needs the [ray] extra."""
