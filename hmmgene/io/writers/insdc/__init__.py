"""The formats of the sequence databases: GenBank, EMBL and NCBI's table for submissions."""
