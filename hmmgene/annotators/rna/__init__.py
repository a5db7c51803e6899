"""RNA genes and CRISPR arrays of prokaryotes, phages and organelles."""
