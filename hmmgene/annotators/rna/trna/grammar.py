"""A probabilistic grammar of the cloverleaf, whose parts are profiles without gaps.

    5' acceptor | D-arm | anticodon arm | variable loop | T-arm | 3' acceptor, N73, CCA

A family, such as archaeal tRNA, has one or more variants of each part, which differ in the
length of their loops. In a variant, each base is scored given one earlier base: its partner in
a stem, or else its neighbour. Scores are log-odds in bits against random sequence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline
from hmmgene.sequence.dna import A, Bases, C, G, T

# The D-arm includes the bases on either side of it (8, 9 and 26 in the standard numbering).
ACCEPTOR, D_ARM, ANTICODON_ARM, VARIABLE_LOOP, T_ARM = range(5)
PARTS = 5

ACCEPTOR_PAIRS = 7  # the tRNA for selenocysteine has one more
ACCEPTOR_TAIL = 4  # the discriminator base, and the place of CCA
STEM_PAIRS = 5  # of the anticodon arm and the T-arm
ARM_LENGTH = 17  # of the anticodon arm and of the usual T-arm
ANTICODON_OFFSET = 7  # in its arm
T_WORD_OFFSET = 3  # in the T-arm, of the word that reveals it: bases 52 to 61

UNPAIRED, WOBBLE, WATSON_CRICK = range(3)  # also the points that a pair earns
PAIR_KINDS = np.zeros((8, 8), np.uint8)  # a power of two wide, which is quicker to index
PAIR_KINDS[[G, T], [T, G]] = WOBBLE
PAIR_KINDS[[A, C, G, T], [T, G, C, A]] = WATSON_CRICK


class Grammar(NamedTuple):
    """Every family has just one variant of the anticodon arm."""

    first_variant: Indices  # (families, PARTS + 1): those of a part end where the next begin
    prior: Weights  # (variants,): log2 of the variant's share of its family
    first_column: Indices  # (variants + 1,)
    partner: Indices  # (columns,): the offset, in the variant, of the base that is given
    table: Indices  # (columns,): many columns share one
    scores: Weights  # (tables, 5, 5): by the given base, then by this one


@inline
def variants(grammar: Grammar, family: int, part: int) -> range:
    return range(grammar.first_variant[family, part], grammar.first_variant[family, part + 1])


@inline
def length_of(grammar: Grammar, variant: int) -> int:
    return grammar.first_column[variant + 1] - grammar.first_column[variant]


@inline
def score_split(
    grammar: Grammar, variant: int, bases: Bases, start: int, cut: int, skipped: int
) -> float:
    """A variant's score at `start`, with `skipped` bases left out after its first `cut`."""
    first = grammar.first_column[variant]
    total = grammar.prior[variant]
    for offset in range(length_of(grammar, variant)):
        column = np.uint64(first + offset)
        partner = grammar.partner[column]
        base = bases[np.uint64(start + offset + (skipped if offset >= cut else 0))]
        given = bases[np.uint64(start + partner + (skipped if partner >= cut else 0))]
        total += grammar.scores[np.uint64(grammar.table[column]), given, base]
    return float(total)


@inline
def score_whole(grammar: Grammar, variant: int, bases: Bases, start: int) -> float:
    return score_split(grammar, variant, bases, start, 0, 0)


@inline
def best_of_length(
    grammar: Grammar, family: int, part: int, bases: Bases, start: int, length: int
) -> tuple[float, int]:
    """The score and number of the variant that best fits a stretch."""
    best_score, best = -np.inf, -1
    for variant in variants(grammar, family, part):
        if length_of(grammar, variant) == length:
            score = score_whole(grammar, variant, bases, start)
            if score > best_score:
                best_score, best = score, variant
    return best_score, best


@inline
def pairing(bases: Bases, start: int, end: int, pairs: int) -> int:
    """Points for the stem that closes [start, end): two for a pair, one for G-U."""
    points = 0
    for step in range(pairs):
        points += PAIR_KINDS[bases[np.uint64(start + step)], bases[np.uint64(end - 1 - step)]]
    return points


@inline
def gene_end(bases: Bases, stem_end: int) -> int:
    """A gene ends after the base that follows its acceptor stem, or after CCA if that is next."""
    has_cca = bases[stem_end + 1] == C and bases[stem_end + 2] == C and bases[stem_end + 3] == A
    return stem_end + (ACCEPTOR_TAIL if has_cca else 1)


def composition_bias(bases: NDArray[np.uint8]) -> float:
    """The bits that a stretch gains over random sequence by its mix of bases alone."""
    counts = np.bincount(bases, minlength=4)[:4] + 1
    return float(counts @ np.log2(4 * counts / counts.sum()))
