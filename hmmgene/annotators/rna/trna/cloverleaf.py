"""Folding tRNAs, from the best conserved part outwards.

A T-arm fixes the 3' side of the acceptor stem. Each place upstream that pairs with that side
fixes the start of the D-arm. The variants of the D-arm and of the variable loop then leave room
for the anticodon arm, and any bases that remain are an intron.
"""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.trna import introns
from hmmgene.annotators.rna.trna.grammar import (
    ACCEPTOR,
    ACCEPTOR_PAIRS,
    ACCEPTOR_TAIL,
    ANTICODON_ARM,
    ARM_LENGTH,
    D_ARM,
    STEM_PAIRS,
    T_ARM,
    T_WORD_OFFSET,
    VARIABLE_LOOP,
    Grammar,
    best_of_length,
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

BACTERIAL, ARCHAEAL, SELENOCYSTEINE, PYRROLYSINE, GENERAL = range(5)  # families

# Bases from the start of the D-arm to the start of the T-arm, without introns.
_SHORTEST_CORE, _LONGEST_CORE = 30, 66
_LEAST_ANTICODON_PAIRING = 5  # of 10 points
_CONVINCING = 55.0  # bits; a tRNA that scores this needs no intron to explain it
# The further the search goes, the more chances it has to go wrong, so the more it asks for.
_ARCHAEAL_REACH = _LONGEST_CORE + introns.LONGEST_ARCHAEAL
_LONGEST_REACH = _LONGEST_CORE + introns.LONGEST_INTRON
_ARCHAEAL_T_ARM, _LONG_INTRON_T_ARM = 10.0, 14.0  # bits
_INTRON_PAIRING = 11  # of the acceptor stem's 14 points
_SPLICING_FRAME = 27.0  # bits for T-arm and acceptor, to try introns outside the anticodon loop
_MOST_SPLICING_ATTEMPTS = 5  # for each T-arm; tandem repeats of tRNA fragments offer many frames
# From the start of the D-arm. Only the plastid's Gly-TCC has its intron there, after base 23.
_GROUP_II_OFFSETS = 14, 19
_MARGIN = ACCEPTOR_PAIRS + 1 + ACCEPTOR_TAIL  # the most that the acceptor reads on either side


class Filters(NamedTuple):
    """What a candidate must show at each step to be taken further."""

    shortest_t_arm: int
    longest_t_arm: int
    t_pairing: int  # of 10 points
    acceptor_pairing: int  # of 14 points
    t_arm: float  # bits
    frame: float  # bits for the T-arm and the acceptor
    three_arms: float  # bits for those and the D-arm
    whole: float  # bits
    allow_introns: bool


class Cloverleaf(NamedTuple):
    """A folded tRNA. An intron that it does not have is empty."""

    score: float
    family: int
    start: int
    end: int
    acceptor: int  # the variant of each part that has several
    d_arm: int
    variable_loop: int
    t_arm: int
    loop_intron: tuple[int, int]  # in the anticodon loop
    other_intron: tuple[int, int]


class _Frame(NamedTuple):
    """A T-arm and an acceptor stem, between which the other arms must fit."""

    score: float
    family: int
    acceptor: int  # the variant
    d_start: int
    t_start: int
    t_end: int
    t_arm: int


@inline
def _nothing() -> Cloverleaf:
    return Cloverleaf(-np.inf, 0, 0, 0, 0, 0, 0, 0, (0, 0), (0, 0))


@kernel
def find_cloverleaves(
    bases: Bases, hits: Hits, grammar: Grammar, filters: Filters
) -> list[Cloverleaf]:
    """The best tRNA for each T-arm that a hit reveals. They may overlap."""
    found = []
    families = len(grammar.first_variant)
    t_scores, t_arms = np.empty(families), np.empty(families, np.int64)
    for hit in range(len(hits.position)):
        t_start = hits.position[hit] - T_WORD_OFFSET
        for t_length in range(filters.shortest_t_arm, filters.longest_t_arm + 1):
            if pairing(bases, t_start, t_start + t_length, STEM_PAIRS) < filters.t_pairing:
                continue
            promising = False
            for family in range(families):
                scored = best_of_length(grammar, family, T_ARM, bases, t_start, t_length)
                t_scores[family], t_arms[family] = scored
                promising |= t_scores[family] >= filters.t_arm
            if promising:
                first, last = hits.piece_start[hit], hits.piece_end[hit]
                t_span = t_start, t_start + t_length
                best = _search_upstream(bases, first, t_span, t_scores, t_arms, grammar, filters)
                if best.score >= filters.whole and best.start >= first and best.end <= last:
                    found.append(best)
    return found


@inline
def _search_upstream(
    bases: Bases,
    piece_start: int,
    t_span: tuple[int, int],
    t_scores: np.ndarray,
    t_arms: np.ndarray,
    grammar: Grammar,
    filters: Filters,
) -> Cloverleaf:
    """The best tRNA with this T-arm, whose score and variant are given for each family."""
    t_start, t_end = t_span
    reach = _LONGEST_CORE
    if filters.allow_introns and t_scores[BACTERIAL] >= _LONG_INTRON_T_ARM:
        reach = _LONGEST_REACH
    elif filters.allow_introns and t_scores[ARCHAEAL] >= _ARCHAEAL_T_ARM:
        reach = _ARCHAEAL_REACH
    best, attempts = _nothing(), 0
    for core in range(_SHORTEST_CORE, min(reach, t_start - piece_start - ACCEPTOR_PAIRS) + 1):
        needs_intron = core > _LONGEST_CORE
        if needs_intron and best.score >= _CONVINCING:
            break
        d_start = t_start - core
        points = pairing(bases, d_start - ACCEPTOR_PAIRS, t_end + ACCEPTOR_PAIRS, ACCEPTOR_PAIRS)
        if points < (_INTRON_PAIRING if needs_intron else filters.acceptor_pairing):
            continue
        for family in range(len(t_scores)):
            may_have_intron = filters.allow_introns and _has_room_for_intron(family, core)
            if t_scores[family] < filters.t_arm or (needs_intron and not may_have_intron):
                continue
            for acceptor in variants(grammar, family, ACCEPTOR):
                pairs = _pairs_of(grammar, acceptor)
                stem = score_split(
                    grammar, acceptor, bases, d_start - pairs, pairs, t_end - d_start
                )
                score = t_scores[family] + stem
                if score < filters.frame:
                    continue
                frame = _Frame(score, family, acceptor, d_start, t_start, t_end, t_arms[family])
                best = _better(best, _fold(bases, frame, grammar, filters))
                is_settled = best.score >= _CONVINCING and best.loop_intron[1] == 0
                may_splice = may_have_intron and attempts < _MOST_SPLICING_ATTEMPTS
                if may_splice and not is_settled and score >= _SPLICING_FRAME:
                    attempts += 1
                    best = _better(best, _splice_and_fold(bases, frame, grammar, filters))
    return best


@inline
def _has_room_for_intron(family: int, core: int) -> bool:
    if family == ARCHAEAL:
        return core <= _ARCHAEAL_REACH
    return family == BACTERIAL and core >= _SHORTEST_CORE + introns.SHORTEST_SELF_SPLICING


@inline
def _pairs_of(grammar: Grammar, acceptor: int) -> int:
    return (length_of(grammar, acceptor) - ACCEPTOR_TAIL) // 2


@inline
def _better(one: Cloverleaf, other: Cloverleaf) -> Cloverleaf:
    return other if other.score > one.score else one


@kernel
def _fold(bases: Bases, frame: _Frame, grammar: Grammar, filters: Filters) -> Cloverleaf:
    """The best D-arm, anticodon arm and variable loop inside a frame."""
    best = _nothing()
    family = frame.family
    anticodon_arm = grammar.first_variant[family, ANTICODON_ARM]
    pairs = _pairs_of(grammar, frame.acceptor)
    start, end = frame.d_start - pairs, gene_end(bases, frame.t_end + pairs)
    for d_arm in variants(grammar, family, D_ARM):
        three_arms = frame.score + score_whole(grammar, d_arm, bases, frame.d_start)
        if three_arms < filters.three_arms:
            continue
        arm_start = frame.d_start + length_of(grammar, d_arm)
        for variable in variants(grammar, family, VARIABLE_LOOP):
            arm_end = frame.t_start - length_of(grammar, variable)
            spare = arm_end - arm_start - ARM_LENGTH
            if spare != 0 and (spare < introns.SHORTEST_INTRON or not filters.allow_introns):
                continue
            if pairing(bases, arm_start, arm_end, STEM_PAIRS) < _LEAST_ANTICODON_PAIRING:
                continue
            four_parts = three_arms + score_whole(grammar, variable, bases, arm_end)
            for cut in range(introns.FIRST_CUT, introns.LAST_CUT + 1):
                score = _loop_intron(bases, family, arm_start, cut, spare)
                if score == -np.inf:
                    continue
                score += four_parts
                score += score_split(grammar, anticodon_arm, bases, arm_start, cut, spare)
                if score > best.score:
                    intron = (arm_start + cut, arm_start + cut + spare) if spare else (0, 0)
                    chosen = frame.acceptor, d_arm, variable, frame.t_arm
                    best = Cloverleaf(score, family, start, end, *chosen, intron, (0, 0))
    return best


@inline
def _loop_intron(bases: Bases, family: int, arm_start: int, cut: int, length: int) -> float:
    """The score of an intron after the anticodon arm's first `cut` bases."""
    start, is_canonical = arm_start + cut, cut == introns.CANONICAL_CUT
    if length == 0:
        return 0.0 if is_canonical else -np.inf  # any one cut will do
    if family == ARCHAEAL and is_canonical:
        return introns.canonical_intron(bases, start, start + length)
    if family == BACTERIAL:
        group_i = introns.group_i_intron(bases, start, start + length, cut)
        return max(group_i, introns.group_ii_intron(bases, start, start + length))
    return -np.inf


@kernel
def _splice_and_fold(bases: Bases, frame: _Frame, grammar: Grammar, filters: Filters) -> Cloverleaf:
    """Take out each likely intron of the frame in turn, and fold the rest."""
    best = _nothing()
    score, family, acceptor, d_start, t_start, t_end, t_arm = frame
    origin, core = d_start - _MARGIN, t_start - d_start
    spliced = np.empty(t_end + _MARGIN - origin, np.uint8)
    first, last = (1, core) if family == ARCHAEAL else _GROUP_II_OFFSETS
    for start in range(d_start + first, d_start + last):
        shortest = introns.SHORTEST_INTRON if family == ARCHAEAL else core - _LONGEST_CORE
        for length in range(shortest, min(t_start - start, core - _SHORTEST_CORE) + 1):
            end = start + length
            if family == ARCHAEAL:
                intron = introns.other_archaeal_intron(bases, start, end)
            else:
                intron = introns.group_ii_intron(bases, start, end)
            if intron == -np.inf:
                continue
            for index in range(len(spliced) - length):
                source = origin + index
                spliced[index] = bases[source + length if source >= start else source]
            shift = origin + length  # from the spliced copy to the genome, after the intron
            shorter = _Frame(
                score + intron, family, acceptor, _MARGIN, t_start - shift, t_end - shift, t_arm
            )
            fold = _fold(spliced, shorter, grammar, filters)
            loop_start, loop_end = fold.loop_intron
            is_nested = loop_start <= start - origin <= loop_end
            if fold.score > best.score and not is_nested:
                moved = shift if origin + loop_start > start else origin
                loop_intron = (loop_start + moved, loop_end + moved) if loop_end else (0, 0)
                best = Cloverleaf(
                    fold.score,
                    family,
                    fold.start + origin,
                    fold.end + shift,
                    acceptor,
                    fold.d_arm,
                    fold.variable_loop,
                    t_arm,
                    loop_intron,
                    (start, end),
                )
    return best
