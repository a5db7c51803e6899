"""Stage 1: list every possible gene, and drop the hopeless ones."""
