"""The `hmmgene` and `hmmgene-prodigal` commands."""
