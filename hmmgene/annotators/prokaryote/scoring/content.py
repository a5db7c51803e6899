"""Coding against non-coding sequence, under a mixture of composition classes.

Each class predicts a triplet from the one before it, once as a codon and once as intergenic
DNA. A block of eight classes shares a row of vector lanes, so one pass scores them all.

`priors` is always the logarithm of each class's weight on each piece, as (pieces, classes). The
best class has 0, and a block whose classes all have minus infinity is skipped.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON, GeneticCode
from hmmgene.sequence.layout import Layout

Table = NDArray[np.float32]  # log-probabilities, as (block, pair of triplets, kind, lane)

SYMBOLS = UNKNOWN_CODON + 1
CODING, INTERGENIC = range(2)  # the kinds of a content table
_FLOOR = np.float32(0.005)  # so that one odd codon, or a stop in another frame, is not fatal
_FEW_CODONS = 3
_ONLY_THE_BEST = 1000.0  # multiplies priors, so that no other class can catch up


def normalised(counts: NDArray[Any], axis: int | tuple[int, ...] = -1) -> Floats:
    return counts / counts.sum(axis, keepdims=True)


def recoded(pairs: Floats, source: GeneticCode, target: GeneticCode) -> Floats:
    """Counts of codon pairs, (classes, 64, 64), for the same proteins in another genetic code."""
    if source.residues == target.residues:
        return pairs
    old, new = (np.array(list(code.residues[:UNKNOWN_CODON])) for code in (source, target))
    synonyms = (old[:, None] == new) & (new != "*")
    changed = old != new
    moves = synonyms & (np.eye(64, dtype=bool) | changed | changed[:, None])
    # Where its residue has few codons, a reassigned one is the favourite and takes twice its share.
    is_favourite = changed & ((new[:, None] == new).sum(0) <= _FEW_CODONS)
    weights = moves * (1 + is_favourite)
    shares = weights / np.maximum(weights.sum(1, keepdims=True), 1)
    return shares.T @ pairs @ shares


def chain_steps(words: Floats) -> Floats:
    """P(triplet | triplet before), as (classes, 64, 64), from counts of four-base words."""
    step = normalised(words.reshape(-1, 4, 4, 4, 4))
    first_two = step[..., None] * step[:, None]  # the bases a to e, where d and e are predicted
    return (first_two[..., None] * step[:, None, None]).reshape(-1, 64, 64)


def four_base_words(pairs: Floats) -> Floats:
    """From counts of triplet pairs on one strand to counts of words on both, as (classes, 256)."""
    places = [pairs.reshape(len(pairs), 4**skip, 256, -1).sum((1, 3)) for skip in range(3)]
    words = np.sum(places, axis=0).reshape(-1, 4, 4, 4, 4)
    mirrored = words[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)
    return (words + mirrored).reshape(-1, 256) / 2


def pair_table(*kinds: Floats) -> Table:
    """Each of `kinds` is P(triplet | triplet before), as (classes, 64, 64).

    The table holds log-odds against random bases, so a pair with an unknown base scores 0.
    """
    blocks = len(kinds[0]) // lanes.WIDTH
    table = np.zeros((blocks, SYMBOLS, SYMBOLS, len(kinds), lanes.WIDTH), np.float32)
    for index, steps in enumerate(kinds):
        log_odds = np.log(np.float32(64) * steps.astype(np.float32) + _FLOOR)
        by_block = log_odds.reshape(blocks, lanes.WIDTH, 64, 64)
        table[:, :-1, :-1, index] = by_block.transpose(0, 2, 3, 1)
    return table.reshape(blocks, -1, len(kinds), lanes.WIDTH)


def score_spans(
    layout: Layout, starts: Indices, ends: Indices, table: Table, kind: int = 0
) -> Weights:
    """The log-likelihood of each span under one of the table's kinds, as (spans, classes)."""
    return _sum_spans(layout.codons, starts, ends, table, kind)


def count_pairs(layout: Layout, starts: Indices, ends: Indices, shares: NDArray[Any]) -> Floats:
    """Counts of adjacent triplets, as (classes, 64, 64). `shares` is (spans, classes)."""
    blocks = shares.shape[1] // lanes.WIDTH
    counts = np.zeros((blocks, SYMBOLS, SYMBOLS, lanes.WIDTH), np.float32)
    _count_pairs(layout.codons, starts, ends, np.ascontiguousarray(shares, np.float32), counts)
    return counts[:, :-1, :-1].transpose(0, 3, 1, 2).reshape(-1, 64, 64).astype(np.float64)


@inline
def _pair_row(codons: NDArray[np.uint8], block: int, position: int) -> int:
    first, second = int(codons[np.uint64(position)]), int(codons[np.uint64(position + 3)])
    return (block * SYMBOLS + first) * SYMBOLS + second


@inline
def span_fit(
    codons: NDArray[np.uint8], table: Table, block: int, kind: int, start: int, end: int
) -> lanes.Lanes:
    """`score_spans` for one span and one block of classes."""
    total, kinds = lanes.spread(0.0), table.shape[2]
    for position in range(start, end - 5, 3):
        total += lanes.load(table, _pair_row(codons, block, position) * kinds + kind)
    return total


@inline
def _add_pairs(
    codons: NDArray[np.uint8],
    table: Table,
    block: int,
    first: int,
    last: int,
    coding: lanes.Lanes,
    intergenic: lanes.Lanes,
) -> tuple[lanes.Lanes, lanes.Lanes]:
    """The sums, with the pairs that begin at `last`, `last - 3` and so on back to `first`."""
    while last >= first:
        row = 2 * _pair_row(codons, block, last)
        coding += lanes.load(table, row + CODING)
        intergenic += lanes.load(table, row + INTERGENIC)
        last -= 3
    return coding, intergenic


@inline
def span_content(
    codons: NDArray[np.uint8], table: Table, priors: Weights, piece: int, start: int, end: int
) -> tuple[float, float]:
    """`score_content` for any span, and the same under its piece's best class alone."""
    coding = intergenic = own_coding = own_intergenic = lanes.spread(-np.inf)
    for block in range(len(table)):
        prior = lanes.load(priors, piece * len(table) + block)
        if lanes.largest(prior) > -np.inf:
            zero = lanes.spread(0.0)
            as_gene, as_gap = _add_pairs(codons, table, block, start, end - 9, zero, zero)
            coding, intergenic = max(coding, as_gene + prior), max(intergenic, as_gap + prior)
            own_coding = max(own_coding, as_gene + prior * _ONLY_THE_BEST)
            own_intergenic = max(own_intergenic, as_gap + prior * _ONLY_THE_BEST)
    return (
        lanes.largest(coding) - lanes.largest(intergenic),
        lanes.largest(own_coding) - lanes.largest(own_intergenic),
    )


@kernel
def score_content(layout: Layout, found: Candidates, table: Table, priors: Weights) -> Weights:
    """Log-odds of the best coding class against the best intergenic one, without the last codon.

    The candidates of one ORF share their sums, which run from the stop codon backwards.
    """
    starts, ends, pieces, _ = found
    codons, blocks = layout.codons, len(table)
    best_coding = np.full(len(starts), -np.inf, np.float32)
    best_intergenic = np.full(len(starts), -np.inf, np.float32)
    for block in range(blocks):
        piece = end = position = -1
        is_skipped = False
        prior = coding = intergenic = lanes.spread(0.0)
        for index in range(len(starts)):
            if pieces[index] != piece:
                piece = pieces[index]
                prior = lanes.load(priors, piece * blocks + block)
                is_skipped = lanes.largest(prior) == -np.inf
            if is_skipped:
                continue
            start = starts[index]
            if ends[index] != end or start > position + 3:
                end = ends[index]
                position = end - 9
                coding = intergenic = prior
            coding, intergenic = _add_pairs(
                codons, table, block, start, position, coding, intergenic
            )
            position = min(position, start - 3)
            best_coding[index] = max(best_coding[index], lanes.largest(coding))
            best_intergenic[index] = max(best_intergenic[index], lanes.largest(intergenic))
    for index in range(len(starts)):
        best_coding[index] -= best_intergenic[index]
    return best_coding


@kernel
def _sum_spans(
    codons: NDArray[np.uint8], starts: Indices, ends: Indices, table: Table, kind: int
) -> Weights:
    blocks = len(table)
    scores = np.empty((len(starts), blocks * lanes.WIDTH), np.float32)
    for block in range(blocks):
        for span in range(len(starts)):
            total = span_fit(codons, table, block, kind, starts[span], ends[span])
            lanes.store(scores, span * blocks + block, total)
    return scores


@kernel
def _count_pairs(
    codons: NDArray[np.uint8], starts: Indices, ends: Indices, shares: Weights, counts: Weights
) -> None:
    for block in range(len(counts)):
        for span in range(len(starts)):
            share = lanes.load(shares, span * len(counts) + block)
            if lanes.largest(share) > 0:
                for position in range(starts[span], ends[span] - 5, 3):
                    row = _pair_row(codons, block, position)
                    lanes.store(counts, row, lanes.load(counts, row) + share)
