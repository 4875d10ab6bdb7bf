"""Scoring labels against gold labels."""
