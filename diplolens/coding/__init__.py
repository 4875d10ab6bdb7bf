"""Coding a sample by hand: the sheets that go out to coders, and the codes that come back."""
