"""The per-segment engine: a path through candidate sites, with lengths between them."""
