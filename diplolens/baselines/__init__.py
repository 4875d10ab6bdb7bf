"""Training the shared task's fine-tuned systems. Needs the [train] extra."""
