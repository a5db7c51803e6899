"""Stage 4: the gene grammar, exact posteriors, and the genes that they support."""
