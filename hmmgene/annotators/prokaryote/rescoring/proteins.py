"""How much a translation looks like a protein of any species: a small convolutional network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, spell
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.networks import BLOCK, Perceptron
from hmmgene.sequence.genetic_codes import GeneticCode
from hmmgene.sequence.layout import Layout

ALPHABET = "ACDEFGHIKLMNPQRSTVWYX*"
LETTERS = len(ALPHABET)
LONGEST_READ = 100  # residues; a longer protein is seldom in doubt


class Peptides(NamedTuple):
    residues: NDArray[np.uint8]
    starts: Indices
    ends: Indices


def peptides(layout: Layout, found: Candidates, code: GeneticCode, longest: int) -> Peptides:
    """Up to `longest` residues of each candidate, without its first and last codons."""
    letters = np.array([ALPHABET.index(residue) for residue in code.residues], np.uint8)
    lengths = np.clip((found.end - found.start) // 3 - 2, 0, longest)
    residues, offsets = spell(layout.codons, found.start + 3, lengths, 3, letters)
    return Peptides(residues, offsets[:-1], offsets[1:])


class ProteinNetwork(NamedTuple):
    filters: Weights  # (tap, pair of adjacent residues, BLOCK); taps are two residues apart
    head: Perceptron

    def inputs(self, read: Peptides, gc: Weights) -> Weights:
        """Each filter's rectified response, averaged along the peptide; its length; and GC."""
        pooled = np.empty((len(gc), BLOCK), np.float32)
        _pool(read, self.filters, pooled)
        size = np.log((read.ends - read.starts + 1) / 50)
        return np.column_stack([pooled, size, 5 * (gc - 0.5)]).astype(np.float32)

    def __call__(self, read: Peptides, gc: Weights) -> Weights:
        return self.head(self.inputs(read, gc))


@inline
def tap_row(residues: NDArray[np.uint8], position: int, tap: int) -> int:
    """The first of the four rows of lanes that a tap reads."""
    at = np.uint64(position + 2 * tap)
    return 4 * ((tap * LETTERS + int(residues[at])) * LETTERS + int(residues[at + np.uint64(1)]))


@inline
def responses(residues: NDArray[np.uint8], position: int, filters: Weights) -> tuple:
    a = b = c = d = lanes.spread(0.0)
    for tap in range(len(filters)):
        row = tap_row(residues, position, tap)
        a, b = a + lanes.load(filters, row), b + lanes.load(filters, row + 1)
        c, d = c + lanes.load(filters, row + 2), d + lanes.load(filters, row + 3)
    return a, b, c, d


@kernel
def _pool(read: Peptides, filters: Weights, pooled: Weights) -> None:
    residues, starts, ends = read
    for index in range(len(starts)):
        a = b = c = d = lanes.spread(0.0)
        windows = ends[index] - starts[index] - 2 * len(filters) + 1
        for position in range(starts[index], starts[index] + windows):
            e, f, g, h = responses(residues, position, filters)
            a, b, c, d = a + max(e, 0), b + max(f, 0), c + max(g, 0), d + max(h, 0)
        scale = 4 / max(windows, 1)
        lanes.store(pooled, 4 * index, a * scale)
        lanes.store(pooled, 4 * index + 1, b * scale)
        lanes.store(pooled, 4 * index + 2, c * scale)
        lanes.store(pooled, 4 * index + 3, d * scale)
