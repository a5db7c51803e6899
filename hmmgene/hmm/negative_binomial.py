"""Counts that vary more than a Poisson's, such as reads in bins."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import checks, ladder
from hmmgene.hmm.counts import (
    LEAST_DISPERSION,
    CountEmission,
    Multichoose,
    maximise,
    summed_coefficients,
)
from hmmgene.hmm.emission import UNVISITED, Update
from hmmgene.hmm.gaussian import scattered_centres

_MOST_DISPERSION = 1e4
_LEAST_MEAN = 1e-10  # so that a state that has only seen zeros still allows other counts
_FIRST_DISPERSION = 0.5


class NegativeBinomial(CountEmission):
    """A state's counts have the variance `mean + dispersion * mean**2`, as in edgeR and DESeq2."""

    family, per_state = "negative-binomial", ("means", "dispersions")

    def __init__(self, means: ArrayLike, dispersions: ArrayLike) -> None:
        self.means = checks.numbers("means", means, 1)
        self.dispersions = checks.numbers("dispersions", dispersions, 1)
        checks.require_shape(
            "dispersions", self.dispersions, self.means.shape, "to match the means"
        )
        checks.refuse("means", self.means, self.means <= 0, "positive")
        is_tiny = self.dispersions < LEAST_DISPERSION
        checks.refuse("dispersions", self.dispersions, is_tiny, f"at least {LEAST_DISPERSION:g}")
        self.states = len(self.means)
        self._coefficients = Multichoose(1 / self.dispersions)

    def log_likelihoods(self, x: Floats) -> Floats:
        of_zero, for_each = _log_terms(self.means, self.dispersions)
        logs = np.ascontiguousarray((for_each[:, None] * x + of_zero[:, None]).T)
        self._coefficients.add(x, logs)
        return logs

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        return ladder.histogram(x, weights)

    def updated(self, statistics: Floats, update: Update) -> Self:
        means, dispersions = self.means.copy(), self.dispersions.copy()
        for state in np.flatnonzero(statistics.sum(axis=0) > UNVISITED):
            histogram = statistics[:, state]
            if "means" not in update.frozen:
                means[state] = max(histogram @ ladder.RUNGS / histogram.sum(), _LEAST_MEAN)
            if "dispersions" not in update.frozen:
                dispersions[state] = _best_dispersion(histogram, means[state], dispersions[state])
        return type(self)(means, dispersions)

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        centres = scattered_centres(x, states, generator)[0][:, 0]
        means = centres + generator.uniform(0.1, 1.0, states)
        return type(self)(means, np.full(states, _FIRST_DISPERSION))

    def sample(self, states: Indices, generator: np.random.Generator) -> NDArray[Any]:
        dispersions = self.dispersions[states]
        return generator.poisson(generator.gamma(1 / dispersions, self.means[states] * dispersions))

    def expectations(self) -> Floats:
        return self.means


def _log_terms(mean: Any, dispersion: Any) -> tuple[Any, Any]:
    """The log-probability of zero, and what each unit of a count adds besides its coefficient."""
    return -np.log1p(mean * dispersion) / dispersion, -np.log1p(1 / (mean * dispersion))


def _best_dispersion(histogram: Floats, mean: float, old: float) -> float:
    coefficients = summed_coefficients(histogram)
    weight, total = histogram.sum(), histogram @ ladder.RUNGS

    def log_likelihood(log_dispersion: float) -> float:
        dispersion = math.exp(log_dispersion)
        of_zero, for_each = _log_terms(mean, dispersion)
        return float(coefficients(1 / dispersion) + weight * of_zero + total * for_each)

    best = maximise(log_likelihood, *map(math.log, (LEAST_DISPERSION, _MOST_DISPERSION, old)))
    return max(math.exp(best), LEAST_DISPERSION)
