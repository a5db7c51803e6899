"""What surrounds a start codon, as triplets at fixed offsets and a sliding upstream motif.

A gene has one of eight kinds of leader, which share a row of vector lanes. Each kind has a
nine-base motif with its own spacer, and favours its own start codons and bases before them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.scoring.content import SYMBOLS, normalised
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.layout import Layout

SPACERS = 32  # a motif ends 0 to 31 bases before the start codon
MOTIF_TRIPLETS = 3
LEADER_PARTS = MOTIF_TRIPLETS + 2  # then the triplet before the start codon, and that codon
CODON_SLOT = 14  # slots are triplets in the gene's frame; this many lie before the start codon

# The parts of a start's score: how many slots each sums, and its weight in the lattice. The parts
# are not independent, so most count for less than their log-odds.
_TERMS = {
    "leader": (0, 1.1),
    "far": (8, 0.7),
    "middle": (5, 0.4),
    "near": (1, 0.7),
    "codon": (1, 1.2),
    "second": (1, 0.7),
    "early": (4, 0.9),
    "later": (7, 0.7),
}
TERMS = tuple(_TERMS)
TERM_WEIGHTS = np.array([weight for _, weight in _TERMS.values()], np.float32)
_FIRST_SLOT = np.cumsum([0, *(slots for slots, _ in _TERMS.values())])  # of each term
SLOTS = int(_FIRST_SLOT[-1])

_RARE_START = 0.002  # the least share of genes for any codon that the user allows as a start
_SPACER_PSEUDOCOUNT = 0.01
# Pseudocounts for single bases, and for whole triplets. They are larger where signals are weak.
_MOTIF_PRIOR, _ADJACENT_PRIOR = (5, 100), (20, 200)
_SLOT_PRIOR, _PREFERENCE_PRIOR = (50, 3000), (300, 500)


class StartCounts(NamedTuple):
    """Expected counts, each with a leading axis of composition classes."""

    slots: Floats  # (SLOTS, triplet)
    spacers: Floats  # (SPACERS, leader)
    motifs: Floats  # (LEADER_PARTS, triplet, leader)


class StartTables(NamedTuple):
    """As StartCounts, with one more triplet for those with an unknown base."""

    slots: Weights  # log-odds
    spacers: Weights  # the probability of each leader with each spacer
    motifs: Weights  # odds


def _smoothed(counts: Floats, expected: Floats, for_bases: float, for_triplets: float) -> Floats:
    """Triplet frequencies, shrunk to `expected` with each of its three bases reweighted."""
    cube = counts.reshape(*counts.shape[:-1], 4, 4, 4)
    guess = np.broadcast_to(expected, counts.shape).reshape(cube.shape)
    cube = cube + for_bases * guess
    for others in ((-1, -2), (-1, -3), (-2, -3)):
        guess = guess * (cube.sum(others, keepdims=True) / guess.sum(others, keepdims=True))
    return normalised(counts + for_triplets * normalised(guess.reshape(counts.shape)))


def start_tables(counts: StartCounts, intergenic: Floats, coding: Floats) -> StartTables:
    """`intergenic` and `coding` are each class's triplet frequencies, as (classes, 64)."""
    is_inside = (np.arange(SLOTS) > CODON_SLOT)[:, None]
    expected = np.where(is_inside, coding[:, None], intergenic[:, None])
    slots = _smoothed(counts.slots, expected, *_SLOT_PRIOR)
    slots[:, CODON_SLOT] = normalised(counts.slots[:, CODON_SLOT]) + _RARE_START
    for slot in (CODON_SLOT - 1, CODON_SLOT + 1):
        slots[:, slot] = _smoothed(counts.slots[:, slot], expected[:, slot], *_ADJACENT_PRIOR)

    by_leader = counts.motifs.swapaxes(-1, -2)
    around = intergenic[:, None, None]
    motifs = _smoothed(by_leader[:, :MOTIF_TRIPLETS], around, *_MOTIF_PRIOR) / around
    motifs[:, :, 0] = 1  # the first kind of leader has no motif
    pooled = slots[:, CODON_SLOT - 1 : CODON_SLOT + 1, None]
    preferences = _smoothed(by_leader[:, MOTIF_TRIPLETS:], pooled, *_PREFERENCE_PRIOR) / pooled

    classes = len(slots)
    tables = StartTables(
        np.zeros((classes, SLOTS, SYMBOLS), np.float32),
        normalised(counts.spacers + _SPACER_PSEUDOCOUNT, (1, 2)).astype(np.float32),
        np.ones((classes, LEADER_PARTS, SYMBOLS, lanes.WIDTH), np.float32),
    )
    tables.slots[:, :, :-1] = np.log(slots / expected)
    tables.motifs[:, :, :-1] = np.concatenate([motifs, preferences], 1).swapaxes(-1, -2)
    return tables


def count_starts(
    layout: Layout,
    starts: Indices,
    weights: Floats,
    group: Indices,
    tables: StartTables,
    classes: int,
) -> StartCounts:
    """Each start adds its weight to the class that `group` gives for it."""
    shapes = ((classes, *table.shape[1:]) for table in tables)
    counts = StartTables._make(np.zeros(shape, np.float32) for shape in shapes)
    _count(layout.codons, starts, weights, group, tables, counts)
    slots, spacers, motifs = (table.astype(np.float64) for table in counts)
    return StartCounts(slots[:, :, :-1], spacers, motifs[:, :, :-1])


@inline
def _motif_row(codons: NDArray[np.uint8], start: int, group: int, spacer: int, part: int) -> int:
    """Parts after the motif's own do not slide."""
    position = start + 3 * (part - MOTIF_TRIPLETS) - (spacer if part < MOTIF_TRIPLETS else 3)
    return (group * LEADER_PARTS + part) * SYMBOLS + int(codons[np.uint64(position)])


@inline
def _placement(
    codons: NDArray[np.uint8], start: int, group: int, spacer: int, tables: StartTables
) -> lanes.Lanes:
    """The odds of each kind of leader, with its motif at this spacer."""
    odds = lanes.load(tables.spacers, group * SPACERS + spacer)
    for part in range(MOTIF_TRIPLETS):
        odds *= lanes.load(tables.motifs, _motif_row(codons, start, group, spacer, part))
    return odds


@inline
def _preference(codons: NDArray[np.uint8], start: int, group: int, motifs: Weights) -> lanes.Lanes:
    """How much each kind of leader favours this start codon and the triplet before it."""
    before = lanes.load(motifs, _motif_row(codons, start, group, 0, MOTIF_TRIPLETS))
    return before * lanes.load(motifs, _motif_row(codons, start, group, 0, MOTIF_TRIPLETS + 1))


@inline
def leader_odds(
    codons: NDArray[np.uint8], start: int, group: int, tables: StartTables
) -> lanes.Lanes:
    """Of each kind of leader, summed over its spacers."""
    odds = lanes.spread(0.0)
    for spacer in range(SPACERS):
        odds += _placement(codons, start, group, spacer, tables)
    return odds * _preference(codons, start, group, tables.motifs)


@inline
def score_start(
    codons: NDArray[np.uint8], start: int, group: int, tables: StartTables, terms: Weights
) -> float:
    """Fill `terms` with the log-odds of each of TERMS, and return their weighted sum."""
    terms[0] = np.log(lanes.total(leader_odds(codons, start, group, tables)))
    score = TERM_WEIGHTS[0] * terms[0]
    for term in range(1, len(TERM_WEIGHTS)):
        total = np.float32(0)
        for slot in range(_FIRST_SLOT[term], _FIRST_SLOT[term + 1]):
            triplet = codons[np.uint64(start + 3 * (slot - CODON_SLOT))]
            total += tables.slots[np.uint64(group), np.uint64(slot), triplet]
        terms[term] = total
        score += TERM_WEIGHTS[term] * total
    return score


@kernel
def score_starts(layout: Layout, starts: Indices, group: Indices, tables: StartTables) -> Weights:
    """Log-odds for starts at any positions, as (starts, TERMS), under the classes in `group`."""
    terms = np.empty((len(starts), len(TERM_WEIGHTS)), np.float32)
    for index in range(len(starts)):
        score_start(layout.codons, starts[index], group[index], tables, terms[index])
    return terms


@inline
def _add_to(table: Weights, row: int, value: lanes.Lanes) -> None:
    lanes.store(table, row, lanes.load(table, row) + value)


@kernel
def _count(
    codons: NDArray[np.uint8],
    starts: Indices,
    weights: Floats,
    groups: Indices,
    tables: StartTables,
    counts: StartTables,
) -> None:
    for index in range(len(starts)):
        start, group = starts[index], groups[index]
        odds = leader_odds(codons, start, group, tables)
        per_odds = lanes.spread(weights[index] / lanes.total(odds))
        scale = _preference(codons, start, group, tables.motifs) * per_odds
        for spacer in range(SPACERS):
            share = _placement(codons, start, group, spacer, tables) * scale
            _add_to(counts.spacers, group * SPACERS + spacer, share)
            for part in range(MOTIF_TRIPLETS):
                _add_to(counts.motifs, _motif_row(codons, start, group, spacer, part), share)
        for part in range(MOTIF_TRIPLETS, LEADER_PARTS):
            _add_to(counts.motifs, _motif_row(codons, start, group, 0, part), odds * per_odds)
        for slot in range(SLOTS):
            counts.slots[group, slot, codons[start + 3 * (slot - CODON_SLOT)]] += weights[index]
