"""A small network that scores each step from the steps around it.

It reads rings of neighbours as sums and differences of their two sides. The mirror image of a
sequence only flips the differences, so each hidden unit is taken with both signs.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.cpg.steps import ACG, LENGTH, TALLIES, Steps, tally
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.networks import dense
from hmmgene.compute.search import bisect

RINGS = (1, 4, 12, 36, 108)  # ring i holds the steps from RINGS[i] up to RINGS[i + 1] away
DIFFERENCES = lanes.WIDTH * (len(RINGS) - 1)
SUMS = DIFFERENCES + lanes.WIDTH  # the step itself comes first
HIDDEN = 2 * lanes.WIDTH
# An input is named by its tally and by how many steps away that was taken.
_RING_NAMES = [f"{near}-{far - 1}" for near, far in pairwise(RINGS)]
INPUTS = {
    "sums": [f"{tally} {ring}" for ring in ("0", *_RING_NAMES) for tally in TALLIES],
    "differences": [f"{tally} {ring}" for ring in _RING_NAMES for tally in TALLIES],
}

_LANE = np.arange(lanes.WIDTH)
_AVERAGES = np.array([_LANE == LENGTH, (_LANE > LENGTH) & (_LANE < ACG), _LANE >= ACG], np.float32)
_PRIOR_BASES = 8  # steadies the averages over a few very short steps


class Context(NamedTuple):
    sums: Weights
    differences: Weights


class Layer(NamedTuple):
    sums: Weights  # (SUMS, HIDDEN)
    differences: Weights  # (DIFFERENCES, HIDDEN)
    bias: Weights

    def activate(self, context: Context) -> tuple[Weights, Weights]:
        """The hidden units as seen from the left, and from the right."""
        left = dense(context.sums, self.sums, self.bias)
        right = dense(context.differences, self.differences)
        _rectify(left, right)
        return left, right


def read_context(
    steps: Steps, span: range, table: Weights, repeated: Flags, filler: Weights
) -> Context:
    """The network's input for a span of steps. Beyond its ends, a contig is seen as `filler`."""
    first, last = max(span.start - RINGS[-1], 0), min(span.stop + RINGS[-1], len(steps.positions))
    tallies = np.empty((last - first, lanes.WIDTH), np.float32)
    tally(steps, first, table, repeated, filler, tallies)
    context = Context(*(np.empty((len(span), size), np.float32) for size in (SUMS, DIFFERENCES)))
    _fill_context(tallies, first, steps.pieces, span.start, filler, _AVERAGES, context)
    return context


@inline
def _averaged(total: lanes.Lanes, length: float, count: int, averages: Weights) -> lanes.Lanes:
    """The log of the mean length, then tallies for each base, then tallies for each CpG."""
    bases = np.float32(length + _PRIOR_BASES)
    scale = lanes.load(averages, 1) * (1 / bases) + lanes.load(averages, 2) * (1 / count)
    return total * scale + lanes.load(averages, 0) * np.log(bases / np.float32(count))


@inline
def _row(tallies: Weights, row: int, low: int, high: int, filler: Weights) -> lanes.Lanes:
    return lanes.load(tallies, row) if low <= row < high else lanes.load(filler, 0)


@kernel
def _fill_context(
    tallies: Weights,
    origin: int,
    pieces: Indices,
    start: int,
    filler: Weights,
    averages: Weights,
    context: Context,
) -> None:
    """Row 0 of `tallies` is step `origin`, and row 0 of `context` is step `start`."""
    sums, differences = context
    only_length, rings = lanes.load(averages, 0), len(RINGS) - 1
    shift = origin - start
    for piece in range(bisect(pieces, start), bisect(pieces, start + len(sums) - 1) + 1):
        low, high = pieces[piece] - origin, pieces[piece + 1] - origin
        first, last = max(low, -shift), min(high, len(sums) - shift)
        for row in range(first, last):
            own = _averaged(lanes.load(tallies, row), tallies[row, LENGTH], 1, averages)
            lanes.store(sums, (row + shift) * (rings + 1), own)
        for ring in range(rings if first < last else 0):
            near, far = RINGS[ring], RINGS[ring + 1]
            before = after = lanes.spread(0)
            for distance in range(near, far):
                before += _row(tallies, first - distance, low, high, filler)
                after += _row(tallies, first + distance, low, high, filler)
            for row in range(first, last):
                left = _averaged(before, lanes.total(before * only_length), far - near, averages)
                right = _averaged(after, lanes.total(after * only_length), far - near, averages)
                lanes.store(sums, (row + shift) * (rings + 1) + ring + 1, left + right)
                lanes.store(differences, (row + shift) * rings + ring, left - right)
                before += _row(tallies, row + 1 - near, low, high, filler)
                before = before - _row(tallies, row + 1 - far, low, high, filler)
                after += _row(tallies, row + far, low, high, filler)
                after = after - _row(tallies, row + near, low, high, filler)


@kernel
def _rectify(even: Weights, odd: Weights) -> None:
    """Replace the two by their sum and their difference, where those are positive."""
    for part in range(even.size // lanes.WIDTH):
        middle, skew = lanes.load(even, part), lanes.load(odd, part)
        lanes.store(even, part, max(middle + skew, 0))
        lanes.store(odd, part, max(middle - skew, 0))


def read_out(hidden: Weights, weights: Weights) -> Weights:
    """One score for each row. The last weight is a constant."""
    result = np.empty(len(hidden), np.float32)
    _dot(hidden, weights, result)
    return result


@kernel
def _dot(hidden: Weights, weights: Weights, result: Weights) -> None:
    for row in range(len(hidden)):
        total = lanes.load(hidden, 2 * row) * lanes.load(weights, 0)
        total += lanes.load(hidden, 2 * row + 1) * lanes.load(weights, 1)
        result[row] = lanes.total(total) + weights[HIDDEN]
