"""The two inference engines: one steps from position to position, the other by segments."""
