"""The LangGraph: its state and its wiring."""
