"""How a candidate sits among the called genes around it, as inputs for the networks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.annotators.prokaryote.scoring.content import Floats
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.layout import Layout

_NEIGHBOURHOOD = 4000  # bases on each side
_FAR = 2000  # neighbours further away than this all look alike


def neighbours(layout: Layout, genes: Candidates, called: Candidates) -> NDArray[np.float64]:
    """Columns for the nearest other called gene: those at the start, then those at the stop."""
    left, right, reverse = genes.forward_span(layout)
    lefts, rights, reverses = called.forward_span(layout)
    sides = []
    # Mirroring turns the neighbour on the right into one on the left.
    for own_near, own_far, near, far, edge in (
        (left, right, rights, lefts, layout.starts[genes.piece]),
        (-right, -left, -lefts, -rights, -layout.ends[genes.piece]),
    ):
        order = np.argsort(far + near, kind="stable")
        index = np.searchsorted((far + near)[order], own_near + own_far)
        order = np.append(-1, order)
        ends, pieces = np.append(called.end, -1), np.append(called.piece, -1)
        index -= ends[order[index]] == genes.end
        other = order[index]
        present = pieces[other] == genes.piece
        gap = own_near - np.where(present, np.append(near, 0)[other], edge)
        same = present & (np.append(reverses, False)[other] == reverse)
        size = np.log(np.append(near - far, 600)[other] / 600) * present
        overlap = np.clip(-gap / (right - left), 0, 1)
        touching = same & ((gap == -4) | (gap == -1))
        spaced = np.arcsinh(np.clip(gap, -_FAR, _FAR) / 15) / 2
        sides.append([spaced, same, present & ~same, size, 3 * overlap, same * spaced, touching])
    return np.where(reverse, sides[::-1], sides)


def neighbourhood(layout: Layout, genes: Candidates, called: Candidates) -> list[Floats]:
    """Whether the called genes around are short, packed and on this strand, as in a phage."""
    left, right, reverse = genes.forward_span(layout)
    lefts, rights, reverses = called.forward_span(layout)
    order = np.argsort(lefts + rights, kind="stable")
    first = np.maximum((left + right) // 2 - _NEIGHBOURHOOD, layout.starts[genes.piece])
    last = np.minimum((left + right) // 2 + _NEIGHBOURHOOD, layout.ends[genes.piece])
    low, high = np.searchsorted((lefts + rights)[order], [2 * first, 2 * last])

    def total(values: NDArray[Any]) -> Indices:
        sums = np.cumsum(np.append(0, values[order]))
        return sums[high] - sums[low]

    count = high - low + 2
    return [
        4 * total(rights - lefts < 300) / count,
        np.where(reverse, 2, -2) * total(2 * reverses - 1) / count,
        4 * ((total(rights - lefts) + 1700) / (last - first + 2000) - 0.85),
    ]
