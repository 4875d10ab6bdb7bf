"""The LangGraph: its state, nodes and wiring, and forming the team of agents."""
