"""The three kinds of arithmetic that the one per-position recursion runs in.

A kernel takes a ring as its first argument and is compiled for that ring's type alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from hmmgene.compute.jit import inline
from hmmgene.compute.lanes import Lanes, intrinsic, largest
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less

# Scaled inputs that are not zero are raised to FLOOR, so that no product of three underflows
# and zero always means impossible. While no message falls below SAFE, that changes no result.
# A state that does fall so far behind is held there, and inference.py checks that this is harmless.
FLOOR, SAFE = 1e-100, 1e-80
_LOG_NEGLIGIBLE = -37.0  # below the rounding error of a sum that holds a 1


class Scaled(NamedTuple):
    """Sums of probabilities, kept in range by powers of two."""

    zero: float = 0.0
    one: float = 1.0
    # The smallest share of the total that a possible state is given. Totals stay below 1e5, so
    # a state is seen to fall below SAFE before it is held.
    lag: float = SAFE / 1e5


class Logs(NamedTuple):
    """Sums of probabilities as logarithms: slower, but of unlimited range."""

    zero: float = -np.inf
    one: float = 0.0
    lag: float = 0.0


class Best(NamedTuple):
    """The best path's log-probability."""

    zero: float = -np.inf
    one: float = 0.0
    lag: float = 0.0


Ring = Scaled | Logs | Best


def from_logs(ring: Ring, logs: NDArray[np.float64]) -> NDArray[np.float64]:
    if not isinstance(ring, Scaled):
        return logs
    return np.maximum(np.exp(logs), FLOOR * (logs > -np.inf))


def to_logs(ring: Ring, values: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return np.log(values) if isinstance(ring, Scaled) else values


def _constant(answer: bool, ring: Any) -> Any:
    return types.boolean(ring), lambda context, *_: context.get_constant(types.boolean, answer)


@intrinsic
def is_scaled(_: Any, ring: Any) -> Any:
    return _constant(ring.instance_class is Scaled, ring)


@intrinsic
def is_best(_: Any, ring: Any) -> Any:
    return _constant(ring.instance_class is Best, ring)


@inline
def times(ring: Ring, left: Lanes, right: Lanes) -> Lanes:
    return left * right if is_scaled(ring) else left + right


@inline
def plus(ring: Ring, left: Lanes, right: Lanes) -> Lanes:
    if is_scaled(ring):
        return left + right
    high = max(left, right)
    if is_best(ring):
        return high
    gap = max(min(left, right) - high, _LOG_NEGLIGIBLE)  # in this order, it also replaces NaN
    if largest(gap) == _LOG_NEGLIGIBLE:  # common, since far-apart values are why logs are used
        return high
    return if_less(_LOG_NEGLIGIBLE, gap, high + lanes.log1p(lanes.exp(gap)), high)


@inline
def plus_product(ring: Ring, total: Lanes, left: Lanes, right: Lanes) -> Lanes:
    if is_scaled(ring):
        return lanes.multiply_add(left, right, total)
    return plus(ring, total, left + right)


@inline
def inverse(ring: Ring, value: Lanes) -> Lanes:
    """Zero has none, and gets one."""
    exact = 1.0 / value if is_scaled(ring) else 0.0 - value
    return if_less(ring.zero, value, exact, ring.one)


@inline
def held(ring: Ring, message: Lanes, total: Lanes) -> Lanes:
    """A scaled message in which no possible state lags further than the ring allows."""
    return if_less(0.0, message, max(message, total * ring.lag), 0.0)


@inline
def rescaling(ring: Ring, total: Lanes) -> tuple[Lanes, Lanes]:
    """A factor that brings `total` near one, and its logarithm."""
    if not is_scaled(ring):
        factor = inverse(ring, total)
        return factor, factor
    power = if_less(0.0, total, 0.0 - lanes.exponent(total), 0.0)
    return lanes.power_of_two(power), power * lanes.LOG_2
