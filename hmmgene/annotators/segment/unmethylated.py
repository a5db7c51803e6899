"""Keeping the first state of a methylome's model for unmethylated regions.

They hold a few percent of the sites, whereas partially methylated domains may hold half. Left to
itself, Baum-Welch then spends the lowest state on those domains, with the islands among them.
"""

from typing import Self

import numpy as np

from hmmgene.compute.arrays import Flags, Floats
from hmmgene.hmm import BetaBinomial, Update
from hmmgene.hmm.base import Model
from hmmgene.hmm.data import Batch

_WINDOW = 15  # sites
_LEVEL = 0.1  # of a window that is unmethylated
_LOW_ENOUGH = 0.15  # the mean of a state that stands for such regions already
_LEAST_SHARE = 0.002  # of all sites
_LEAST_EXCESS = 3  # times as many unmethylated windows as the lowest state has by chance


class FirstStateHeld(BetaBinomial):
    """Fitting leaves the first state as it is."""

    def updated(self, statistics: Floats, update: Update) -> Self:
        unvisited = statistics.copy()
        unvisited[..., 0] = 0
        return super().updated(unvisited, update)


def with_unmethylated_state(
    fitted: Model, batch: Batch, generator: np.random.Generator
) -> Model | None:
    """A new starting point, if a model whose states are sorted has passed over such regions."""
    emission, reads = fitted.emission, batch.x
    assert isinstance(emission, BetaBinomial)
    if emission.states < 2 or emission.means[0] <= _LOW_ENOUGH or len(reads) < _WINDOW:
        return None
    is_unmethylated = _in_unmethylated_windows(reads)
    if is_unmethylated.mean() < _LEAST_SHARE:
        return None
    shuffled, lowest = reads.copy(), np.flatnonzero(fitted.decode_batch(batch).states == 0)
    shuffled[lowest] = reads[generator.permutation(lowest)]
    if is_unmethylated.sum() < _LEAST_EXCESS * _in_unmethylated_windows(shuffled).sum():
        return None
    only_first = np.outer(np.ones(is_unmethylated.sum()), np.arange(emission.states) == 0)
    new = emission.updated(emission.statistics(reads[is_unmethylated], only_first), Update())
    return fitted.replace(emission=FirstStateHeld(new.means, new.dispersions))


def _in_unmethylated_windows(reads: Floats) -> Flags:
    """For (sites, 2) methylated and total reads. Each site with reads counts equally."""
    has_reads, window = reads[:, 1] > 0, np.ones(_WINDOW)
    levels = np.divide(reads[:, 0], reads[:, 1], np.zeros(len(reads)), where=has_reads)
    sums, counts = (np.convolve(values, window, "same") for values in (levels, has_reads))
    return np.asarray((sums < _LEVEL * counts) & (counts > _WINDOW / 2))
