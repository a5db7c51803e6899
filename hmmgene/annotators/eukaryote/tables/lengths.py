"""Length distributions: smooth densities over the logarithm of the length."""

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.engines.segment.lattice import Durations

# Exons are numbered 2 * (begins at an acceptor) + (ends at a donor).
SINGLE, INITIAL, TERMINAL, INTERNAL, INTRON, TANDEM, CONVERGENT, DIVERGENT = range(8)
KINDS = 8
EXON_TYPES = "single", "initial", "terminal", "internal"
STEP = 0.04
GRID = np.arange(0, np.log(2e6), STEP)

# A log-normal for each kind, so broad that no length is ever ruled out.
_USUAL, _BROAD_SPREAD = np.log([900, 150, 250, 150, 150, 1000, 1000, 1000]), 1.3
_PRIOR_SEGMENTS = 4  # the weight of other species' lengths, as a number of segments
# A length seen once is spread by this much; one with n close neighbours by n**-0.3 times that.
_WIDEST_KERNEL, _NARROWING, _CLOSE = 0.6, -0.3, 0.25


def count_lengths(lengths: Indices) -> Floats:
    """A histogram on the grid."""
    bins = np.rint(np.log(np.maximum(lengths, 1)) / STEP).astype(np.int64)
    return np.bincount(np.minimum(bins, len(GRID) - 1), minlength=len(GRID)).astype(float)


def broad_lengths() -> Floats:
    """Masses, as (kinds, grid), for when nothing is known."""
    masses = np.exp(-0.5 * ((GRID - _USUAL[:, None]) / _BROAD_SPREAD) ** 2)
    return masses / masses.sum(1, keepdims=True)


def estimate_lengths(counts: Floats, prior: Floats) -> Floats:
    """Masses, as (kinds, grid). The kernel is narrow at peaks and wide where data are few."""
    distance = np.abs(GRID - GRID[:, None])
    masses = _PRIOR_SEGMENTS * prior + broad_lengths()
    for mass, seen in zip(masses, counts, strict=True):
        rows = np.flatnonzero(seen)
        neighbours = (distance[rows] < _CLOSE) @ seen
        widths = _WIDEST_KERNEL * np.maximum(neighbours[:, None], 1) ** _NARROWING
        spread = np.exp(-0.5 * (distance[rows] / widths) ** 2)
        mass += seen[rows] @ (spread / spread.sum(1, keepdims=True))
    return masses / masses.sum(1, keepdims=True)


def log_density(mass: Floats, lengths: Indices) -> Floats:
    """The log of the chance of each length."""
    return np.interp(np.log(lengths + 0.5), GRID, np.log(mass / STEP) - np.maximum(GRID, 1))


def log_survival(mass: Floats, lengths: Indices) -> Floats:
    """The log of the chance of being at least so long."""
    return np.interp(np.log(lengths + 1), GRID, np.log(np.cumsum(mass[::-1])[::-1]))


def mean_length(mass: Floats) -> Floats:
    return (mass * np.exp(GRID)).sum(-1)


def mean_excess(mass: Floats, reach: int) -> float:
    """By how much the lengths beyond `reach` exceed it."""
    excess = np.exp(GRID) - reach
    return float(np.average(excess[excess > 0], weights=mass[excess > 0]))


def durations(mass: Floats, shortest: int, reach: int, excess: float) -> Durations:
    """An explicit head, and a geometric tail that holds the remaining mass."""
    scores = log_density(mass, np.arange(shortest, reach + 1))
    scores[-1] = np.log(mass[np.log(reach) < GRID].sum() / excess)
    return Durations(shortest, scores, -1 / excess)


def cut_short(mass: Floats, reach: int, excess: float) -> Durations:
    """For a segment that runs off its contig."""
    return Durations(0, log_survival(mass, np.arange(reach + 1)), -1 / excess)
