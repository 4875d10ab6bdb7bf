"""The shared task's fine-tuned systems. Their models need the [train] extra."""
