"""Amounts along an axis, which can be summed over many spans at once.

They are whole numbers, so that a difference of running totals is exact, and a contig's result does
not depend on the contigs before it.
"""

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.io.evidence.hints import DEPTH_STEP

_MOST_POINTS = 64  # a longer span's depth is judged from this many
_LENGTH_BITS = 26  # leaves room for an axis of 137 billion bases


def span_keys(starts: Indices, ends: Indices) -> Indices:
    """One number for each span. They sort by start, then by end."""
    return starts << _LENGTH_BITS | np.clip(ends - starts, 0, (1 << _LENGTH_BITS) - 1)


def find_spans(
    starts: Indices, ends: Indices, known_starts: Indices, known_ends: Indices
) -> Indices:
    """The row of each span among the known ones, which are sorted, or else -1."""
    keys, known = span_keys(starts, ends), span_keys(known_starts, known_ends)
    rows = np.searchsorted(known, keys)
    return np.where(np.append(known, -1)[rows] == keys, rows, -1)


class PointCounts:
    """Counts at single positions, such as the reads at each donor site."""

    def __init__(self, positions: Indices, counts: Indices) -> None:
        order = np.argsort(positions)
        self._positions = positions[order]
        self._totals = np.append(0, np.cumsum(counts[order]))

    def before(self, positions: Indices) -> Indices:
        return self._totals[np.searchsorted(self._positions, positions)]

    def between(self, starts: Indices, ends: Indices) -> Indices:
        return self.before(ends) - self.before(starts)

    def at(self, positions: Indices) -> Indices:
        return self.between(positions, positions + 1)


class SpanCounts:
    """Counts that lie on spans and add up where those overlap, such as the reads across introns."""

    def __init__(self, starts: Indices, ends: Indices, counts: Indices) -> None:
        edges = np.concatenate([[0], starts, ends])
        order = np.argsort(edges, kind="stable")
        self._edges = edges[order]
        self._levels = np.cumsum(np.concatenate([[0], counts, -counts])[order])
        self._areas = np.append(0, np.cumsum(self._levels[:-1] * np.diff(self._edges)))

    def _steps(self, positions: Indices) -> Indices:
        return np.searchsorted(self._edges, positions, side="right") - 1

    def _area_before(self, positions: Indices) -> Indices:
        step = self._steps(positions)
        return self._areas[step] + self._levels[step] * (positions - self._edges[step])

    def at(self, bases: Indices) -> Indices:
        return self._levels[self._steps(bases)]

    def mean(self, starts: Indices, ends: Indices) -> Floats:
        return (self._area_before(ends) - self._area_before(starts)) / (ends - starts)

    def occupied(self) -> "SpanCounts":
        """1 wherever the count is above 0."""
        return SpanCounts(self._edges[:-1], self._edges[1:], np.sign(self._levels[:-1]))


class ReadDepth:
    """The depth of reads, known at one base in each DEPTH_STEP."""

    def __init__(self, points: NDArray[np.uint16]) -> None:
        self.points = points  # empty if there are no reads

    def at(self, bases: Indices) -> Floats:
        return self.mean_and_least(bases, bases + 1)[0]

    def mean(self, starts: Indices, ends: Indices) -> Floats:
        return self.mean_and_least(starts, ends)[0]

    def mean_and_least(self, starts: Indices, ends: Indices) -> tuple[Floats, Floats]:
        means, least = np.zeros((2, len(starts)))
        if len(self.points):
            _measure(self.points, starts.copy(), ends.copy(), means, least)
        return means, least


@kernel
def _measure(
    points: NDArray[np.uint16], starts: Indices, ends: Indices, means: Floats, least: Floats
) -> None:
    """From the steps that lie wholly inside each span, or else from the one at its middle."""
    for row in range(len(starts)):
        first, last = (starts[row] + DEPTH_STEP - 1) // DEPTH_STEP, ends[row] // DEPTH_STEP
        if first >= last:
            first = (starts[row] + ends[row]) // (2 * DEPTH_STEP)
            last = first + 1
        total, count, lowest = 0.0, 0, points[first]
        for point in range(first, last, (last - first) // _MOST_POINTS + 1):
            total += points[point]
            count += 1
            lowest = min(lowest, points[point])
        means[row], least[row] = total / count, lowest
