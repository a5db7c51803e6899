"""Stage 1: the tables propose candidate exons."""
