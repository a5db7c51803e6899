"""`hmmgene-prodigal`: the prokaryote gene finder behind Prodigal's flags and formats."""
