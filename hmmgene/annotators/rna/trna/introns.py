"""The three kinds of intron in tRNA genes, scored in bits by their length and splice signals.

Archaeal introns are cut at a bulge-helix-bulge. Bacteria and plastids have self-splicing
introns of group I in the anticodon loop, and plastids have others of group II.
"""

import numpy as np

from hmmgene.annotators.rna.trna.grammar import PAIR_KINDS
from hmmgene.compute.jit import inline
from hmmgene.sequence.dna import A, Bases, C, G, T

# Offsets in the anticodon arm at which an intron may begin: after base 33 to after base 38.
FIRST_CUT, LAST_CUT = 7, 12
CANONICAL_CUT = 11  # between bases 37 and 38, where most archaeal introns lie

SHORTEST_INTRON = 10
LONGEST_ARCHAEAL = 260  # those of tRNA-Trp hold a guide RNA
_GROUP_I_LENGTHS = 180, 1200  # the long ones hold a homing endonuclease
_GROUP_II_LENGTHS = 400, 2700  # the longest holds the plastid's maturase
SHORTEST_SELF_SPLICING, LONGEST_INTRON = _GROUP_I_LENGTHS[0], _GROUP_II_LENGTHS[1]

# Log-odds for an unpaired, a G-U and a Watson-Crick position, against their chance shares.
_BY_CHANCE = np.array([10, 2, 4]) / 16
_CENTRAL_HELIX = np.log2(np.array([0.04, 0.08, 0.88]) / _BY_CHANCE)
_FLANKING_HELIX = np.log2(np.array([0.2, 0.1, 0.7]) / _BY_CHANCE)
_CENTRAL_PAIRS, _FLANKING_PAIRS = 4, 3
_LEAST_CENTRAL_HELIX = 4.0  # bits: no mismatch, and at most one G-U
_LEAST_OTHER_INTRON = -10.0  # bits, to be worth folding the rest of the gene
_BULGE = 3  # bases, of which two lie before the cut

_CANONICAL_SHARE = 0.15  # of archaeal tRNAs
_OTHER_SITE_SHARE = 0.002  # for each of the other places in the gene
# Of bacterial and plastid tRNAs, for each cut. The common ones are in Leu-TAA after base 34,
# in Arg-CCT and Ile-CAT after base 36, and in fMet after base 33.
_GROUP_I_SHARES = np.array([0.0005, 0.01, 0.0001, 0.003, 0.0001, 0.0001])
_GROUP_II_SHARE = 0.003  # for each place
_RELAXED_MOTIF = -4.0  # some archaea splice introns that have only one of the bulges


@inline
def _central_helix(bases: Bases, start: int, end: int) -> float:
    """The four pairs between the two bulges of the intron [start, end)."""
    score = 0.0
    for step in range(_CENTRAL_PAIRS):
        left, right = start - _BULGE - step, end - _BULGE - _CENTRAL_PAIRS + 1 + step
        score += _CENTRAL_HELIX[PAIR_KINDS[bases[left], bases[right]]]
    return score


@inline
def _flanking_helix(bases: Bases, left: int, right: int, inwards: int) -> float:
    score = 0.0
    for step in range(_FLANKING_PAIRS):
        kind = PAIR_KINDS[bases[left + inwards * step], bases[right - inwards * step]]
        score += _FLANKING_HELIX[kind]
    return score


@inline
def _motif(bases: Bases, start: int, end: int) -> float:
    """The central helix and the one that closes the intron's own loop."""
    inner = _flanking_helix(bases, start + 1, end - _BULGE - _CENTRAL_PAIRS, 1)
    return _central_helix(bases, start, end) + inner


@inline
def _length_score(length: int, shortest: int, longest: int) -> float:
    """Lengths are taken to be spread evenly on a logarithmic scale."""
    if not shortest <= length <= longest:
        return -np.inf
    return -np.log2(length * np.log(longest / shortest))


@inline
def canonical_intron(bases: Bases, start: int, end: int) -> float:
    """An archaeal intron after base 37. The anticodon stem is the motif's outer helix."""
    length = _length_score(end - start, SHORTEST_INTRON, LONGEST_ARCHAEAL)
    return np.log2(_CANONICAL_SHARE) + length + max(_motif(bases, start, end), _RELAXED_MOTIF)


@inline
def other_archaeal_intron(bases: Bases, start: int, end: int) -> float:
    """An archaeal intron anywhere else, which only its whole motif can reveal."""
    if _central_helix(bases, start, end) < _LEAST_CENTRAL_HELIX:
        return -np.inf
    length = _length_score(end - start, SHORTEST_INTRON, LONGEST_ARCHAEAL)
    outer = _flanking_helix(bases, start - _BULGE - _CENTRAL_PAIRS, end + 1, -1)
    score = np.log2(_OTHER_SITE_SHARE) + length + _motif(bases, start, end) + outer
    return score if score >= _LEAST_OTHER_INTRON else -np.inf


@inline
def group_i_intron(bases: Bases, start: int, end: int, cut: int) -> float:
    """It follows a U and ends in G. `cut` is its offset in the anticodon arm."""
    if bases[start - 1] != T or bases[end - 1] != G:
        return -np.inf
    two_bases = 4.0
    site = np.log2(_GROUP_I_SHARES[cut - FIRST_CUT])
    return site + two_bases + _length_score(end - start, *_GROUP_I_LENGTHS)


@inline
def group_ii_intron(bases: Bases, start: int, end: int) -> float:
    """It begins with NYGYG and ends in AY."""
    if bases[start + 2] != G or bases[start + 4] != G:
        return -np.inf
    signals = 4.0
    for position in (start + 1, start + 3, end - 1):
        signals += 1.0 if bases[position] == C or bases[position] == T else -3.0
    signals += 1.5 if bases[end - 2] == A else -1.5
    return np.log2(_GROUP_II_SHARE) + signals + _length_score(end - start, *_GROUP_II_LENGTHS)
