"""`--mode auto`: decide what kind each contig is, and give it to the finder for that kind."""
