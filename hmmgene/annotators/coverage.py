"""The track of a set of overlapping features that each have a probability."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.features import TRACK_STEPS, Track

_UNIT = 1 << 24  # whole numbers, so that no rounding error passes from feature to feature


def summed_track(
    offsets: Indices, starts: Indices, ends: Indices, probability: NDArray[np.floating]
) -> Track:
    """For each base, the sum over the features that cover it. `offsets` bound the contigs."""
    weights = (probability * _UNIT).astype(np.int64)
    used = np.flatnonzero(weights)
    positions = np.concatenate([starts[used], ends[used], offsets])
    order = np.argsort(positions)
    heights = np.cumsum(np.concatenate([weights[used], -weights[used], 0 * offsets])[order])
    last = np.flatnonzero(np.diff(positions[order], append=-1))
    positions = positions[order[last]]
    steps = np.minimum(np.rint(heights[last] * (TRACK_STEPS / _UNIT)), TRACK_STEPS)
    breaks = np.diff(steps, prepend=-1) != 0
    breaks[np.searchsorted(positions, offsets)] = True
    positions, steps = positions[breaks], steps[breaks]
    runs = np.flatnonzero(steps[:-1])
    return Track(positions[runs], positions[runs + 1], (steps[runs] / TRACK_STEPS).astype("f4"))
