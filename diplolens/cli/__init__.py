"""The command line. A command parses, builds settings, calls the library and prints."""
