"""The library: functions that take the commands' options as keywords, and their results."""

from hmmgene.api.finder import GeneFinder
from hmmgene.api.functions import find_cpg_islands, find_genes, find_segments, train
from hmmgene.api.gene_results import GeneResults
from hmmgene.api.results import Results

__all__ = [
    "GeneFinder",
    "GeneResults",
    "Results",
    "find_cpg_islands",
    "find_genes",
    "find_segments",
    "train",
]
