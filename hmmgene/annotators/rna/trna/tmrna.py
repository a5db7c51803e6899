"""tmRNA, by the half cloverleaf that its two ends form.

    one piece:   5' acceptor | D-loop | ... tag ... | lead | T-arm | 3' acceptor
    two pieces:  ... lead | T-arm | 3' acceptor | linker | 5' acceptor | D-loop | ... tag ...

The grammar is that of tRNA without an anticodon arm. The bases that lead up to the T-arm take
the place of the variable loop.
"""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.trna.grammar import (
    ACCEPTOR,
    ACCEPTOR_PAIRS,
    ARM_LENGTH,
    D_ARM,
    STEM_PAIRS,
    T_ARM,
    T_WORD_OFFSET,
    VARIABLE_LOOP,
    Grammar,
    gene_end,
    length_of,
    pairing,
    score_split,
    score_whole,
    variants,
)
from hmmgene.annotators.rna.words import Hits
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import Bases

# Families. The two-piece genes of cyanobacteria and betaproteobacteria have the usual T-loop.
USUAL, ALPHAPROTEOBACTERIAL = range(2)
_TWO_PIECE_SHARE = np.array([0.05, 0.99])  # in each family

_BODY_LENGTHS = 220, 480  # from the 5' end of a one-piece gene to its T-arm
# Between the two sides of a two-piece gene's acceptor stem. Rickettsias have a repeat there.
_LINKER_LENGTHS = 5, 300
# The ends of a two-piece gene are not conserved, so they are put where Caulobacter has them.
_BEFORE_T_ARM = 55
_CODING_PIECE = 214

_LEAST_T_PAIRING = 7  # of 10 points
_LEAST_ACCEPTOR_PAIRING = 10  # of 14 points
_LEAST_3_PRIME_SIDE = 12.0  # bits for the lead and the T-arm
_LEAST_SCORE = 25.0  # bits


class HalfCloverleaf(NamedTuple):
    score: float
    family: int
    start: int  # of the gene, which a gap or the contig's end may cut
    end: int
    acceptor_start: int  # of the stem's 5' side, which follows the T-arm in a two-piece gene
    t_start: int
    d_arm: int  # the variant
    hit: int


@kernel
def find_half_cloverleaves(bases: Bases, hits: Hits, grammar: Grammar) -> list[HalfCloverleaf]:
    """The best tmRNA for each T-arm that a hit reveals, in each family and arrangement."""
    found = []
    for hit in range(len(hits.position)):
        t_start = hits.position[hit] - T_WORD_OFFSET
        t_end = t_start + ARM_LENGTH
        if pairing(bases, t_start, t_end, STEM_PAIRS) < _LEAST_T_PAIRING:
            continue
        stem_end = t_end + ACCEPTOR_PAIRS
        for family in range(len(grammar.first_variant)):
            lead = grammar.first_variant[family, VARIABLE_LOOP]
            side = score_whole(grammar, grammar.first_variant[family, T_ARM], bases, t_start)
            side += score_whole(grammar, lead, bases, t_start - length_of(grammar, lead))
            if side < _LEAST_3_PRIME_SIDE or stem_end >= hits.piece_end[hit]:
                continue
            for two_pieces in (False, True):
                share = _TWO_PIECE_SHARE[family] if two_pieces else 1 - _TWO_PIECE_SHARE[family]
                if two_pieces:
                    first, last = stem_end + _LINKER_LENGTHS[0], stem_end + _LINKER_LENGTHS[1]
                else:
                    first, last = t_start - _BODY_LENGTHS[1], t_start - _BODY_LENGTHS[0]
                prior = np.log2(share / (last - first))
                first, last = max(first, hits.piece_start[hit]), min(last, hits.piece_end[hit])
                score, acceptor, d_arm = _best_5_prime_side(
                    bases, first, last, t_end, grammar, family
                )
                score += side + prior
                if score >= _LEAST_SCORE:
                    start = t_start - _BEFORE_T_ARM if two_pieces else acceptor
                    end = acceptor + _CODING_PIECE if two_pieces else gene_end(bases, stem_end)
                    found.append(
                        HalfCloverleaf(score, family, start, end, acceptor, t_start, d_arm, hit)
                    )
    return found


@inline
def _best_5_prime_side(
    bases: Bases, first: int, last: int, t_end: int, grammar: Grammar, family: int
) -> tuple[float, int, int]:
    """The score, start and D-loop variant of the best acceptor that begins in [first, last)."""
    best_score, best_start, best_d_arm = -np.inf, 0, 0
    acceptor = grammar.first_variant[family, ACCEPTOR]
    for start in range(first, last):
        if pairing(bases, start, t_end + ACCEPTOR_PAIRS, ACCEPTOR_PAIRS) < _LEAST_ACCEPTOR_PAIRING:
            continue
        d_start = start + ACCEPTOR_PAIRS
        stem = score_split(grammar, acceptor, bases, start, ACCEPTOR_PAIRS, t_end - d_start)
        for d_arm in variants(grammar, family, D_ARM):
            score = stem + score_whole(grammar, d_arm, bases, d_start)
            if score > best_score:
                best_score, best_start, best_d_arm = score, start, d_arm
    return best_score, best_start, best_d_arm
