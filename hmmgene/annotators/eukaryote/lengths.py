"""Length distributions: smooth densities over the logarithm of the length."""

import numpy as np

from hmmgene.annotators.eukaryote.strands import Scores
from hmmgene.compute.arrays import Indices
from hmmgene.engines.segment.lattice import Durations

# Exons are numbered 2 * (begins at an acceptor) + (ends at a donor).
SINGLE, INITIAL, TERMINAL, INTERNAL, INTRON, TANDEM, CONVERGENT, DIVERGENT = range(8)
KINDS = 8
STEP = 0.04
GRID = np.arange(0, np.log(2e6), STEP)
_USUAL = np.log([900, 150, 250, 150, 150, 1000, 1000, 1000])


def count_lengths(lengths: Indices) -> Scores:
    bins = np.rint(np.log(np.maximum(lengths, 1)) / STEP).astype(np.int64)
    return np.bincount(np.minimum(bins, len(GRID) - 1), minlength=len(GRID)).astype(float)


def broad_lengths() -> Scores:
    masses = np.exp(-0.5 * ((GRID - _USUAL[:, None]) / 1.3) ** 2)
    return masses / masses.sum(1, keepdims=True)


def estimate_lengths(counts: Scores, shared: Scores) -> Scores:
    """The mass at each grid point. The kernel is narrow at peaks and wide where data are few."""
    distance = np.abs(GRID - GRID[:, None])
    masses = 4 * shared + broad_lengths()
    for mass, seen in zip(masses, counts, strict=True):
        rows = np.flatnonzero(seen)
        nearby = (distance[rows] < 0.25) @ seen
        spread = np.exp(-0.5 * (distance[rows] / (0.6 * nearby[:, None] ** -0.3)) ** 2)
        mass += seen[rows] @ (spread / spread.sum(1, keepdims=True))
    return masses / masses.sum(1, keepdims=True)


def log_density(mass: Scores, lengths: Indices) -> Scores:
    return np.interp(np.log(lengths + 0.5), GRID, np.log(mass / STEP) - np.maximum(GRID, 1))


def mean_excess(mass: Scores, reach: int) -> float:
    """By how much the lengths beyond `reach` exceed it."""
    excess = np.exp(GRID) - reach
    return float(np.average(excess[excess > 0], weights=mass[excess > 0]))


def durations(mass: Scores, shortest: int, reach: int, excess: float) -> Durations:
    """An explicit head, and a geometric tail that holds the remaining mass."""
    scores = log_density(mass, np.arange(shortest, reach + 1))
    scores[-1] = np.log(mass[np.log(reach) < GRID].sum() / excess)
    return Durations(shortest, scores, -1 / excess)


def cut_short(mass: Scores, reach: int, excess: float) -> Durations:
    """The chance of being at least so long, for a segment that runs off its contig."""
    survival = np.log(np.cumsum(mass[::-1])[::-1])
    return Durations(0, np.interp(np.log(np.arange(reach + 1) + 1), GRID, survival), -1 / excess)
