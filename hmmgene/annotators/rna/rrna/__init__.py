"""Ribosomal RNA genes, found by aligning profiles around conserved words."""
