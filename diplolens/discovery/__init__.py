"""Drafting a codebook from the claims that recur in posts."""
