"""What the families of counts share: checks, logarithms of coefficients, and a line search."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hmmgene.compute.arrays import Floats
from hmmgene.compute.jit import inline, kernel
from hmmgene.engines.position.inference import for_kernel
from hmmgene.hmm import checks, ladder
from hmmgene.hmm.checks import ModelError
from hmmgene.hmm.emission import Emission, has_nan

# With less, log-gamma functions would lose their digits. No data can tell it from none at all.
LEAST_DISPERSION = 1e-8

_TABULATED = 512  # counts below this are looked up
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(_TABULATED)])
_GOLDEN_SHARE = (5**0.5 - 1) / 2
_SEARCH_PRECISION = 1e-5


class CountEmission(Emission):
    """A family whose observations are whole numbers that are not negative."""

    def encode(self, x: Any) -> Floats:
        values = super().encode(x)
        is_wrong = (values < 0) | (values > np.floor(values)) | (values >= ladder.TOP)
        self._refuse(values, is_wrong, "a count")
        return values


def whole_rows(values: Floats) -> Floats:
    """For counts that mean nothing apart: a row that lacks one of them is wholly missing."""
    if not has_nan(values):
        return values
    return np.where(np.isnan(values).any(axis=1, keepdims=True), np.nan, values)


def checked_trials(trials: int | None) -> int | None:
    return None if trials is None else checks.whole_number("trials", trials, 1)


def trials_to_draw(trials: int | None) -> int:
    if trials is None:
        raise ModelError("sampling needs the emission's `trials`, the number for each observation")
    return trials


@inline
def log_factorial(count: float) -> float:
    return _LOG_FACTORIALS[int(count)] if count < _TABULATED else math.lgamma(count + 1)  # type: ignore[no-any-return]


class Multichoose:
    """log C(count + shape - 1, count), for one shape in each state.

    The negative binomial has one such coefficient, and the beta-binomial consists of three.
    """

    def __init__(self, shapes: Floats) -> None:
        self._shapes, self._table = for_kernel(shapes), np.zeros((_TABULATED, len(shapes)))
        counts = np.arange(float(_TABULATED))
        _add_coefficients(counts, self._shapes, self._table[:0], 1.0, self._table)

    def add(self, counts: Floats, logs: Floats, sign: float = 1.0) -> None:
        """Add the coefficient of each count to its row of the (len(counts), states) `logs`."""
        _add_coefficients(for_kernel(counts), self._shapes, self._table, sign, logs)


@kernel
def _add_coefficients(
    counts: Floats, shapes: Floats, table: Floats, sign: float, logs: Floats
) -> None:
    for place in range(len(counts)):
        count = counts[place]
        if count < len(table):
            for state in range(len(shapes)):
                logs[place, state] += sign * table[np.uint64(count), state]
        else:
            for state in range(len(shapes)):
                rising = math.lgamma(count + shapes[state]) - math.lgamma(shapes[state])
                logs[place, state] += sign * (rising - log_factorial(count))


def summed_coefficients(histogram: Floats) -> Callable[[float], float]:
    """`Multichoose` summed over one state's `ladder.histogram`, less what no shape affects."""
    used = np.flatnonzero(histogram)
    counts, weights = ladder.RUNGS[used].astype(np.float64), histogram[used]
    return lambda shape: _weighted_sum(counts, weights, float(shape))


@kernel
def _weighted_sum(counts: Floats, weights: Floats, shape: float) -> float:
    total, of_shape = 0.0, math.lgamma(shape)
    for place in range(len(counts)):
        total += weights[place] * (math.lgamma(counts[place] + shape) - of_shape)
    return total


def maximise(function: Callable[[float], float], low: float, high: float, old: float) -> float:
    """A golden-section search. It keeps `old` unless it finds better, so that no fit gets worse."""
    left, right = high - _GOLDEN_SHARE * (high - low), low + _GOLDEN_SHARE * (high - low)
    at_left, at_right = function(left), function(right)
    while high - low > _SEARCH_PRECISION:
        if at_left > at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN_SHARE * (high - low)
            at_left = function(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN_SHARE * (high - low)
            at_right = function(right)
    return left if at_left > function(old) else old
