"""Small dense networks, and the optimiser that trains every learned weight."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute import lanes
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import reducing_kernel

BLOCK = 4 * lanes.WIDTH  # hidden layers are a multiple of this wide


class Perceptron(NamedTuple):
    """One rectified hidden layer and one output, beside a straight line through the inputs."""

    hidden: Weights  # (inputs + 1, width); the last row is the bias
    output: Weights  # (width,)
    linear: Weights  # (inputs + 1,)

    @classmethod
    def random(cls, inputs: int, width: int, rng: np.random.Generator) -> Self:
        hidden = rng.normal(0, (inputs + 1) ** -0.5, (inputs + 1, width))
        parts = hidden, rng.normal(0, 0.1 * width**-0.5, width), np.zeros(inputs + 1)
        return cls._make(part.astype(np.float32) for part in parts)

    @classmethod
    def mean(cls, members: Sequence["Perceptron"]) -> Self:
        """One wide network whose output is the members' mean."""
        hidden, output, linear = zip(*members, strict=True)
        return cls(np.hstack(hidden), np.hstack(output) / len(members), np.mean(linear, axis=0))

    def __call__(self, inputs: Weights) -> Weights:
        """Unlike a BLAS product, a row's result never depends on the rows around it."""
        outputs = np.empty(len(inputs), np.float32)
        _apply(np.ascontiguousarray(inputs, np.float32), *self, outputs)
        return outputs

    def gradients(self, inputs: Weights, slopes: Weights) -> tuple["Perceptron", Weights]:
        """From the loss's slope at each output, its slopes at the weights and hidden units."""
        padded = np.column_stack([inputs, np.ones(len(inputs), np.float32)])
        active = np.maximum(padded @ self.hidden, 0)
        units = np.outer(slopes, self.output) * (active > 0)
        return Perceptron(padded.T @ units, slopes @ active, slopes @ padded), units


@reducing_kernel
def _apply(
    inputs: Weights, hidden: Weights, output: Weights, linear: Weights, outputs: Weights
) -> None:
    count, vectors = inputs.shape[1], len(output) // lanes.WIDTH
    for row in range(len(inputs)):
        total = lanes.spread(0.0)
        # Four sums at a time hide the latency of each addition.
        for first in range(0, vectors, 4):
            at = count * vectors + first
            a, b = lanes.load(hidden, at), lanes.load(hidden, at + 1)
            c, d = lanes.load(hidden, at + 2), lanes.load(hidden, at + 3)
            for column in range(count):
                value, at = inputs[row, column], column * vectors + first
                a += value * lanes.load(hidden, at)
                b += value * lanes.load(hidden, at + 1)
                c += value * lanes.load(hidden, at + 2)
                d += value * lanes.load(hidden, at + 3)
            total += max(a, 0) * lanes.load(output, first)
            total += max(b, 0) * lanes.load(output, first + 1)
            total += max(c, 0) * lanes.load(output, first + 2)
            total += max(d, 0) * lanes.load(output, first + 3)
        line = linear[count]
        for column in range(count):
            line += inputs[row, column] * linear[column]
        outputs[row] = line + lanes.total(total)


class Adam:
    """Updates arrays in place, with weight decay and a rate that falls to zero over `steps`."""

    def __init__(
        self, weights: Sequence[NDArray[Any]], steps: int, rate: float, decay: float = 0.0
    ) -> None:
        self._weights, self._steps, self._rate, self._decay = weights, steps, rate, decay
        self._moments = [np.zeros((2, *array.shape), array.dtype) for array in weights]
        self._done = 0

    def step(self, gradients: Sequence[NDArray[Any]]) -> None:
        rate = self._rate * (1 - self._done / self._steps)
        self._done += 1
        unbiased = rate * (1 - 0.99**self._done) ** 0.5 / (1 - 0.9**self._done)
        for array, (mean, square), slope in zip(
            self._weights, self._moments, gradients, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            array *= 1 - rate * self._decay
            array -= unbiased * mean / (np.sqrt(square) + 1e-8)
