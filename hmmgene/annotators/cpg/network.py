"""A small network that scores each step from the steps around it.

It reads rings of neighbours as sums and differences of their two sides. The mirror image of a
sequence only flips the differences, so each hidden unit is taken with both signs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg.steps import ACG, LENGTH, Steps, bisect, tally
from hmmgene.compute import lanes
from hmmgene.compute.jit import inline, kernel

Matrix = NDArray[np.float32]

RINGS = (1, 4, 12, 36, 108)  # ring i holds the steps from RINGS[i] up to RINGS[i + 1] away
DIFFERENCES = lanes.WIDTH * (len(RINGS) - 1)
SUMS = DIFFERENCES + lanes.WIDTH  # the step itself comes first
HIDDEN = 2 * lanes.WIDTH

_LANE = np.arange(lanes.WIDTH)
_AVERAGES = np.array([_LANE == LENGTH, (_LANE > LENGTH) & (_LANE < ACG), _LANE >= ACG], np.float32)
_PRIOR_BASES = 8  # steadies the averages over a few very short steps


class Context(NamedTuple):
    sums: Matrix
    differences: Matrix


class Layer(NamedTuple):
    sums: Matrix  # (SUMS, HIDDEN)
    differences: Matrix  # (DIFFERENCES, HIDDEN)
    bias: Matrix

    def activate(self, context: Context) -> tuple[Matrix, Matrix]:
        """The hidden units as seen from the left, and from the right."""
        left, right = (
            product(context.sums, self.sums),
            product(context.differences, self.differences),
        )
        _rectify(left, right, self.bias)
        return left, right


def read_context(
    steps: Steps, span: range, table: Matrix, repeated: NDArray[np.bool_], filler: Matrix
) -> Context:
    """The network's input for a span of steps. Beyond its ends, a contig is seen as `filler`."""
    first, last = max(span.start - RINGS[-1], 0), min(span.stop + RINGS[-1], len(steps.positions))
    tallies = np.empty((last - first, lanes.WIDTH), np.float32)
    tally(steps, first, table, repeated, filler, tallies)
    context = Context(*(np.empty((len(span), size), np.float32) for size in (SUMS, DIFFERENCES)))
    _fill_context(tallies, first, steps.pieces, span.start, filler, _AVERAGES, context)
    return context


@inline
def _averaged(total: lanes.Lanes, length: float, count: int, averages: Matrix) -> lanes.Lanes:
    """The log of the mean length, then tallies for each base, then tallies for each CpG."""
    bases = np.float32(length + _PRIOR_BASES)
    scale = lanes.load(averages, 1) * (1 / bases) + lanes.load(averages, 2) * (1 / count)
    return total * scale + lanes.load(averages, 0) * np.log(bases / np.float32(count))


@inline
def _row(tallies: Matrix, row: int, low: int, high: int, filler: Matrix) -> lanes.Lanes:
    return lanes.load(tallies, row) if low <= row < high else lanes.load(filler, 0)


@kernel
def _fill_context(
    tallies: Matrix,
    origin: int,
    pieces: NDArray[np.int64],
    start: int,
    filler: Matrix,
    averages: Matrix,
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


def product(rows: Matrix, weights: Matrix) -> Matrix:
    """`rows @ weights` for HIDDEN columns. Unlike BLAS, it rounds every row the same way."""
    result = np.empty((len(rows), HIDDEN), np.float32)
    _multiply(rows, weights, result)
    return result


@kernel
def _multiply(rows: Matrix, weights: Matrix, result: Matrix) -> None:
    """Two rows at a time, so that four sums are in flight."""
    for row in range(0, len(rows), 2):
        other = min(row + 1, len(rows) - 1)
        a = b = c = d = lanes.spread(0)
        for column in range(rows.shape[1]):
            low, high = lanes.load(weights, 2 * column), lanes.load(weights, 2 * column + 1)
            first = rows[np.uint64(row), column]
            second = rows[np.uint64(other), column]
            a, b, c, d = a + first * low, b + first * high, c + second * low, d + second * high
        lanes.store(result, 2 * row, a)
        lanes.store(result, 2 * row + 1, b)
        lanes.store(result, 2 * other, c)
        lanes.store(result, 2 * other + 1, d)


@kernel
def _rectify(even: Matrix, odd: Matrix, bias: Matrix) -> None:
    for part in range(even.size // lanes.WIDTH):
        middle, skew = lanes.load(even, part) + lanes.load(bias, part & 1), lanes.load(odd, part)
        lanes.store(even, part, max(middle + skew, 0))
        lanes.store(odd, part, max(middle - skew, 0))


def read_out(hidden: Matrix, weights: Matrix) -> Matrix:
    """One score for each row. The last weight is a constant."""
    result = np.empty(len(hidden), np.float32)
    _dot(hidden, weights, result)
    return result


@kernel
def _dot(hidden: Matrix, weights: Matrix, result: Matrix) -> None:
    for row in range(len(hidden)):
        total = lanes.load(hidden, 2 * row) * lanes.load(weights, 0)
        total += lanes.load(hidden, 2 * row + 1) * lanes.load(weights, 1)
        result[row] = lanes.total(total) + weights[HIDDEN]
