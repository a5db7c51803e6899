"""Averaging a track over bins of equal size."""

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.hmm import ObservationError
from hmmgene.io.tracks.samples import Sites

MAX_BINS = 50_000_000  # in one contig; each takes about a hundred bytes


def in_bins(
    sites: Sites, contig_offsets: Indices, size: int, *, add_up: bool, gaps_are_zero: bool
) -> Sites:
    """The mean over each bin's measured bases or, to `add_up` reads, the sum over its rows.

    Bins are counted off from each contig's start. Those without a row are left out, unless
    `gaps_are_zero`.
    """
    counts = -(-np.diff(contig_offsets) // size)
    if counts.sum() > MAX_BINS:
        raise ObservationError(f"bins of {size} bases would number over {MAX_BINS:,} in a contig")
    firsts = np.append(0, np.cumsum(counts))
    starts = np.arange(firsts[-1]) * size + np.repeat(
        contig_offsets[:-1] - firsts[:-1] * size, counts
    )
    edges = np.append(starts, contig_offsets[-1])
    sums, covered = np.zeros((2, len(starts), sites.values.shape[1]))
    _spread_over_bins(sites.starts, sites.ends, sites.values, add_up, edges, sums, covered)
    if gaps_are_zero:
        covered[:] = np.diff(edges)[:, None]
    kept = np.flatnonzero(covered.any(axis=1))
    with np.errstate(invalid="ignore"):
        values = sums[kept] if add_up else sums[kept] / covered[kept]
    return Sites(edges[kept], edges[kept + 1], values, np.searchsorted(kept, firsts))


@kernel
def _spread_over_bins(
    starts: Indices,
    ends: Indices,
    values: Floats,
    add_up: bool,
    edges: Indices,
    sums: Floats,
    covered: Floats,
) -> None:
    """A row whose reads are added up belongs whole to the bin in which it starts."""
    first = 0
    for row in range(len(starts)):
        while edges[first + 1] <= starts[row]:
            first += 1
        current, end = first, starts[row] + 1 if add_up else ends[row]
        while edges[current] < end:
            bases = min(edges[current + 1], end) - max(edges[current], starts[row])
            for column in range(values.shape[1]):
                if not np.isnan(values[row, column]):
                    sums[current, column] += bases * values[row, column]
                    covered[current, column] += bases
            current += 1
