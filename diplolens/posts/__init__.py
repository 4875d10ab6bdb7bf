"""The post and its text, and the files that posts are read from and written to."""
