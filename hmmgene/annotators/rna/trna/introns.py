"""The three kinds of intron in tRNA genes, scored in bits by their length and splice signals.

Archaeal introns are cut at a bulge-helix-bulge. Bacteria and plastids have self-splicing
introns of group I, and plastids of group II, always in the anticodon loop.
"""

import numpy as np

from hmmgene.annotators.rna.trna.grammar import PAIR_KINDS
from hmmgene.compute.jit import inline
from hmmgene.sequence.dna import A, Bases, C, G, T

# Offsets in the anticodon arm at which an intron may begin: after base 33 to after base 38.
FIRST_CUT, LAST_CUT = 7, 12
CANONICAL_CUT = 11  # between bases 37 and 38, where most archaeal introns lie

SHORTEST_INTRON = 10
LONGEST_ARCHAEAL = 200  # those of tRNA-Trp hold a guide RNA, and reach 175 bases
_GROUP_I_LENGTHS = 180, 1200  # the long ones hold a homing endonuclease
_GROUP_II_LENGTHS = 400, 2700  # the longest holds the plastid's maturase
LONGEST_INTRON = _GROUP_II_LENGTHS[1]

# Log-odds for an unpaired, a G-U and a Watson-Crick position, against their chance shares.
_BY_CHANCE = np.array([10, 2, 4]) / 16
_CENTRAL_HELIX = np.log2(np.array([0.04, 0.08, 0.88]) / _BY_CHANCE)
_FLANKING_HELIX = np.log2(np.array([0.2, 0.1, 0.7]) / _BY_CHANCE)
_CENTRAL_PAIRS, _FLANKING_PAIRS = 4, 3
_BULGE = 3  # bases, of which two lie before the cut

_CANONICAL_SHARE = 0.15  # of archaeal tRNAs
_OTHER_SITE_SHARE = 0.002  # for each of the other places in the gene
_SELF_SPLICING_SHARE = 0.003  # of bacterial and plastid tRNAs, for each place in the loop
_RELAXED_MOTIF = -4.0  # some archaea splice introns that have only one of the bulges


@inline
def central_helix(bases: Bases, start: int, end: int) -> float:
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
    return central_helix(bases, start, end) + inner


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
    length = _length_score(end - start, SHORTEST_INTRON, LONGEST_ARCHAEAL)
    outer = _flanking_helix(bases, start - _BULGE - _CENTRAL_PAIRS, end + 1, -1)
    return np.log2(_OTHER_SITE_SHARE) + length + _motif(bases, start, end) + outer


@inline
def self_splicing_intron(bases: Bases, start: int, end: int) -> float:
    """Group I follows a U and ends in G. Group II begins with NYGYG and ends in AY."""
    score = -np.inf
    if bases[start - 1] == T and bases[end - 1] == G:
        two_bases = 4.0
        score = two_bases + _length_score(end - start, *_GROUP_I_LENGTHS)
    if bases[start + 2] == G and bases[start + 4] == G:
        signals = 4.0
        for position in (start + 1, start + 3, end - 1):
            signals += 1.0 if bases[position] == C or bases[position] == T else -3.0
        signals += 1.5 if bases[end - 2] == A else -1.5
        score = max(score, signals + _length_score(end - start, *_GROUP_II_LENGTHS))
    return np.log2(_SELF_SPLICING_SHARE) + score
