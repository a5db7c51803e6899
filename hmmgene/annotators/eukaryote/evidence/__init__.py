"""Genes from the finder together with RNA-seq and proteins: scores, isoforms, UTRs and support."""
