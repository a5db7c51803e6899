"""Counts of several outcomes at each step."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.engines.position.inference import for_kernel
from hmmgene.hmm import checks
from hmmgene.hmm.counts import (
    CountEmission,
    checked_trials,
    log_factorial,
    trials_to_draw,
    whole_rows,
)
from hmmgene.hmm.emission import Update
from hmmgene.hmm.gaussian import scattered_centres


class Multinomial(CountEmission):
    """`probabilities[state, outcome]`. An observation is a count for each outcome.

    The total may differ from step to step; `trials` is only the total that `sample` draws.
    """

    family, per_state, shared = "multinomial", ("probabilities",), ("trials",)

    def __init__(self, probabilities: ArrayLike, trials: int | None = None) -> None:
        self.probabilities = checks.distributions("emission probabilities", probabilities, 2)
        self.states, self.shape = len(self.probabilities), self.probabilities.shape[1:]
        self.trials = checked_trials(trials)

    def encode(self, x: Any) -> Floats:
        return whole_rows(super().encode(x))

    def log_likelihoods(self, x: Floats) -> Floats:
        logs = np.zeros((len(x), self.states))
        _log_masses(for_kernel(x), for_kernel(checks.logarithm(self.probabilities.T)), logs)
        return logs

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        return np.asarray(np.einsum("ts,to->so", weights, x))

    def updated(self, statistics: Floats, update: Update) -> Self:
        fitted = update.probabilities("probabilities", statistics, self.probabilities)
        return type(self)(fitted, self.trials)

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        shares = (x + 1) / (x + 1).sum(axis=1, keepdims=True)
        drawn = scattered_centres(shares, states, generator)[0]
        if states == self.states:
            drawn *= self.probabilities > 0
        return type(self)(drawn / drawn.sum(axis=1, keepdims=True), self.trials)

    def sample(self, states: Indices, generator: np.random.Generator) -> NDArray[Any]:
        return generator.multinomial(trials_to_draw(self.trials), self.probabilities[states])

    def expectations(self) -> Floats:
        return self.probabilities

    def parameter_count(self) -> int:
        return int(np.count_nonzero(self.probabilities)) - self.states


@kernel
def _log_masses(counts: Floats, log_probabilities: Floats, logs: Floats) -> None:
    """`log_probabilities` has the shape (outcomes, states), and `logs` comes in as zeros."""
    for step in range(len(counts)):
        trials = log_orders = 0.0
        for outcome in range(counts.shape[1]):
            count = counts[step, outcome]
            trials += count
            log_orders -= log_factorial(count)
            for state in range(logs.shape[1] if count else 0):
                logs[step, state] += count * log_probabilities[outcome, state]
        log_orders += log_factorial(trials)
        for state in range(logs.shape[1]):
            logs[step, state] += log_orders
