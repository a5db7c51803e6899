"""Markov chains for each kind of region, as prefix sums that score any span in constant time."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.strands import HEXAMERS, UNKNOWN_WORD, Scores, Strands
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import A, C, G, T

# Columns. The first three are the codon positions in a table, and the frames in a prefix sum.
INTRON, INTRON_HEAD, INTRON_TAIL, LEADER, PROMOTER, TRAILER = range(3, 9)
BACKGROUND = GC = 9  # counts of the background give way to the composition columns
CPG, T_SKEW, G_SKEW, REPEAT, RUN, PERIOD = range(10, 16)
COLUMNS = 16
UNIT = 256  # sums are integers, so a span's score is exact wherever the sum began
GC_CLASSES = 5

Sums = NDArray[np.int32]


def gc_classes(bounds: Indices) -> NDArray[np.uint8]:
    """The class of each GC percentage."""
    return np.searchsorted(bounds, np.arange(101), side="right").astype(np.uint8)


@kernel
def count_hexamers(
    strands: Strands, classes: NDArray[np.uint8], spans: Indices, counts: Scores
) -> None:
    """A span is a start, an end and a column; for coding spans, the first base's column."""
    for span in range(len(spans)):
        column = spans[span, 2]
        for at in range(max(spans[span, 0], 0), min(spans[span, 1], len(strands.words))):
            if strands.words[at] != UNKNOWN_WORD:
                counts[classes[strands.gc[at]], column, strands.words[at] % HEXAMERS] += 1
            if column < 3:
                column = column + 1 if column < 2 else 0


def smoothed(counts: Scores, guide: Scores, caution: float) -> Scores:
    """Word frequencies. Where a context is rare, shorter ones and the guide's habits stand in."""
    size = counts.shape[-1]
    chances = guided = np.full((*counts.shape[:-1], 1, 4), 0.25)
    for words in 4 ** np.arange(1, round(np.log2(size) / 2) + 1):
        seen, habit = (
            table.reshape(*table.shape[:-1], -1, words // 4, 4).sum(-3) for table in (counts, guide)
        )
        habit = habit / habit.sum(-1, keepdims=True)
        shorter = np.arange(words // 4) % chances.shape[-2]
        prior = chances[..., shorter, :] * habit / guided[..., shorter, :]
        weight = caution if words > 4 else 2.0
        chances = seen + weight * prior / prior.sum(-1, keepdims=True)
        chances, guided = chances / chances.sum(-1, keepdims=True), habit
    contexts = seen.sum(-1, keepdims=True) + 0.1
    joint = (chances * contexts).reshape(counts.shape)
    return joint / joint.sum(-1, keepdims=True)


def log_chances(frequencies: Scores) -> Scores:
    """Of each word's last base, given those before it."""
    table = frequencies.reshape(*frequencies.shape[:-1], -1, 4)
    return np.log(table / table.sum(-1, keepdims=True)).reshape(frequencies.shape)


def estimate_content(counts: Scores, shared_coding: Scores) -> tuple[Scores, NDArray[np.int16]]:
    """Coding hexamer frequencies, and log-odds by GC class, hexamer and column."""
    pooled = counts.sum(0)
    background = smoothed(pooled[BACKGROUND], np.ones(HEXAMERS), 50)
    coding = smoothed(pooled[:3], shared_coding, 100)
    # Each class borrows from its neighbours, and takes its long words from the whole genome.
    steps = np.arange(GC_CLASSES)
    local = np.tensordot(0.3 ** np.abs(steps - steps[:, None]), counts, 1)
    table = np.zeros((GC_CLASSES, COLUMNS, HEXAMERS))
    table[:, :3] = log_chances(smoothed(local[:, :3], coding, 1000))
    backgrounds = smoothed(local[:, BACKGROUND], background, 1000)
    table[:, :3] -= log_chances(backgrounds)[:, None]
    regions = smoothed(pooled[INTRON:BACKGROUND], background, 600)
    table[:, INTRON:BACKGROUND] = log_chances(regions) - log_chances(background)
    last = [np.arange(HEXAMERS) >> shift & 3 for shift in range(0, 12, 2)]
    table[:, GC] = np.isin(last[0], [C, G])
    table[:, CPG] = (last[1] == C) & (last[0] == G)
    table[:, T_SKEW] = 1.0 * (last[0] == T) - (last[0] == A)
    table[:, G_SKEW] = 1.0 * (last[0] == G) - (last[0] == C)
    table[:, RUN] = (last[0] == last[1]) & (last[1] == last[2]) & (last[2] == last[3])
    table[:, PERIOD] = (last[0] == last[3]) & (last[1] == last[4]) & (last[2] == last[5])
    # As departures from the usual, they mean the same in every species.
    table[:, GC:] -= table[:, GC:] @ backgrounds[:, :, None]
    table = np.pad(np.clip(table, -5, 5), [(0, 0), (0, 0), (0, 1)])  # the unknown word scores 0
    return coding, np.ascontiguousarray(np.rint(table * UNIT).astype(np.int16).swapaxes(1, 2))


def prefix_sums(strands: Strands, content: NDArray[np.int16], gc_bounds: Indices) -> Sums:
    """Column f sums the frame whose codons begin at positions that leave f when divided by 3."""
    sums = np.empty((strands.size + 1, COLUMNS), np.int32)
    sums[0] = 0
    _accumulate(strands, gc_classes(gc_bounds), content.reshape(-1, COLUMNS).astype(np.int32), sums)
    return sums


@kernel
def _accumulate(strands: Strands, classes: NDArray[np.uint8], content: Sums, sums: Sums) -> None:
    low, high = lanes.load(sums, 0), lanes.load(sums, 1)
    first = second = third = repeats = 0
    columns = 0, 2, 1
    for at in range(len(strands.words)):
        word = strands.words[at]
        hexamer = HEXAMERS if word == UNKNOWN_WORD else word % HEXAMERS
        row, after = classes[strands.gc[at]] * (HEXAMERS + 1) + hexamer, at + 1
        low, high = low + lanes.load(content, 2 * row), high + lanes.load(content, 2 * row + 1)
        lanes.store(sums, 2 * after, low)
        lanes.store(sums, 2 * after + 1, high)
        first += content[row, columns[0]]
        second += content[row, columns[1]]
        third += content[row, columns[2]]
        repeats += UNIT * strands.repeats[at]
        sums[after, 0], sums[after, 1], sums[after, 2] = first, second, third
        sums[after, REPEAT] = repeats
        columns = columns[2], columns[0], columns[1]
