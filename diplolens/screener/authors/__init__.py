"""Guessing whom an account speaks for, from its handle and a sample of its posts."""
