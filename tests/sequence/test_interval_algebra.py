"""Interval algebra against flags for each base."""

import numpy as np
import pytest

from hmmgene.sequence import intervals


@pytest.mark.parametrize("seed", range(30))
def test_against_painted_bases(seed):
    rng = np.random.default_rng(seed)
    cover, queries = (
        np.cumsum(rng.integers([0, 1], [80, 20], (count, 2)), axis=1) for count in (seed % 6, 9)
    )
    painted = np.zeros(100, bool)
    for start, end in cover:
        painted[start:end] = True
    covered = [painted[start:end].sum() for start, end in queries]
    assert intervals.merge_intervals(cover).tolist() == intervals.runs_of(painted).tolist()
    assert intervals.covered_lengths(queries, cover).tolist() == covered
    assert intervals.overlapping(*queries.T, cover).tolist() == [n > 0 for n in covered]
    gaps = intervals.runs_of(~painted[10:90]) + 10
    assert intervals.complement(cover, 10, 90).tolist() == gaps.tolist()
