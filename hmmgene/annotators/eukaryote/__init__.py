"""Genes with introns: a generalised HMM over candidate exons."""
