"""Coding against non-coding sequence, under a mixture of composition classes.

Each class predicts a triplet from the one before it, once as a codon and once as intergenic
DNA. Eight classes share a row of vector lanes, so one pass scores them all.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON, GeneticCode
from hmmgene.sequence.layout import Layout

Floats = NDArray[Any]  # float64; NumPy's stubs give weighted counts an integer type
Table = NDArray[np.float32]

SYMBOLS = UNKNOWN_CODON + 1
CODING, INTERGENIC = range(2)  # the steps of a content table
_FLOOR = np.float32(0.005)  # so that one odd codon, or a stop in another frame, is not fatal


def normalised(counts: Floats, axis: int | tuple[int, ...] = -1) -> Floats:
    return counts / counts.sum(axis, keepdims=True)


def recoded(pairs: Floats, source: GeneticCode, target: GeneticCode) -> Floats:
    """Counts of codon pairs, for the same proteins written in another genetic code."""
    old, new = (np.array(list(code.residues[:UNKNOWN_CODON])) for code in (source, target))
    synonyms = (old[:, None] == new) & (new != "*")
    changed = old != new
    moves = synonyms & (np.eye(64, dtype=bool) | changed | changed[:, None])
    if not changed.any():
        return pairs
    # A reassigned codon takes twice its share, as it tends to be its residue's favourite.
    weights = moves * (1 + changed)
    shares = weights / np.maximum(weights.sum(1, keepdims=True), 1)
    return shares.T @ pairs @ shares


def chain_steps(words: Floats) -> Floats:
    """P(triplet | triplet before), as (classes, 64, 64), from counts of four-base words."""
    step = normalised(words.reshape(-1, 4, 4, 4, 4))
    return np.einsum("kabcd,kbcde,kcdef->kabcdef", step, step, step).reshape(-1, 64, 64)


def four_base_words(pairs: Floats) -> Floats:
    """From counts of triplet pairs on one strand to counts of words on both, as (classes, 256)."""
    places = [pairs.reshape(len(pairs), 4**skip, 256, -1).sum((1, 3)) for skip in range(3)]
    words = np.sum(places, axis=0).reshape(-1, 4, 4, 4, 4)
    mirrored = words[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)
    return (words + mirrored).reshape(-1, 256) / 2


def pair_table(*steps: Floats) -> Table:
    """Log-probabilities as (block of classes, triplet pair, each of `steps`, lane)."""
    table = np.zeros(
        (len(steps[0]) // lanes.WIDTH, SYMBOLS, SYMBOLS, len(steps), lanes.WIDTH), "f4"
    )
    for index, step in enumerate(steps):
        blocks = np.log(np.float32(64) * step.astype(np.float32) + _FLOOR).reshape(
            -1, lanes.WIDTH, 64, 64
        )
        table[:, :-1, :-1, index] = blocks.transpose(0, 2, 3, 1)
    return table.reshape(len(table), -1, len(steps), lanes.WIDTH)


def score_spans(
    layout: Layout, starts: Indices, ends: Indices, table: Table, step: int = 0
) -> Table:
    """The log-likelihood of each span under each class, from one of the table's `steps`."""
    scores = np.empty((len(starts), len(table) * lanes.WIDTH), np.float32)
    _sum_spans(layout.codons, starts, ends, table, step, scores)
    return scores


def score_content(layout: Layout, found: Candidates, table: Table, priors: Table) -> Table:
    """Log-odds of the best coding class against the best intergenic one.

    `priors` holds the logarithm of each class's weight on each piece.
    """
    coding, intergenic = np.full((2, len(found.start)), -np.inf, np.float32)
    _sum_frames(layout.codons, found, table, priors, coding, intergenic)
    return coding - intergenic


def count_pairs(
    layout: Layout, starts: Indices, ends: Indices, group: Indices, groups: int
) -> Floats:
    """Counts of adjacent triplets in each group of spans, as (groups, 64, 64)."""
    counts = np.zeros((groups, SYMBOLS * SYMBOLS), np.int32)
    _count_pairs(layout.codons, starts, ends, group, counts)
    return counts.reshape(groups, SYMBOLS, SYMBOLS)[:, :-1, :-1].astype(np.float64)


@inline
def _pair(codons: NDArray[np.uint8], position: int) -> int:
    return int(codons[np.uint64(position)]) * SYMBOLS + int(codons[np.uint64(position + 3)])


@kernel
def _sum_spans(
    codons: NDArray[np.uint8],
    starts: Indices,
    ends: Indices,
    table: Table,
    step: int,
    scores: Table,
) -> None:
    blocks, rows, steps = table.shape[:3]
    for block in range(blocks):
        for span in range(len(starts)):
            total = lanes.spread(0.0)
            for position in range(starts[span], ends[span] - 5, 3):
                total += lanes.load(table, (block * rows + _pair(codons, position)) * steps + step)
            lanes.store(scores, span * blocks + block, total)


@kernel
def _sum_frames(
    codons: NDArray[np.uint8],
    found: Candidates,
    table: Table,
    priors: Table,
    best_coding: Table,
    best_intergenic: Table,
) -> None:
    starts, ends, pieces, _ = found
    blocks, rows = table.shape[:2]
    for block in range(blocks):
        end = position = -1
        coding = intergenic = lanes.spread(0.0)
        for index in range(len(starts)):
            if ends[index] != end or starts[index] > position + 3:
                end = ends[index]
                position = end - 9  # the last pair before the stop codon
                coding = intergenic = lanes.load(priors, pieces[index] * blocks + block)
            start = starts[index]
            if lanes.largest(lanes.load(priors, pieces[index] * blocks + block)) == -np.inf:
                continue
            while position >= start:
                row = 2 * (block * rows + _pair(codons, position))
                coding += lanes.load(table, row)
                intergenic += lanes.load(table, row + 1)
                position -= 3
            best_coding[index] = max(best_coding[index], lanes.largest(coding))
            best_intergenic[index] = max(best_intergenic[index], lanes.largest(intergenic))


@kernel
def _count_pairs(
    codons: NDArray[np.uint8],
    starts: Indices,
    ends: Indices,
    group: Indices,
    counts: NDArray[np.int32],
) -> None:
    for span in range(len(starts)):
        row = np.uint64(group[span])
        for position in range(starts[span], ends[span] - 5, 3):
            counts[row, np.uint64(_pair(codons, position))] += 1
