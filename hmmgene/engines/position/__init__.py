"""The per-position engine: a state at every step of a sequence."""
