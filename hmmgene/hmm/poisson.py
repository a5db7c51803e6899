"""Counts whose variance equals their mean."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.compute.jit import kernel
from hmmgene.engines.position.inference import for_kernel
from hmmgene.hmm import checks
from hmmgene.hmm.counts import CountEmission, log_factorial
from hmmgene.hmm.emission import UNVISITED, Update
from hmmgene.hmm.gaussian import scattered_centres


class Poisson(CountEmission):
    """`rates` of the shape (states,), or (states, D) for D independent counts."""

    family, per_state = "poisson", ("rates",)

    def __init__(self, rates: ArrayLike) -> None:
        self.rates = checks.non_negative("rates", rates, 1, 2)
        self.states, self.shape = len(self.rates), self.rates.shape[1:]

    def log_likelihoods(self, x: Floats) -> Floats:
        rates, logs = self.rates.reshape(self.states, -1).T.copy(), np.zeros((len(x), self.states))
        counts = for_kernel(x).reshape(len(x), -1)
        _log_masses(counts, rates, checks.logarithm(rates), logs)
        return logs

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        counts = x.reshape(len(x), -1).T
        return np.asarray(
            np.einsum("kdt,ts->ksd", np.array([np.nan_to_num(counts), counts >= 0]), weights)
        )

    def updated(self, statistics: Floats, update: Update) -> Self:
        if "rates" in update.frozen:
            return self
        total, weight = statistics.reshape(2, *self.rates.shape)
        return type(self)(np.where(weight > UNVISITED, total / weight.clip(UNVISITED), self.rates))

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        centres = scattered_centres(x, states, generator)[0].reshape(states, *self.shape)
        return type(self)(centres + generator.uniform(0.1, 1.0, centres.shape))

    def sample(self, states: NDArray[np.int64], generator: np.random.Generator) -> NDArray[Any]:
        return generator.poisson(self.rates[states])

    def expectations(self) -> Floats:
        return self.rates


@kernel
def _log_masses(counts: Floats, rates: Floats, log_rates: Floats, logs: Floats) -> None:
    for position in range(len(counts)):
        for column in range(counts.shape[1]):
            count = counts[position, column]
            if not count >= 0:
                continue
            log_orders = log_factorial(count)
            for state in range(logs.shape[1]):
                gain = count * log_rates[column, state] if count else 0.0
                logs[position, state] += gain - rates[column, state] - log_orders
