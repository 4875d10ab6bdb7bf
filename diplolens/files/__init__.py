"""Reading posts and writing labels."""
