"""The algebra of 0-based, half-open intervals on one axis, held as arrays of shape (n, 2)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Flags, Indices

Intervals = NDArray[np.int64]


def as_intervals(pairs: ArrayLike) -> Intervals:
    return np.asarray(pairs, np.int64).reshape(-1, 2)


def merge_intervals(intervals: Intervals, gap: int = 0) -> Intervals:
    """The union, sorted: intervals that overlap, touch or lie within `gap` are joined."""
    if not len(intervals):
        return intervals
    ordered = intervals[np.argsort(intervals[:, 0], kind="stable")]
    reach = np.maximum.accumulate(ordered[:, 1])
    is_apart = ordered[1:, 0] > reach[:-1] + gap
    starts, ends = ordered[np.append(True, is_apart), 0], reach[np.append(is_apart, True)]
    return np.column_stack([starts, ends])


def complement(intervals: Intervals, start: int, end: int) -> Intervals:
    """The stretches from `start` to `end` that no interval covers."""
    inner_edges = merge_intervals(intervals).ravel().clip(start, end)
    gaps = as_intervals(np.concatenate([[start], inner_edges, [end]]))
    return gaps[gaps[:, 0] < gaps[:, 1]]


def covered_lengths(queries: Intervals, cover: Intervals) -> Indices:
    """For each query, how many of its bases lie in at least one interval of `cover`."""
    disjoint = merge_intervals(cover)
    ends = np.append(0, disjoint[:, 1])
    totals = np.append(0, np.diff(disjoint).cumsum())
    begun = np.searchsorted(disjoint[:, 0], queries)
    overhang = np.where(begun > 0, np.maximum(ends[begun] - queries, 0), 0)
    covered_before = totals[begun] - overhang
    return covered_before[:, 1] - covered_before[:, 0]


def overlapping(starts: Indices, ends: Indices, others: Intervals) -> Flags:
    """For each interval, whether it shares a base with any of the `others`."""
    begun = np.searchsorted(np.sort(others[:, 0]), ends)
    finished = np.searchsorted(np.sort(others[:, 1]), starts, side="right")
    return begun > finished


def runs_of(flags: Flags) -> Intervals:
    """The stretches in which `flags` is true."""
    return as_intervals(np.flatnonzero(np.diff(flags, prepend=False, append=False)))
