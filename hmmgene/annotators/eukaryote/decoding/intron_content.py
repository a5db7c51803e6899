"""A score for each base that lies in an intron, which tells a long intron from a gap between genes.

The sum over an intron is the difference of two prefix sums. So a site adds the prefix sum where
it closes an intron, and subtracts it where it opens one.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import junctions
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.engines.segment.lattice import TERMINAL, Sites
from hmmgene.sequence.intervals import Intervals

_UNIT = 2**36  # whole numbers, so that a contig's sums do not depend on the contigs before it


class IntronContent(NamedTuple):
    bins: Intervals  # in forward coordinates, ascending and without overlaps
    rates: Indices  # (bins, 2): the score of one base on each strand, in _UNITs

    @classmethod
    def from_scores(cls, bins: Intervals, scores: Weights) -> Self:
        """`scores` are for one base of each forward bin, then of each reverse bin."""
        return cls(bins, np.rint(scores.reshape(2, -1).T.astype(float) * _UNIT).astype(np.int64))

    def site_scores(self, sites: Sites, code: int) -> Floats:
        totals = np.cumsum(self.rates * np.diff(self.bins), axis=0)
        contig_starts = np.repeat(sites.left[sites.pieces[:-1]], np.diff(sites.pieces))

        def prefix_sums(at: Indices, strand: int) -> Indices:
            bin, covered = self._locate(at)
            left_over = self.bins[bin, 1] - self.bins[bin, 0] - covered
            return totals[bin, strand] - self.rates[bin, strand] * left_over

        scores = np.zeros(len(sites.score))
        for rows, at, strand, sign in _intron_ends(sites, code):
            since_start = prefix_sums(at, strand) - prefix_sums(contig_starts[rows], strand)
            scores[rows] += sign * since_start / _UNIT
        return scores

    def gradient(self, sites: Sites, code: int, at_sites: Floats) -> Weights:
        """From the loss's gradient at the sites' scores, that at the `scores` of `from_scores`."""
        count, sizes = len(self.bins), np.diff(self.bins)[:, 0]
        gradient = np.zeros((2, count))
        for rows, at, strand, sign in _intron_ends(sites, code):
            bin, covered = self._locate(at)
            in_bin = np.bincount(bin, at_sites[rows], count)
            further_right = in_bin.sum() - in_bin.cumsum()
            partly = np.bincount(bin, at_sites[rows] * covered, count)
            gradient[strand] += sign * (further_right * sizes + partly)
        return gradient.ravel().astype(np.float32)

    def _locate(self, at: Indices) -> tuple[Indices, Indices]:
        """The last bin that begins by each position, and how many of its bases lie before it."""
        bin = np.maximum(np.searchsorted(self.bins[:, 0], at, side="right") - 1, 0)
        start, end = self.bins[bin].T
        return bin, np.clip(at, start, end) - start


def _intron_ends(sites: Sites, code: int) -> Iterator[tuple[Indices, Indices, int, int]]:
    """The sites that close or open an intron of each strand, where they do, and the sum's sign."""
    strands = junctions(code).strand
    for kinds, at, sign in (sites.closes, sites.left, 1), (sites.opens, sites.right, -1):
        for strand in range(2):
            rows = np.flatnonzero((kinds != TERMINAL) & (strands[kinds] == strand))
            yield rows, at[rows], strand, sign
