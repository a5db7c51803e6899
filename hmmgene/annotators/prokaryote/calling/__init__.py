"""Stage 4: from probabilities to genes and tracks in the coordinates of contigs."""
