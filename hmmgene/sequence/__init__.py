"""DNA in memory: bases, genetic codes, gap-free pieces and the layout of both strands."""
