"""Dropping the candidates that no context could save, which is most of them."""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.annotators.prokaryote.scoring.content import Floats
from hmmgene.annotators.prokaryote.scoring.structure import LONGEST_OVERLAP
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.layout import Layout

_BIN = 32  # bases
# A gene shades a rival inside it that scores far less in all, and little more for each base.
_SHADE_FACTOR, _SHADE_MARGIN, _RATE_MARGIN = 3.0, 20.0, 8.0


def hopeful(
    layout: Layout, found: Candidates, score: Floats, floor: float, window: float
) -> Indices:
    """Those above `floor`, within `window` of their frame's best, and in no strong gene's shade."""
    kept, shade = np.empty(len(score), np.int64), np.zeros((layout.size // 2 // _BIN + 1, 2))
    return kept[: _prune(found, layout.starts, layout.size, score, floor, window, shade, kept)]


@kernel
def _prune(
    found: Candidates,
    piece_starts: Indices,
    size: int,
    score: Floats,
    floor: float,
    window: float,
    shade: Floats,
    kept: Indices,
) -> int:
    starts, ends, pieces, _ = found

    def bin_of(index: int, position: int) -> int:
        """Bins begin with their piece, so that its neighbours in the layout do not matter."""
        origin = piece_starts[pieces[index]]
        return origin // _BIN + (min(position, size - position) - origin) // _BIN

    count = first = 0
    while first < len(ends):
        last, best, before = first, -np.inf, count
        while last < len(ends) and ends[last] == ends[first]:
            best = max(best, score[last])
            last += 1
        for index in range(first, last):
            kept[count] = index
            count += score[index] > max(floor, best - window)
        if best > _SHADE_MARGIN:
            shortest = kept[before]
            rate = score[shortest] / (ends[shortest] - starts[shortest])
            inner = starts[shortest] + LONGEST_OVERLAP + _BIN
            for position in range(inner, ends[shortest] - LONGEST_OVERLAP - _BIN, _BIN):
                here = bin_of(shortest, position)
                if best > shade[here, 0]:
                    shade[here, 0], shade[here, 1] = best, rate
        first = last

    lit = 0
    for index in kept[:count]:
        kept[lit] = index
        middle = bin_of(index, (starts[index] + ends[index]) // 2)
        rivals = shade[middle, 0] <= _SHADE_FACTOR * max(score[index], 0.0) + _SHADE_MARGIN
        denser = score[index] > shade[middle, 1] * (ends[index] - starts[index]) + _RATE_MARGIN
        lit += rivals or denser
    return lit
