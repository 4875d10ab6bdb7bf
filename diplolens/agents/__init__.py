"""The specialists that gather signals, and the adjudicator that weighs them."""
