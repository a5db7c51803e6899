"""Reading contigs from FASTA, GenBank, EMBL, 2bit and Biopython."""
