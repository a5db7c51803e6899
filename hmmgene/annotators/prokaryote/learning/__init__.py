"""Before the stages: fit the generative model to the genome or the metagenome at hand."""
