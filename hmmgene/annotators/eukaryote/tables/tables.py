"""All the tables of one model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.compute.arrays import Floats, Indices, Weights

_SPARSE = 25_000  # bases for each gene


class Tables(NamedTuple):
    gc_bounds: Indices  # percentages between the GC classes
    content: NDArray[np.int16]  # log-odds by GC class, hexamer and column
    composition: Floats  # counts of tetramers by GC class
    coding: Weights  # hexamer frequencies by codon position
    triplets: Floats  # frequencies by signal and offset
    signal_odds: Floats  # log-odds by signal, offset and triplet
    branch_motif: Floats  # odds by offset and base
    branch_chances: Floats  # by distance from the acceptor
    lengths: Floats  # mass on the grid, for each kind of segment
    exon_types: Floats  # exons of each type in a gene
    phases: Floats  # share of introns after 0, 1 and 2 bases of a codon

    @property
    def introns(self) -> float:
        """In an average gene."""
        return float(self.exon_types[[lengths.INITIAL, lengths.INTERNAL]].sum())

    @property
    def gap_lengths(self) -> Floats:
        """Between any two genes. Half of all neighbours are in tandem."""
        return np.average(self.lengths[lengths.TANDEM :], axis=0, weights=[2, 1, 1])

    @property
    def is_sparse(self) -> bool:
        """Whether the genes lie as far apart as in a mammal."""
        return self.bases_per_gene > _SPARSE

    @property
    def bases_per_gene(self) -> float:
        """From the start of an average gene to the start of the next."""
        exons = (self.exon_types * lengths.mean_length(self.lengths[: lengths.INTRON])).sum()
        introns = self.introns * lengths.mean_length(self.lengths[lengths.INTRON])
        return float(exons + introns + lengths.mean_length(self.gap_lengths))
