"""The ways of labelling posts: our agents, and the shared task's other systems."""
