"""Genes and CpG islands from hidden Markov models, with posterior probabilities."""

from hmmgene._version import __version__

__all__ = ["__version__"]
