"""Genes that a frameshift or a stop codon interrupts, and stop codons that are read through.

frames     the called genes, and the open reading frames around them
joins      each way to continue a called gene in another frame, across one break
inputs     what the networks see of a join
words      conserved peptides, which tell how long a protein should be
weighing   the probability of each join, given how often its contig's genes are broken
recoding   selenocysteine, pyrrolysine and the frameshift of release factor 2
genes      from joins to features
mending    the whole step
"""
