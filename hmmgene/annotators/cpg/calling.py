"""From the probability of each step to islands and a track."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg import classical
from hmmgene.annotators.cpg.islands import Islands, measure
from hmmgene.annotators.cpg.steps import Steps, run_members
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.features import TRACK_STEPS, Track

LEAST_CPGS = 7  # as Takai and Jones ask of 200 bases

_CLASSICAL_PROBABILITY = 0.5 / TRACK_STEPS  # enough to show in the track
_CLASSICAL_REPEAT_SHARE = 0.2  # of its CpGs; an Alu has far more in repeats
_TRIMMING = 0.05  # by how much the threshold rises each time that an island is trimmed


def _between(steps: Steps, firsts: Indices, lasts: Indices) -> Islands:
    """From each first CpG to its last."""
    return measure(steps.bases, steps.positions[firsts], steps.positions[lasts] + 2)


def _end_cpgs(steps: Steps, islands: Islands) -> tuple[Indices, Indices]:
    firsts = np.searchsorted(steps.positions, islands.starts)
    return firsts, firsts + islands.cpgs - 1


def _sums(values: NDArray[Any], firsts: Indices, ends: Indices) -> Floats:
    bounds = np.column_stack([firsts, ends]).ravel()
    return np.add.reduceat(values, bounds, dtype=np.float64)[::2]


def mean_probability(steps: Steps, probability: Weights, islands: Islands) -> Floats:
    """Over the bases of each island's steps."""
    return _sums(probability * steps.lengths, *_end_cpgs(steps, islands)) / (islands.lengths - 2)


def classical_steps(steps: Steps, probability: Weights, repeated: Flags) -> Indices:
    """The steps of classical islands, except repeats and those that the model rules out."""
    firsts, lasts = classical.dense_segments(steps.lengths)
    is_long = steps.positions[lasts] + 2 - steps.positions[firsts] >= classical.SHORTEST
    firsts, lasts = firsts[is_long], lasts[is_long]
    found = _between(steps, firsts, lasts)
    in_repeats = _sums(repeated, firsts, lasts) + repeated[lasts]
    is_kept = (
        (found.gc >= classical.LEAST_GC)
        & (found.ratio > classical.LEAST_RATIO)
        & (in_repeats < _CLASSICAL_REPEAT_SHARE * found.cpgs)
        & (mean_probability(steps, probability, found) >= _CLASSICAL_PROBABILITY)
    )
    return run_members(firsts[is_kept], lasts[is_kept])


def call_islands(
    steps: Steps, scores: Weights, threshold: float, least_ratio: float, min_length: int
) -> Islands:
    """Runs of steps whose scores reach the threshold.

    A run that is too poor in CpG is tried again at ever higher thresholds, which trims its shores.
    """
    chosen = np.flatnonzero((scores >= threshold) & (scores > 0))
    parts = []
    while True:
        firsts = chosen[np.diff(chosen, prepend=-2) > 1]
        lasts = chosen[np.diff(chosen, append=len(scores) + 1) > 1] + 1
        found = _between(steps, firsts, lasts)
        is_large = (found.lengths >= min_length) & (found.cpgs >= LEAST_CPGS)
        parts.append(found.where(is_large & (found.ratio >= least_ratio)))
        is_poor = is_large & (found.ratio < least_ratio)
        if not is_poor.any():
            break
        threshold += _TRIMMING
        chosen = run_members(firsts[is_poor], lasts[is_poor])
        chosen = chosen[scores[chosen] >= threshold]
    islands = Islands._make(map(np.concatenate, zip(*parts, strict=True)))
    return islands.where(np.argsort(islands.starts))


def as_track(steps: Steps, probability: Weights) -> Track:
    """A CpG between two steps takes the higher of their values, as it belongs to either island."""
    levels = np.rint(probability * TRACK_STEPS).astype(np.int8)
    rises = np.diff(levels, prepend=np.int8(0))
    changes = np.flatnonzero(rises)
    bounds = steps.positions[changes] + 2 * (rises[changes] < 0)
    values = levels[changes[:-1]]
    shown = (values > 0) & (bounds[1:] > bounds[:-1])
    shares = np.divide(values[shown], TRACK_STEPS, dtype=np.float32)
    return Track(bounds[:-1][shown], bounds[1:][shown], shares)
