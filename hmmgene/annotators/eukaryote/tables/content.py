"""Markov chains for each kind of region, as prefix sums that score any span in constant time."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.sequence.layout import HEXAMERS, UNKNOWN_WORD, Layout
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import A, C, G, T

# Columns. The first three are the codon positions in a table, and the frames in a prefix sum.
FRAMES = 3
INTRON, INTRON_HEAD, INTRON_TAIL, LEADER, PROMOTER, TRAILER = range(3, 9)
BACKGROUND = GC = 9  # counts of the background give way to the composition columns
CPG, T_SKEW, G_SKEW, MASKED, RUN, PERIOD = range(10, 16)
COLUMNS = 16
OTHER_COLUMN_NAMES = (
    *("intron", "intron_head", "intron_tail", "leader", "promoter", "trailer"),
    *("gc", "cpg", "t_skew", "g_skew", "masked", "run", "period"),
)
UNIT = 256  # sums are integers, so a span's score is exact wherever the sum began
GC_CLASSES = 5

# How many observations of a context weigh as much as what is expected of it beforehand.
_BASE_PRIOR, _BACKGROUND_PRIOR, _CODING_PRIOR = 2.0, 50.0, 100.0
_REGION_PRIOR, _GC_CLASS_PRIOR = 600.0, 1000.0
_NEXT_CLASS_SHARE = 0.3  # of its counts that a GC class lends to the next
_LARGEST_LOG_ODDS = 5.0

Sums = NDArray[np.int32]  # (size + 1, COLUMNS)


def gc_classes(bounds: Indices) -> NDArray[np.uint8]:
    """The class of each GC percentage."""
    return np.searchsorted(bounds, np.arange(101), side="right").astype(np.uint8)


@kernel
def count_hexamers(
    layout: Layout, classes: NDArray[np.uint8], spans: Indices, counts: Floats
) -> None:
    """Add to `counts`, which is (GC classes, columns, hexamers).

    A span is a start, an end and a column; for coding spans, the first base's column.
    """
    for span in range(len(spans)):
        column = spans[span, 2]
        for at in range(max(spans[span, 0], 0), min(spans[span, 1], len(layout.words))):
            if layout.words[at] != UNKNOWN_WORD:
                counts[classes[layout.gc[at]], column, layout.words[at] % HEXAMERS] += 1
            if column < FRAMES:
                column = (column + 1) % FRAMES


def smoothed(counts: Floats, guide: Floats, prior_weight: float) -> Floats:
    """Word frequencies along the last axis, from chains of ever higher order.

    Where a context is rare, its next base follows the context that is one base shorter, changed
    as that extra base changes it in `guide`.
    """
    size = counts.shape[-1]
    chances = guide_chances = np.full((*counts.shape[:-1], 1, 4), 0.25)
    for words in 4 ** np.arange(1, round(np.log2(size) / 2) + 1):
        seen, guide_seen = (
            table.reshape(*table.shape[:-1], -1, words // 4, 4).sum(-3) for table in (counts, guide)
        )
        shorter = np.arange(words // 4) % chances.shape[-2]
        expected = chances[..., shorter, :] / guide_chances[..., shorter, :]
        guide_chances = _normalised(guide_seen)
        weight = prior_weight if words > 4 else _BASE_PRIOR
        chances = _normalised(seen + weight * _normalised(expected * guide_chances))
    contexts = seen.sum(-1, keepdims=True) + 0.1  # so that an unseen context keeps its chances
    return _normalised((chances * contexts).reshape(counts.shape))


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(-1, keepdims=True)


def log_chances(frequencies: Floats) -> Floats:
    """Of each word's last base, given those before it."""
    table = frequencies.reshape(*frequencies.shape[:-1], -1, 4)
    return np.log(_normalised(table)).reshape(frequencies.shape)


def estimate_content(counts: Floats, prior_coding: Floats) -> tuple[Floats, NDArray[np.int16]]:
    """Coding hexamer frequencies, and log-odds as (GC classes, hexamers + 1, columns)."""
    pooled = counts.sum(0)
    background = smoothed(pooled[BACKGROUND], np.ones(HEXAMERS), _BACKGROUND_PRIOR)
    coding = smoothed(pooled[:FRAMES], prior_coding, _CODING_PRIOR)
    regions = smoothed(pooled[INTRON:BACKGROUND], background, _REGION_PRIOR)

    # Each class borrows from its neighbours, and takes its long words from the whole genome.
    steps = np.arange(GC_CLASSES)
    local = np.tensordot(_NEXT_CLASS_SHARE ** np.abs(steps - steps[:, None]), counts, 1)
    local_coding = smoothed(local[:, :FRAMES], coding, _GC_CLASS_PRIOR)
    local_background = smoothed(local[:, BACKGROUND], background, _GC_CLASS_PRIOR)

    table = np.zeros((GC_CLASSES, COLUMNS, HEXAMERS))
    table[:, :FRAMES] = log_chances(local_coding) - log_chances(local_background)[:, None]
    table[:, INTRON:BACKGROUND] = log_chances(regions) - log_chances(background)
    table[:, GC:] = _composition_columns()[GC:]
    # As departures from the usual, they mean the same in every species.
    table[:, GC:] -= table[:, GC:] @ local_background[:, :, None]
    table = np.clip(table, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    table = np.pad(table, [(0, 0), (0, 0), (0, 1)])  # the unknown word scores 0
    return coding, np.ascontiguousarray(np.rint(table * UNIT).astype(np.int16).swapaxes(1, 2))


def _composition_columns() -> Floats:
    """What each hexamer adds to each count, as (columns, hexamers)."""
    back = [np.arange(HEXAMERS) >> shift & 3 for shift in range(0, 12, 2)]  # from its last base
    table = np.zeros((COLUMNS, HEXAMERS))
    table[GC] = np.isin(back[0], [C, G])
    table[CPG] = (back[1] == C) & (back[0] == G)
    table[T_SKEW] = 1.0 * (back[0] == T) - (back[0] == A)
    table[G_SKEW] = 1.0 * (back[0] == G) - (back[0] == C)
    table[RUN] = (back[0] == back[1]) & (back[1] == back[2]) & (back[2] == back[3])
    table[PERIOD] = (back[0] == back[3]) & (back[1] == back[4]) & (back[2] == back[5])
    return table


class ContentScorer:
    def __init__(self, content: NDArray[np.int16], gc_bounds: Indices) -> None:
        self._rows = content.reshape(-1, COLUMNS).astype(np.int32)
        self.classes = gc_classes(gc_bounds)

    def prefix_sums(self, layout: Layout) -> Sums:
        """Column f sums the frame whose codons begin at the positions p with p % 3 == f."""
        sums = np.empty((layout.size + 1, COLUMNS), np.int32)
        sums[0] = 0
        _accumulate(layout, self.classes, self._rows, sums)
        return sums


@kernel
def _accumulate(layout: Layout, classes: NDArray[np.uint8], content: Sums, sums: Sums) -> None:
    """All columns are summed as two vectors; the frames and the mask are then written over."""
    low, high = lanes.load(sums, 0), lanes.load(sums, 1)
    frame0 = frame1 = frame2 = masked = 0
    codon_places = np.uint64(0), np.uint64(2), np.uint64(1)  # of this base, in each frame
    for at in range(len(layout.words)):
        word = layout.words[at]
        hexamer = HEXAMERS if word == UNKNOWN_WORD else word % HEXAMERS
        row = np.uint64(classes[layout.gc[at]] * (HEXAMERS + 1) + hexamer)
        after = np.uint64(at + 1)
        low += lanes.load(content, 2 * np.int64(row))
        high += lanes.load(content, 2 * np.int64(row) + 1)
        lanes.store(sums, 2 * at + 2, low)
        lanes.store(sums, 2 * at + 3, high)
        frame0 += content[row, codon_places[0]]
        frame1 += content[row, codon_places[1]]
        frame2 += content[row, codon_places[2]]
        masked += UNIT * layout.masked[at]
        sums[after, 0], sums[after, 1], sums[after, 2] = frame0, frame1, frame2
        sums[after, MASKED] = masked
        codon_places = codon_places[2], codon_places[0], codon_places[1]
