"""Reading posts and labels from users' files."""
