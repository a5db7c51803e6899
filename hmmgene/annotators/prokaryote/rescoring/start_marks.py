"""Marks of a true start that hold in all species: first residues, few rivals and no hairpin."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.rescoring.input_rows import InputRow, Row
from hmmgene.annotators.prokaryote.scoring.content import SYMBOLS
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.bits import ones
from hmmgene.compute.jit import inline
from hmmgene.sequence.dna import UNKNOWN, A, Bases, G, T, encode
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode

SHINE_DALGARNO = "AGGAGGT"
_CONSENSUS = encode(SHINE_DALGARNO)
_LEAST_SPACER, _MOST_SPACER = 3, 15  # bases between a match to it and the start codon
_HAIRPIN_REACH = 28  # bases on each side, so that the window fits a 64-bit word
_LEAST_ARM = 4  # bases between a loop's centre and the window's end
_BEFORE, _AFTER = 45, 69  # the bases around the start whose triplets are counted

# Residues to count, between two codon numbers: proteins of all species begin in similar ways.
_RESIDUES = (
    *((letters, 1, 2) for letters in ("ST", "A", "KN", "LIFVM", "R", "P", "G", "DE")),
    *((letters, 2, 8) for letters in ("ST", "KN", "R", "G", "DE", "V", "P")),
    ("LIVFA", 8, 23),  # signal peptides
    ("DEKR", 8, 23),
    ("*", -5, 0),
    ("*", -15, 0),
)
# Triplets to count, at some offsets: a true start has few other start codons near it.
_TRIPLETS = {
    "ATG out of frame before": ("ATG", [offset for offset in range(-24, 0) if offset % 3]),
    "ATG out of frame after": ("ATG", [offset for offset in range(1, 25) if offset % 3]),
    "ATG in frame before": ("ATG", list(range(-24, 0, 3))),
    "ATG in frame after": ("ATG", list(range(3, 25, 3))),
    "TTG start": ("TTG", [0]),
}
# Bases to count, between two codon numbers: A and T keep a ribosome's landing site unpaired.
_BASES = (
    *((letters, -6, 0) for letters in "AGC"),
    ("AT", -15, -6),
    ("A", -15, -6),
    *((letters, 1, 9) for letters in "AGC"),
)

MARKS = InputRow(
    "stems_of_4",
    "stems_of_5",
    "stems_of_3_gc",
    "shine_dalgarno",
    "shine_dalgarno_spacer",
    count=[
        *(f"residues {letters} {first} to {last}" for letters, first, last in _RESIDUES),
        *_TRIPLETS,
        *(f"bases {letters} {first} to {last}" for letters, first, last in _BASES),
    ],
)


class Tallies(NamedTuple):
    """What each triplet near a start adds to MARKS.count, a vector of lanes at a time."""

    gains: Weights  # (entry, SYMBOLS, lane)
    offsets: Indices  # of each entry, from the start
    firsts: Indices  # the first entry for each vector, and one past the last


@functools.cache
def tallies_for(code: GeneticCode) -> Tallies:
    table = np.zeros((_BEFORE + _AFTER, SYMBOLS, *MARKS.dtype["count"].shape), np.float32)
    columns = iter(table.transpose(2, 0, 1))
    for letters, first, last in _RESIDUES:
        members = [residue in letters for residue in code.residues]
        next(columns)[_BEFORE + 3 * np.arange(first, last)] = members
    for triplet, offsets in _TRIPLETS.values():
        next(columns)[np.add(offsets, _BEFORE), CODONS.index(triplet)] = 1
    for letters, first, last in _BASES:
        held = [sum(base in letters for base in codon) for codon in CODONS]
        next(columns)[_BEFORE + 3 * np.arange(first, last), :-1] = held
    by_vector = table.reshape(len(table), SYMBOLS, -1, lanes.WIDTH).transpose(2, 0, 1, 3)
    vector, offset = np.nonzero(by_vector.any((2, 3)))
    firsts = np.searchsorted(vector, np.arange(len(by_vector) + 1))
    return Tallies(np.ascontiguousarray(by_vector[vector, offset]), offset - _BEFORE, firsts)


@inline
def describe_start(
    row: Row, bases: Bases, codons: NDArray[np.uint8], start: int, tallies: Tallies
) -> None:
    """Fill MARKS."""
    for vector in range(len(tallies.firsts) - 1):
        total = lanes.spread(0.0)
        for entry in range(tallies.firsts[vector], tallies.firsts[vector + 1]):
            triplet = int(codons[np.uint64(start + tallies.offsets[np.uint64(entry)])])
            total += lanes.load(tallies.gains, entry * SYMBOLS + triplet)
        lanes.store(row.count, vector, total)
    fours, fives, strong = count_stems(bases, start)
    row.stems_of_4 = np.sqrt(fours)
    row.stems_of_5 = np.sqrt(fives)
    row.stems_of_3_gc = np.sqrt(strong)
    _, row.shine_dalgarno, row.shine_dalgarno_spacer = match_shine_dalgarno(bases, start)


@inline
def match_shine_dalgarno(bases: Bases, start: int) -> tuple[int, int, int]:
    """The longest run of SHINE_DALGARNO before a start: its first letter, length and spacer.

    Bit n of each word stands for the consensus placed n bases after `origin`. Of equally long
    runs, the one placed furthest upstream wins.
    """
    reach = _MOST_SPACER + len(_CONSENSUS)
    origin, is_a, is_g, is_t = start - reach, 0, 0, 0
    for offset in range(reach - _LEAST_SPACER):
        base = bases[np.uint64(origin + offset)]
        is_a |= (base == A) << offset
        is_g |= (base == G) << offset
        is_t |= (base == T) << offset
    letter = length = place = 0
    for first in range(len(_CONSENSUS)):
        matching = -1
        for last in range(first, len(_CONSENSUS)):
            wanted = _CONSENSUS[last]
            matching &= (is_a if wanted == A else is_g if wanted == G else is_t) >> last
            near_enough = matching & -1 << len(_CONSENSUS) - 1 - last
            lowest, run = ones((near_enough & -near_enough) - 1), last + 1 - first
            if near_enough and (run > length or (run == length and lowest < place)):
                letter, length, place = first, run, lowest
    return letter, length, reach - place - letter - length if length else 0


@inline
def _aligned(bits: int, shift: int) -> int:
    return bits >> shift if shift > 0 else bits << -shift


@inline
def count_stems(bases: Bases, centre: int) -> tuple[int, int, int]:
    """Runs of four base pairs, of five, and of three G-C pairs, in hairpins around a position.

    The window's high bits, low bits and known bases each form a word, and so do their mirror
    images. Two bases pair if both of their bits differ.
    """
    width = 2 * _HAIRPIN_REACH
    high = low = known = mirror_high = mirror_low = mirror_known = 0
    for offset in range(width):
        base = int(bases[np.uint64(centre - _HAIRPIN_REACH + offset)])
        high |= (base >> 1 & 1) << offset
        low |= (base & 1) << offset
        known |= (base != UNKNOWN) << offset
        mirror_high = mirror_high << 1 | base >> 1 & 1
        mirror_low = mirror_low << 1 | base & 1
        mirror_known = mirror_known << 1 | (base != UNKNOWN)
    fours = fives = strong = 0
    for middle in range(2 * _LEAST_ARM, 2 * (width - _LEAST_ARM)):  # twice the loop's centre
        shift = width - 1 - middle
        left_arm = (1 << middle // 2 - 1) - 1
        pairs = (high ^ _aligned(mirror_high, shift)) & (low ^ _aligned(mirror_low, shift))
        pairs &= known & _aligned(mirror_known, shift) & left_arm
        threes = pairs & pairs >> 1 & pairs >> 2
        fours += ones(threes & threes >> 1)
        fives += ones(threes & threes >> 2)
        pairs &= high ^ low  # C and G
        strong += ones(pairs & pairs >> 1 & pairs >> 2)
    return fours, fives, strong
