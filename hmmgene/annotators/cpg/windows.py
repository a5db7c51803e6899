"""The search by sliding windows of Takai and Jones (2002, PNAS 99:3740, figure 1)."""

from typing import NamedTuple

import numpy as np

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs
from hmmgene.sequence.intervals import Intervals

_MERGE_GAP = 100  # islands that are closer are joined, if the whole still meets the criteria

Counts = tuple[int, int, int, int]  # of C, of G, of CpGs that start in a stretch, of unknown bases


class Criteria(NamedTuple):
    """Percentages are whole numbers, so that a stretch right on a limit is judged exactly."""

    window: int  # bases, which also makes it the shortest island
    gc_percent: int
    ratio_percent: int  # observed to expected CpG
    is_strict: bool  # the two limits must be exceeded, and not only reached
    cpgs_per_200: int


def search_windows(contigs: Contigs, criteria: Criteria) -> Intervals:
    """The islands, in the coordinates of the batch."""
    found = np.empty((len(contigs.bases) // criteria.window + 1, 2), np.int64)
    return found[: _search(contigs.bases, contigs.offsets, criteria, found)]


@kernel
def _search(bases: Bases, offsets: Indices, criteria: Criteria, found: Intervals) -> int:
    size, count = criteria.window, 0
    for contig in range(len(offsets) - 1):
        end, limit, first = offsets[contig], offsets[contig + 1], count
        while True:
            start = _next_window(bases, end, limit, criteria)
            if start < 0:
                break
            end = _extended(bases, start, limit, criteria)
            margin = _margin(bases, start, end, criteria)
            if margin >= 0:
                found[count, 0], found[count, 1] = start + margin, end - margin
                count, end = count + 1, end - margin
                continue
            # No middle part qualifies, so the windows that do stand by themselves.
            end -= (end - start) % size
            for window in range(start, end, size):
                found[count, 0], found[count, 1] = window, window + size
                count += 1
        count = _merge_neighbours(bases, found, first, count, criteria)
    return count


@inline
def _next_window(bases: Bases, start: int, limit: int, criteria: Criteria) -> int:
    """Where the first window from `start` on that qualifies begins, or -1."""
    end = start + criteria.window
    if end > limit:
        return -1
    counts = _count(bases, start, end)
    while counts[3] or not _qualifies(bases, start, end, counts, criteria):
        if end == limit:
            return -1
        counts = _changed(_changed(counts, bases, start, -1), bases, end, 1)
        start, end = start + 1, end + 1
    return start


@inline
def _extended(bases: Bases, start: int, limit: int, criteria: Criteria) -> int:
    """Add whole windows while they qualify, then shift the last one back until it does."""
    size = criteria.window
    end = start + size
    while True:
        last = min(end + size, limit)
        counts = _count(bases, last - size, last)
        while counts[3] or not _qualifies(bases, last - size, last, counts, criteria):
            last -= 1
            counts = _changed(_changed(counts, bases, last, -1), bases, last - size, 1)
        if last < end + size:
            return last
        end = last


@inline
def _margin(bases: Bases, start: int, end: int, criteria: Criteria) -> int:
    """How much to trim from each side for the whole to qualify, or -1 if nothing helps."""
    counts = _count(bases, start, end)
    for margin in range((end - start - criteria.window) // 2 + 1):
        if _qualifies(bases, start + margin, end - margin, counts, criteria):
            return margin
        counts = _changed(_changed(counts, bases, start + margin, -1), bases, end - margin - 1, -1)
    return -1


@inline
def _merge_neighbours(
    bases: Bases, found: Intervals, first: int, count: int, criteria: Criteria
) -> int:
    """Among the islands from `first` up to `count`. Returns the new count."""
    kept, counts = first, (0, 0, 0, 0)
    for island in range(first, count):
        start, end = found[island, 0], found[island, 1]
        if kept > first and start - found[kept - 1, 1] < _MERGE_GAP:
            joined = counts
            for position in range(found[kept - 1, 1], end):
                joined = _changed(joined, bases, position, 1)
            if _qualifies(bases, found[kept - 1, 0], end, joined, criteria):
                found[kept - 1, 1], counts = end, joined
                continue
        found[kept, 0], found[kept, 1] = start, end
        kept, counts = kept + 1, _count(bases, start, end)
    return kept


@inline
def _starts_cpg(bases: Bases, position: int) -> bool:
    following = bases[np.uint64(min(position + 1, len(bases) - 1))]
    return bool((bases[np.uint64(position)] == dna.C) & (following == dna.G))


@inline
def _changed(counts: Counts, bases: Bases, position: int, sign: int) -> Counts:
    base, (c, g, cpgs, unknown) = bases[np.uint64(position)], counts
    return (
        c + sign * (base == dna.C),
        g + sign * (base == dna.G),
        cpgs + sign * _starts_cpg(bases, position),
        unknown + sign * (base == dna.UNKNOWN),
    )


@inline
def _count(bases: Bases, start: int, end: int) -> Counts:
    counts = 0, 0, 0, 0
    for position in range(start, end):
        counts = _changed(counts, bases, position, 1)
    return counts


@inline
def _qualifies(bases: Bases, start: int, end: int, counts: Counts, criteria: Criteria) -> bool:
    (c, g, cpgs, _), length = counts, end - start
    cpgs -= _starts_cpg(bases, end - 1)  # its G lies outside
    gc_excess = 100 * (c + g) - criteria.gc_percent * length
    ratio_excess = 100.0 * cpgs * length - float(criteria.ratio_percent) * c * g
    has_cpgs = cpgs > 0 and 200 * cpgs >= criteria.cpgs_per_200 * length
    return has_cpgs and min(gc_excess, ratio_excess) >= criteria.is_strict
