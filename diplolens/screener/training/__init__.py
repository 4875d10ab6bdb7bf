"""Fitting the screener and the adjudicator to labelled posts."""
