"""The codebook: its schema, the built-in labels, and starting one's own."""
