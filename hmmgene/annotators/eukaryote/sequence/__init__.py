"""Sequence as the gene finder reads it: pieces between gaps, chunks, and repeats."""
