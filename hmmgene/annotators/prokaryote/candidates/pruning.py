"""Dropping the candidates that no context could save, which is most of them."""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, strand_bounds
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.layout import Layout

LONGEST_OVERLAP = 201  # bases that neighbours may share; more is rare outside small viruses

_BIN = 64  # bases; what lies inside a strong gene is recorded this coarsely
# A candidate inside a strong gene is dropped if the gene scores over this many times as much,
# and this many nats more...
_NESTED_FACTOR, _NESTED_MARGIN = 3.0, 20.0
# ...unless it beats, by this many nats, what the gene scores on so many bases.
_DENSER_MARGIN = 8.0


@inline
def _bin(layout: Layout, piece: int, position: int) -> int:
    """Bins begin with their piece's strand, so neither neighbours nor orientation matter."""
    first, _ = strand_bounds(layout, piece, position >= len(layout.codons) // 2)
    return first // _BIN + (position - first) // _BIN


@kernel
def prune(
    layout: Layout, found: Candidates, score: Weights, kept: Indices, cut: tuple[float, float]
) -> int:
    """Move to the front of `kept` those of it that pass, and return how many they are.

    `cut` is the least score, and the most that it may trail the best in its ORF. No candidate
    passes inside a far stronger gene.
    """
    starts, ends, pieces, _ = found
    size, (floor, window) = len(layout.codons), cut
    # For each bin: the score of the strongest gene around it, and that gene's score for a base.
    around = np.zeros((size // _BIN + 1, 2), np.float32)

    count = first = 0
    while first < len(kept):
        last, best, before = first, score[kept[first]], count
        while last < len(kept) and ends[np.uint64(kept[last])] == ends[np.uint64(kept[first])]:
            best = max(best, score[np.uint64(kept[last])])
            last += 1
        if best > floor:
            for index in kept[first:last]:
                kept[count] = index
                count += score[index] > max(floor, best - window)
        first = last
        if best <= _NESTED_MARGIN:
            continue
        shortest = kept[before]
        piece, rate = pieces[shortest], score[shortest] / (ends[shortest] - starts[shortest])
        inner_start = starts[shortest] + LONGEST_OVERLAP + _BIN // 2
        inner_end = ends[shortest] - LONGEST_OVERLAP - _BIN // 2
        if inner_start >= inner_end:
            continue
        for low, high in (inner_start, inner_end), (size - inner_end, size - inner_start):
            for here in range(_bin(layout, piece, low), _bin(layout, piece, high) + 1):
                if best > around[here, 0]:
                    around[here, 0], around[here, 1] = best, rate

    left = 0
    for index in kept[:count]:
        kept[left] = index
        middle = _bin(layout, pieces[index], (starts[index] + ends[index]) // 2)
        is_rival = around[middle, 0] <= _NESTED_FACTOR * max(score[index], 0.0) + _NESTED_MARGIN
        on_these_bases = around[middle, 1] * (ends[index] - starts[index])
        left += is_rival or score[index] > on_these_bases + _DENSER_MARGIN
    return left
