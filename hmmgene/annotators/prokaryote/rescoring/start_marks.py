"""Marks of a true start that hold in all species: first residues, few rivals and no hairpin."""

import functools

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.scoring.content import SYMBOLS, Table
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode
from hmmgene.sequence.layout import Layout

_HAIRPIN_REACH = 28  # bases on each side, so that the window fits a 64-bit word
_BEFORE, _AFTER = 45, 69  # the bases around the start whose triplets are counted

# Residues to count, between two codon numbers: proteins of all species begin in similar ways.
_RESIDUES = (
    *((letters, 1, 2) for letters in ("ST", "A", "KN", "LIFVM", "R", "P", "G", "DE")),
    *((letters, 2, 8) for letters in ("ST", "KN", "R", "G", "DE", "V", "P")),
    ("LIVFA", 8, 23),
    ("DEKR", 8, 23),
    ("*", -5, 0),
    ("*", -15, 0),
)
# Triplets to count, at a range of offsets: a true start has few other start codons near it.
_TRIPLETS = (
    ("ATG", [offset for offset in range(-24, 0) if offset % 3]),
    ("ATG", [offset for offset in range(1, 25) if offset % 3]),
    ("ATG", list(range(-24, 0, 3))),
    ("ATG", list(range(3, 25, 3))),
    ("TTG", [0]),
)


def start_marks(layout: Layout, starts: Indices, code: GeneticCode) -> Table:
    """A row for each mark, and a column for each start."""
    table, used = _tallies(code)
    tallies = np.zeros((len(starts), table.shape[-1]), np.float32)
    _tally(layout.codons, starts, table, used, tallies)
    stems = np.empty((len(starts), 3), np.float32)
    _count_stems(layout.bases, starts, stems)
    return np.vstack([tallies.T, np.log(stems.T + 1) - 1.5])


@functools.cache
def _tallies(code: GeneticCode) -> tuple[Table, Indices]:
    """What each triplet at each offset adds to each count, and the offsets and vectors in use."""
    table = np.zeros((_BEFORE + _AFTER, SYMBOLS, len(_RESIDUES) + len(_TRIPLETS)), np.float32)
    for column, (letters, first, last) in enumerate(_RESIDUES):
        members = [residue in letters for residue in code.residues]
        table[_BEFORE + 3 * np.arange(first, last), :, column] = np.divide(
            members, (last - first) ** 0.5
        )
    for column, (triplet, offsets) in enumerate(_TRIPLETS, len(_RESIDUES)):
        table[np.add(offsets, _BEFORE), CODONS.index(triplet), column] = 1
    used = table.reshape(len(table), SYMBOLS, -1, lanes.WIDTH).any((1, 3))
    return table, np.ascontiguousarray(np.argwhere(used))


@kernel
def _tally(
    codons: NDArray[np.uint8], starts: Indices, table: Table, used: Indices, tallies: Table
) -> None:
    vectors = table.shape[-1] // lanes.WIDTH
    for index in range(len(starts)):
        for row in range(len(used)):
            offset, vector = used[row, 0], used[row, 1]
            triplet = int(codons[np.uint64(starts[index] - _BEFORE + offset)])
            gain = lanes.load(table, (offset * SYMBOLS + triplet) * vectors + vector)
            at = index * vectors + vector
            lanes.store(tallies, at, lanes.load(tallies, at) + gain)


@inline
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@inline
def _aligned(bits: int, shift: int) -> int:
    return bits >> shift if shift > 0 else bits << -shift


@kernel
def _count_stems(bases: Bases, starts: Indices, stems: Table) -> None:
    """Runs of four base pairs, of five, and of three G-C pairs, in hairpins over each start.

    Ribosomes need the start unpaired. Each base is one bit in a word, and so is its mirror image.
    """
    width = 2 * _HAIRPIN_REACH
    for index in range(len(starts)):
        high = low = known = mirror_high = mirror_low = mirror_known = 0
        for offset in range(width):
            base = int(bases[starts[index] - _HAIRPIN_REACH + offset])
            high, mirror_high = high | (base >> 1 & 1) << offset, mirror_high << 1 | base >> 1 & 1
            low, mirror_low = low | (base & 1) << offset, mirror_low << 1 | base & 1
            known |= (base != UNKNOWN) << offset
            mirror_known = mirror_known << 1 | (base != UNKNOWN)
        fours = fives = strong = 0
        for middle in range(8, 2 * width - 8):  # twice the position of the loop's centre
            shift = width - 1 - middle
            pairs = (high ^ _aligned(mirror_high, shift)) & (low ^ _aligned(mirror_low, shift))
            pairs &= known & _aligned(mirror_known, shift) & (1 << middle // 2 - 1) - 1
            run = pairs & pairs >> 1 & pairs >> 2
            fours += _ones(run & run >> 1)
            fives += _ones(run & run >> 2)
            pairs &= high ^ low
            strong += _ones(pairs & pairs >> 1 & pairs >> 2)
        stems[index, 0], stems[index, 1], stems[index, 2] = fours, fives, strong
