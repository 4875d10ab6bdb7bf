"""The small trained models that run on every post, without torch."""
