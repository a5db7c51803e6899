"""Stage 3: the shared network scores the remaining exons, and the sequence between them."""
