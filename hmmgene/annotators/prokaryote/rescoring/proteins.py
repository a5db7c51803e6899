"""How much a translation looks like a protein of any species: a small convolutional network."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, spell
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.networks import Perceptron
from hmmgene.sequence.genetic_codes import AMINO_ACIDS, GeneticCode
from hmmgene.sequence.layout import Layout

ALPHABET = f"{AMINO_ACIDS}X*"
LETTERS = len(ALPHABET)
LONGEST_READ = 100  # residues; a longer protein is seldom in doubt
VECTORS = 4  # of lanes, each lane being one filter
FILTERS = VECTORS * lanes.WIDTH
HEAD_INPUTS = FILTERS + 2  # each filter's mean response, the peptide's length, and GC content
# These bring each kind of input to about the size of the others.
POOLING_GAIN, _USUAL_RESIDUES, _GC_GAIN = 4.0, 50, 5.0


class Peptides(NamedTuple):
    residues: NDArray[np.uint8]  # as positions in ALPHABET
    starts: Indices
    ends: Indices


def peptides(layout: Layout, found: Candidates, code: GeneticCode, longest: int) -> Peptides:
    """Up to `longest` residues of each candidate, without its first and last codons."""
    lengths = np.minimum((found.end - found.start) // 3 - 2, longest)
    residues, offsets = spell(layout.codons, found.start + 3, lengths, 3, _letters(code))
    return Peptides(residues, offsets[:-1], offsets[1:])


@functools.cache
def _letters(code: GeneticCode) -> NDArray[np.uint8]:
    return np.array([ALPHABET.index(residue) for residue in code.residues], np.uint8)


class ProteinNetwork(NamedTuple):
    filters: Weights  # (tap, pair of adjacent residues, FILTERS); taps are two residues apart
    head: Perceptron

    def inputs(self, read: Peptides, gc: Floats) -> Weights:
        """What the head sees, as (peptides, HEAD_INPUTS). `gc` is that of each one's genome."""
        return _pool(read, gc, self.filters)

    def __call__(self, read: Peptides, gc: Floats) -> Weights:
        """The log-odds that each peptide is part of a protein."""
        return self.head(self.inputs(read, gc))


@inline
def tap_row(residues: NDArray[np.uint8], position: int, tap: int) -> int:
    """The first of the rows of lanes that a tap reads."""
    at = np.uint64(position + 2 * tap)
    first, second = int(residues[at]), int(residues[at + np.uint64(1)])
    return VECTORS * ((tap * LETTERS + first) * LETTERS + second)


@inline
def responses(residues: NDArray[np.uint8], position: int, filters: Weights) -> tuple:
    """Of all filters to the window that begins at `position`, as VECTORS vectors."""
    a = b = c = d = lanes.spread(0.0)
    for tap in range(len(filters)):
        row = tap_row(residues, position, tap)
        a, b = a + lanes.load(filters, row), b + lanes.load(filters, row + 1)
        c, d = c + lanes.load(filters, row + 2), d + lanes.load(filters, row + 3)
    return a, b, c, d


@kernel
def _pool(read: Peptides, gc: Floats, filters: Weights) -> Weights:
    residues, starts, ends = read
    inputs = np.empty((len(starts), HEAD_INPUTS), np.float32)
    for index in range(len(starts)):
        a = b = c = d = lanes.spread(0.0)
        length = ends[index] - starts[index]
        windows = length - 2 * len(filters) + 1
        for position in range(starts[index], starts[index] + windows):
            e, f, g, h = responses(residues, position, filters)
            a, b, c, d = a + max(e, 0), b + max(f, 0), c + max(g, 0), d + max(h, 0)
        row = inputs[index]
        for vector, total in enumerate((a, b, c, d)):
            lanes.store(row, vector, total * (POOLING_GAIN / max(windows, 1)))
        row[FILTERS] = np.log((length + 1) / _USUAL_RESIDUES)
        row[FILTERS + 1] = _GC_GAIN * (gc[index] - 0.5)
    return inputs
