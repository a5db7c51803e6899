"""From the probability of each step to islands and a track."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg import classical
from hmmgene.annotators.cpg.network import Matrix
from hmmgene.annotators.cpg.steps import Steps, run_members
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.features import TRACK_STEPS, Region, Track
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs

LEAST_CPGS = 7

_CLASSICAL_PROBABILITY = 0.5 / TRACK_STEPS  # enough to show in the track
_CLASSICAL_REPEAT_SHARE = 0.2
_TRIMMING = 0.05


class Islands(NamedTuple):
    firsts: Indices  # the first CpG of each
    lasts: Indices
    starts: Indices
    lengths: Indices
    cpgs: Indices
    gc: NDArray[np.float64]
    ratio: NDArray[np.float64]  # observed to expected CpG

    def where(self, chosen: NDArray[np.bool_]) -> "Islands":
        return Islands._make(column[chosen] for column in self)


def measure(steps: Steps, firsts: Indices, lasts: Indices) -> Islands:
    starts = steps.positions[firsts]
    lengths, cpgs = steps.positions[lasts] + 2 - starts, lasts - firsts + 1
    c, g = np.empty((2, len(starts)), np.int64)
    _count_c_and_g(steps.bases, starts, lengths, c, g)
    return Islands(
        firsts, lasts, starts, lengths, cpgs, (c + g) / lengths, cpgs * lengths / (c * g)
    )


@kernel
def _count_c_and_g(bases: Bases, starts: Indices, lengths: Indices, c: Indices, g: Indices) -> None:
    for row in range(len(starts)):
        cytosines = guanines = 0
        for index in range(starts[row], starts[row] + lengths[row]):
            cytosines += bases[np.uint64(index)] == dna.C
            guanines += bases[np.uint64(index)] == dna.G
        c[row], g[row] = cytosines, guanines


def _sums(values: NDArray[np.generic], islands: Islands) -> NDArray[np.float64]:
    """Over the steps of each island."""
    bounds = np.column_stack([islands.firsts, islands.lasts]).ravel()
    return np.add.reduceat(values, bounds, dtype=np.float64)[::2]


def mean_probability(steps: Steps, probability: Matrix, islands: Islands) -> NDArray[np.float64]:
    return _sums(probability * steps.lengths, islands) / (islands.lengths - 2)


def classical_steps(steps: Steps, probability: Matrix, repeated: NDArray[np.bool_]) -> Indices:
    """The steps of classical islands, except repeats and those that the model rules out."""
    firsts, lasts = classical.dense_segments(steps.lengths)
    is_long = steps.positions[lasts] + 2 - steps.positions[firsts] >= classical.SHORTEST
    found = measure(steps, firsts[is_long], lasts[is_long])
    in_repeats = _sums(repeated, found) + repeated[found.lasts]
    found = found.where(
        (found.gc >= classical.LEAST_GC)
        & (found.ratio > classical.LEAST_RATIO)
        & (in_repeats < _CLASSICAL_REPEAT_SHARE * found.cpgs)
        & (mean_probability(steps, probability, found) >= _CLASSICAL_PROBABILITY)
    )
    return run_members(found.firsts, found.lasts)


def call_islands(
    steps: Steps, merit: Matrix, threshold: float, least_ratio: float, min_length: int
) -> Islands:
    """Runs of steps whose merit reaches the threshold.

    A run that is too poor in CpG is tried again at ever higher thresholds, which trims its shores.
    """
    chosen = np.flatnonzero((merit >= threshold) & (merit > 0))
    parts = []
    while True:
        firsts = chosen[np.diff(chosen, prepend=-2) > 1]
        lasts = chosen[np.diff(chosen, append=len(merit) + 1) > 1] + 1
        found = measure(steps, firsts, lasts)
        found = found.where((found.lengths >= min_length) & (found.cpgs >= LEAST_CPGS))
        parts.append(found.where(found.ratio >= least_ratio))
        poor = found.where(found.ratio < least_ratio)
        if not len(poor.firsts):
            break
        threshold += _TRIMMING
        chosen = run_members(poor.firsts, poor.lasts)
        chosen = chosen[merit[chosen] >= threshold]
    order = np.argsort(np.concatenate([part.firsts for part in parts]))
    return Islands._make(np.concatenate(column)[order] for column in zip(*parts, strict=True))


def as_regions(
    contigs: Contigs, islands: Islands, probability: NDArray[np.float64]
) -> list[Region]:
    owners = np.searchsorted(contigs.offsets, islands.starts, "right") - 1
    numbers = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    starts = islands.starts - contigs.offsets[owners]
    columns = owners, numbers, starts, islands.lengths, islands.cpgs, islands.gc, islands.ratio
    return [
        Region(
            f"{contigs.names[owner]}_{number}",
            contigs.names[owner],
            start,
            start + length,
            "CpG_island",
            chance,
            attributes={
                "length": length,
                "cpg_count": cpgs,
                "gc_percent": round(100 * gc, 1),
                "observed_expected": round(ratio, 2),
            },
        )
        for owner, number, start, length, cpgs, gc, ratio, chance in zip(
            *(column.tolist() for column in (*columns, probability)), strict=True
        )
    ]


def as_track(steps: Steps, probability: Matrix) -> Track:
    """A CpG between two steps takes the higher of their values, as it belongs to either island."""
    levels = np.rint(probability * TRACK_STEPS).astype(np.int8)
    rises = np.diff(levels, prepend=np.int8(0))
    changes = np.flatnonzero(rises)
    bounds = steps.positions[changes] + 2 * (rises[changes] < 0)
    values = levels[changes[:-1]]
    shown = (values > 0) & (bounds[1:] > bounds[:-1])
    shares = np.divide(values[shown], TRACK_STEPS, dtype=np.float32)
    return Track(bounds[:-1][shown], bounds[1:][shown], shares)
