"""Calibrating an LLM: how much weight each of its answers gets."""
