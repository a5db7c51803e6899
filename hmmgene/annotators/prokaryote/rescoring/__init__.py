"""Stage 3: networks, trained across species, correct the probabilities of genes and starts."""
