"""Reading genes and regions from GFF3, GTF and BED."""
