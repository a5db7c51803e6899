"""Gradient descent: the optimiser and the minibatch loop that train every learned weight."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices

Batch = TypeVar("Batch")
Arrays = Sequence[NDArray[Any]]

# How fast the running mean of the gradient, and of its square, forget. The second is ten times
# Adam's usual rate, because a run here may have only a few hundred steps.
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01
_LEAST_ROOT = 1e-8  # avoids dividing by zero


class Adam:
    """AdamW (Loshchilov and Hutter 2019), with a rate that falls to zero over `steps`."""

    def __init__(self, weights: Arrays, steps: int, rate: float, decay: float = 0.0) -> None:
        self._weights, self._steps, self._rate, self._decay = weights, steps, rate, decay
        self._moments = [np.zeros((2, *array.shape), array.dtype) for array in weights]
        self._done = 0

    def step(self, gradients: Arrays) -> None:
        """Update the weights in place. `gradients` has their order and shapes."""
        rate = self._rate * (1 - self._done / self._steps)
        self._done += 1
        # Both running means start at zero, and so are too small at first.
        mean_bias = 1 - (1 - _MEAN_RATE) ** self._done
        square_bias = 1 - (1 - _SQUARE_RATE) ** self._done
        unbiased_rate = rate * square_bias**0.5 / mean_bias
        parts = zip(self._weights, self._moments, gradients, strict=True)
        for array, (mean, square), gradient in parts:
            mean += _MEAN_RATE * (gradient - mean)
            square += _SQUARE_RATE * (gradient * gradient - square)
            array *= 1 - rate * self._decay
            array -= unbiased_rate * mean / (np.sqrt(square) + _LEAST_ROOT)


def descend(
    weights: Arrays,
    gradients: Callable[[Batch], Arrays],
    batches: Iterable[Batch],
    *,
    steps: int,
    rate: float,
    decay: float = 0.0,
) -> None:
    """Update `weights` in place along `gradients(batch)`, for each of the first `steps` batches."""
    optimiser = Adam(weights, steps, rate, decay)
    for _, batch in zip(range(steps), batches, strict=False):
        optimiser.step(gradients(batch))


def minibatches(
    rows: int, size: int, rng: np.random.Generator, weights: NDArray[Any] | None = None
) -> Iterable[Indices]:
    """Endless batches of row numbers, drawn with replacement, in proportion to any `weights`."""
    totals = None if weights is None else np.cumsum(weights, dtype=np.float64)
    while True:
        if totals is None:
            yield rng.integers(rows, size=size)
        else:
            yield np.searchsorted(totals, totals[-1] * rng.random(size), side="right")
