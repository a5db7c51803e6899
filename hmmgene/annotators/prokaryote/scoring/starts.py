"""What surrounds a start codon, as triplets at fixed offsets and a sliding upstream motif.

A gene has one of eight kinds of leader, which share a row of vector lanes. Each kind has a
nine-base motif with its own spacer, and its own preference in start codons and the bases before.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.scoring.content import SYMBOLS, Floats, Table, normalised
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.layout import Layout

# Where each kind's motif begins its training, and its likely spacer. A dot is any base.
LEADERS = (
    (".........", 0),  # no motif
    ("AAGGAGGTG", 5),  # Shine-Dalgarno sites
    (".AAGGA...", 6),
    ("..GGAG...", 6),
    ("..GAGGTGA", 4),
    ("TG.TATAAT", 6),  # the promoter of a leaderless bacterial gene
    (".TTTAAAT.", 22),  # and of an archaeal one
    ("TAAAATTAA", 8),  # A-rich sites, as in Bacteroidetes
)
_RARE_START = 0.002  # the least share of genes for any codon that the user allows as a start
SPACERS = 32
MOTIF_TRIPLETS = 3
UPSTREAM_SLOTS = 14  # triplets before the start codon, which is the next slot
SLOTS = UPSTREAM_SLOTS + 1 + 12
TERMS = ("leader", "far", "middle", "near", "codon", "second", "early", "later")
_TERM_OF_SLOT = np.repeat(np.arange(1, len(TERMS)), [8, 5, 1, 1, 1, 4, 7])

# Pseudocounts for single bases, and for whole triplets.
_MOTIF_PRIOR, _ADJACENT_PRIOR = (5, 100), (20, 200)
_SLOT_PRIOR, _PREFERENCE_PRIOR = (50, 1000), (300, 500)


class StartCounts(NamedTuple):
    """Expected counts, each with a leading axis of composition classes."""

    slots: Floats  # (slot, triplet)
    spacers: Floats  # (spacer, leader)
    motifs: Floats  # (MOTIF_TRIPLETS + 2, triplet, leader): then the bases before, then the codon


class StartTables(NamedTuple):
    slots: Table  # log-odds
    spacers: Table  # the probability of each leader with each spacer
    motifs: Table  # odds


def seed_counts(triplets: Floats, codons: Floats) -> StartCounts:
    """One gene's worth of counts for one class, from which training can begin."""
    slots = np.array([triplets] * UPSTREAM_SLOTS + [codons] * (SLOTS - UPSTREAM_SLOTS))
    slots[UPSTREAM_SLOTS] = 1e-4
    slots[UPSTREAM_SLOTS, [14, 46, 62]] = 0.8, 0.12, 0.08  # ATG, GTG, TTG
    spacers = np.empty((SPACERS, lanes.WIDTH))
    motifs = np.empty((MOTIF_TRIPLETS + 2, 64, lanes.WIDTH))
    bases = triplets.reshape(4, 16).sum(1)
    for leader, (motif, spacer) in enumerate(LEADERS):
        spacers[:, leader] = np.exp(-0.5 * ((np.arange(SPACERS) - spacer) / 2) ** 2) + 1e-4
        columns = [
            bases if b == "." else 0.4 * bases + 0.6 * np.eye(4)["ACGT".index(b)] for b in motif
        ]
        for index, triplet in enumerate(np.reshape(columns, (-1, 3, 4))):
            motifs[index, :, leader] = np.einsum("a,b,c->abc", *triplet).ravel()
    motifs[MOTIF_TRIPLETS:] = slots[UPSTREAM_SLOTS - 1 : UPSTREAM_SLOTS + 1, :, None]
    share = 1 / lanes.WIDTH
    return StartCounts(slots[None], normalised(spacers, 0)[None] * share, motifs[None] * share)


def _smoothed(counts: Floats, expected: Floats, for_bases: float, for_triplets: float) -> Floats:
    """Triplet frequencies, shrunk to `expected` with each of its three bases reweighted."""
    cube = counts.reshape(*counts.shape[:-1], 4, 4, 4)
    guess = np.broadcast_to(expected, counts.shape).reshape(cube.shape)
    cube = cube + for_bases * guess
    for others in ((-1, -2), (-1, -3), (-2, -3)):
        guess = guess * (cube.sum(others, keepdims=True) / guess.sum(others, keepdims=True))
    return normalised(counts + for_triplets * normalised(guess.reshape(counts.shape)))


def start_tables(counts: StartCounts, intergenic: Floats, coding: Floats) -> StartTables:
    """`intergenic` and `coding` are each class's triplet frequencies."""
    expected = np.stack([intergenic, coding], 1)[:, (np.arange(SLOTS) > UPSTREAM_SLOTS) * 1]
    slots = _smoothed(counts.slots, expected, *_SLOT_PRIOR)
    slots[:, UPSTREAM_SLOTS] = normalised(counts.slots[:, UPSTREAM_SLOTS]) + _RARE_START
    for slot in (UPSTREAM_SLOTS - 1, UPSTREAM_SLOTS + 1):
        slots[:, slot] = _smoothed(counts.slots[:, slot], expected[:, slot], *_ADJACENT_PRIOR)

    by_leader = counts.motifs.swapaxes(-1, -2)
    around = intergenic[:, None, None]
    motifs = _smoothed(by_leader[:, :MOTIF_TRIPLETS], around, *_MOTIF_PRIOR) / around
    motifs[:, :, 0] = 1
    pooled = slots[:, UPSTREAM_SLOTS - 1 : UPSTREAM_SLOTS + 1, None]
    preferences = _smoothed(by_leader[:, MOTIF_TRIPLETS:], pooled, *_PREFERENCE_PRIOR) / pooled
    odds = np.concatenate([motifs, preferences], 1).swapaxes(-1, -2)

    spacers = normalised(counts.spacers + 0.01, (1, 2))
    return StartTables(
        np.pad(np.log(slots / expected).astype("f4"), [(0, 0), (0, 0), (0, 1)]),
        spacers.astype("f4"),
        np.pad(odds.astype("f4", order="C"), [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=1),
    )


def score_starts(layout: Layout, starts: Indices, group: Indices, tables: StartTables) -> Table:
    """Log-odds for each start, one column for each of TERMS."""
    terms = np.zeros((len(starts), len(TERMS)), np.float32)
    _score(layout.codons, starts, group, tables, terms)
    terms[:, 0] = np.log(terms[:, 0])
    return terms


def count_starts(
    layout: Layout,
    starts: Indices,
    group: Indices,
    tables: StartTables,
    classes: int,
) -> StartCounts:
    counts = StartTables._make(
        np.zeros((classes, *table.shape[1:]), np.float32) for table in tables
    )
    _count(layout.codons, starts, group, tables, counts)
    slots, spacers, motifs = (table.astype(np.float64) for table in counts)
    return StartCounts(slots[:, :, :-1], spacers, motifs[:, :, :-1])


@inline
def _motif_row(codons: NDArray[np.uint8], start: int, group: int, spacer: int, part: int) -> int:
    """Parts after the motif's own do not slide."""
    position = start + 3 * (part - MOTIF_TRIPLETS) - (spacer if part < MOTIF_TRIPLETS else 3)
    return (group * (MOTIF_TRIPLETS + 2) + part) * SYMBOLS + int(codons[np.uint64(position)])


@inline
def _placement(
    codons: NDArray[np.uint8], start: int, group: int, spacer: int, spacers: Table, motifs: Table
) -> lanes.Lanes:
    odds = lanes.load(spacers, group * SPACERS + spacer)
    for part in range(MOTIF_TRIPLETS):
        odds *= lanes.load(motifs, _motif_row(codons, start, group, spacer, part))
    return odds


@inline
def _preference(codons: NDArray[np.uint8], start: int, group: int, motifs: Table) -> lanes.Lanes:
    before = lanes.load(motifs, _motif_row(codons, start, group, 0, MOTIF_TRIPLETS))
    return before * lanes.load(motifs, _motif_row(codons, start, group, 0, MOTIF_TRIPLETS + 1))


@kernel
def _score(
    codons: NDArray[np.uint8], starts: Indices, groups: Indices, tables: StartTables, terms: Table
) -> None:
    slots, spacers, motifs = tables
    for index in range(len(starts)):
        start, group = starts[index], groups[index]
        odds = lanes.spread(0.0)
        for spacer in range(SPACERS):
            odds += _placement(codons, start, group, spacer, spacers, motifs)
        terms[index, 0] = lanes.total(odds * _preference(codons, start, group, motifs))
        for slot in range(SLOTS):
            triplet = codons[np.uint64(start + 3 * (slot - UPSTREAM_SLOTS))]
            terms[index, _TERM_OF_SLOT[slot]] += slots[np.uint64(group), slot, triplet]


@kernel
def _count(
    codons: NDArray[np.uint8],
    starts: Indices,
    groups: Indices,
    tables: StartTables,
    counts: StartTables,
) -> None:
    _, spacers, motifs = tables
    slot_counts, spacer_counts, motif_counts = counts
    for index in range(len(starts)):
        start, group = starts[index], groups[index]
        preference, total = _preference(codons, start, group, motifs), lanes.spread(0.0)
        for spacer in range(SPACERS):
            total += _placement(codons, start, group, spacer, spacers, motifs)
        scale = preference * lanes.spread(1 / lanes.total(total * preference))
        for spacer in range(SPACERS):
            share = _placement(codons, start, group, spacer, spacers, motifs) * scale
            _add_to(spacer_counts, group * SPACERS + spacer, share)
            for part in range(MOTIF_TRIPLETS):
                _add_to(motif_counts, _motif_row(codons, start, group, spacer, part), share)
        total *= scale
        for part in range(MOTIF_TRIPLETS, MOTIF_TRIPLETS + 2):
            _add_to(motif_counts, _motif_row(codons, start, group, 0, part), total)
        for slot in range(SLOTS):
            slot_counts[group, slot, codons[start + 3 * (slot - UPSTREAM_SLOTS)]] += 1


@inline
def _add_to(table: Table, row: int, value: lanes.Lanes) -> None:
    lanes.store(table, row, lanes.load(table, row) + value)
