"""Successes out of a number of trials that differs from step to step, such as methylated reads."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import checks, ladder
from hmmgene.hmm.counts import (
    LEAST_DISPERSION,
    CountEmission,
    Multichoose,
    checked_trials,
    maximise,
    summed_coefficients,
    trials_to_draw,
    whole_rows,
)
from hmmgene.hmm.emission import UNVISITED, Update
from hmmgene.hmm.multinomial import Multinomial

_FIRST_DISPERSION = 0.1
_MOST_LOG_ODDS = 18.0  # of a mean or a dispersion, which thus keep just over 1e-8 from 0 and 1
_ROUNDS = 2  # of searching mean and dispersion in turn; they hardly depend on each other


class _Successes(CountEmission):
    """An observation is the pair (successes, trials)."""

    shape, shared = (2,), ("trials",)

    def encode(self, x: Any) -> Floats:
        values = whole_rows(super().encode(x))
        successes, trials = values.T
        self._refuse(successes, successes > trials, "at most its trials, in (successes, trials)")
        return values


def _outcomes(x: Floats) -> Floats:
    """Successes and failures."""
    return np.column_stack([x[:, 0], x[:, 1] - x[:, 0]])


def _pairs(successes: NDArray[Any], trials: int) -> NDArray[Any]:
    return np.column_stack([successes, np.full(len(successes), trials)])


class Binomial(_Successes):
    """`probabilities[state]` of success. `trials` is only the number that `sample` draws."""

    family, per_state = "binomial", ("probabilities",)

    def __init__(self, probabilities: ArrayLike, trials: int | None = None) -> None:
        self.probabilities = shares = checks.non_negative("probabilities", probabilities, 1)
        checks.refuse("probabilities", shares, shares > 1, "at most 1")
        self.states, self.trials = len(shares), checked_trials(trials)
        self._as_outcomes = Multinomial(np.column_stack([shares, 1 - shares]))

    def log_likelihoods(self, x: Floats) -> Floats:
        return self._as_outcomes.log_likelihoods(_outcomes(x))

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        return self._as_outcomes.statistics(_outcomes(x), weights)

    def updated(self, statistics: Floats, update: Update) -> Self:
        fitted = self._as_outcomes.updated(statistics, update)
        return type(self)(fitted.probabilities[:, 0], self.trials)

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        drawn = self._as_outcomes.randomised(_outcomes(x), states, generator)
        return type(self)(drawn.probabilities[:, 0], self.trials)

    def sample(self, states: Indices, generator: np.random.Generator) -> NDArray[Any]:
        trials = trials_to_draw(self.trials)
        return _pairs(generator.binomial(trials, self.probabilities[states]), trials)

    def expectations(self) -> Floats:
        return self.probabilities


class BetaBinomial(_Successes):
    """Each step draws its own probability of success, from a beta distribution.

    That has a state's mean, and the variance `dispersion * mean * (1 - mean)`. So the dispersion
    is 1 / (alpha + beta + 1): near 0 for a binomial, and near 1 if all trials of a step agree.
    """

    family, per_state = "beta-binomial", ("means", "dispersions")

    def __init__(self, means: ArrayLike, dispersions: ArrayLike, trials: int | None = None) -> None:
        self.means = checks.numbers("means", means, 1)
        self.dispersions = spread = checks.numbers("dispersions", dispersions, 1)
        checks.require_shape("dispersions", spread, self.means.shape, "to match the means")
        checks.refuse("means", self.means, abs(self.means - 0.5) >= 0.5, "between 0 and 1")
        is_wrong = (spread < LEAST_DISPERSION) | (spread >= 1)
        checks.refuse("dispersions", spread, is_wrong, f"from {LEAST_DISPERSION:g} to below 1")
        self.states, self.trials = len(self.means), checked_trials(trials)
        sums = 1 / spread - 1
        self._alphas, self._betas = self.means * sums, (1 - self.means) * sums
        self._coefficients = list(map(Multichoose, (self._alphas, self._betas, sums)))

    def log_likelihoods(self, x: Floats) -> Floats:
        logs, (successes, trials) = np.zeros((len(x), self.states)), x.T
        of_successes, of_failures, of_trials = self._coefficients
        of_successes.add(successes, logs)
        of_failures.add(trials - successes, logs)
        of_trials.add(trials, logs, sign=-1.0)
        return logs

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        """Histograms of the successes, the failures and the trials."""
        successes, trials = x.T
        columns = successes, trials - successes, trials
        return np.array([ladder.histogram(counts, weights) for counts in columns])

    def updated(self, statistics: Floats, update: Update) -> Self:
        means, dispersions = self.means.copy(), self.dispersions.copy()
        with_trials = statistics[2, 1:].sum(axis=0)
        for state in np.flatnonzero(with_trials > UNVISITED):
            old = means[state], dispersions[state]
            means[state], dispersions[state] = _best_beta(statistics[..., state], *old, update)
        return type(self)(means, dispersions, self.trials)

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        means = Binomial([0.5]).randomised(x, states, generator).probabilities
        return type(self)(means, np.full(states, _FIRST_DISPERSION), self.trials)

    def sample(self, states: Indices, generator: np.random.Generator) -> NDArray[Any]:
        trials = trials_to_draw(self.trials)
        shares = generator.beta(self._alphas[states], self._betas[states])
        return _pairs(generator.binomial(trials, shares), trials)

    def expectations(self) -> Floats:
        return self.means


def _best_beta(
    histograms: Floats, mean: float, dispersion: float, update: Update
) -> tuple[float, float]:
    """One state's mean and dispersion, searched on the scale of their log-odds."""
    of_successes, of_failures, of_trials = map(summed_coefficients, histograms)

    def log_likelihood(mean: float, dispersion: float) -> float:
        total = 1 / dispersion - 1
        return of_successes(mean * total) + of_failures((1 - mean) * total) - of_trials(total)

    def best_share(function: Callable[[float], float], old: float) -> float:
        limits = -_MOST_LOG_ODDS, _MOST_LOG_ODDS
        log_odds = math.log(old / (1 - old))
        best = maximise(lambda value: function(1 / (1 + math.exp(-value))), *limits, log_odds)
        return old if best == log_odds else 1 / (1 + math.exp(-best))

    for _ in range(_ROUNDS):
        if "means" not in update.frozen:
            mean = best_share(partial(log_likelihood, dispersion=dispersion), mean)
        if "dispersions" not in update.frozen:
            dispersion = best_share(partial(log_likelihood, mean), dispersion)
    return mean, dispersion
