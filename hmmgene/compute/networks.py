"""Dense layers and small networks.

Unlike a BLAS product, a row's result here never depends on the rows around it, which is what
lets threads and scattered jobs give the same bytes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute import lanes
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, reducing_kernel

WIDTH_STEP = 2 * lanes.WIDTH  # a dense layer's width is a multiple of this
BLOCK = 2 * WIDTH_STEP  # the usual width of a hidden layer

_ROWS_IN_FLIGHT = 4  # with two vectors a row, eight sums hide the latency of each addition
_ROWS_IN_CACHE = 64  # so that hidden units are read back from the first-level cache


def dense(
    inputs: Weights, weights: Weights, bias: Weights | None = None, *, rectify: bool = False
) -> Weights:
    """`inputs @ weights + bias`, with negative results set to zero if `rectify`.

    Shapes: inputs (rows, n), weights (n, width), bias (width,); the result is (rows, width).
    The width must be a multiple of WIDTH_STEP.
    """
    count, width = weights.shape
    bias = np.zeros(width, np.float32) if bias is None else bias
    if width % WIDTH_STEP or inputs.shape[1] != count or bias.shape != (width,):
        raise ValueError(f"cannot multiply {inputs.shape} by {weights.shape}")
    outputs = np.empty((len(inputs), width), np.float32)
    floor = np.float32(0 if rectify else -np.inf)
    dense_into(_plain(inputs), _plain(weights), _plain(bias), floor, outputs)
    return outputs


def _plain(array: ArrayLike) -> Weights:
    """One array type, so that each kernel compiles once."""
    return np.ascontiguousarray(array, np.float32)


@reducing_kernel
def dense_into(
    inputs: Weights, weights: Weights, bias: Weights, floor: np.float32, outputs: Weights
) -> None:
    """`dense` for other kernels: no checks, and results below `floor` are raised to it."""
    vectors, last = outputs.shape[1] // lanes.WIDTH, len(inputs) - 1
    for row0 in range(0, len(inputs), _ROWS_IN_FLIGHT):
        # Past the end, the last row is computed again, so that every row takes the same path.
        row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
        for vector in range(0, vectors, 2):
            low0 = low1 = low2 = low3 = lanes.load(bias, vector)
            high0 = high1 = high2 = high3 = lanes.load(bias, vector + 1)
            for column in range(inputs.shape[1]):
                low = lanes.load(weights, column * vectors + vector)
                high = lanes.load(weights, column * vectors + vector + 1)
                value = inputs[np.uint64(row0), np.uint64(column)]
                low0, high0 = low0 + value * low, high0 + value * high
                value = inputs[np.uint64(row1), np.uint64(column)]
                low1, high1 = low1 + value * low, high1 + value * high
                value = inputs[np.uint64(row2), np.uint64(column)]
                low2, high2 = low2 + value * low, high2 + value * high
                value = inputs[np.uint64(row3), np.uint64(column)]
                low3, high3 = low3 + value * low, high3 + value * high
            _store_pair(outputs, row0 * vectors + vector, low0, high0, floor)
            _store_pair(outputs, row1 * vectors + vector, low1, high1, floor)
            _store_pair(outputs, row2 * vectors + vector, low2, high2, floor)
            _store_pair(outputs, row3 * vectors + vector, low3, high3, floor)


@inline
def _store_pair(
    outputs: Weights, vector: int, low: lanes.Lanes, high: lanes.Lanes, floor: np.float32
) -> None:
    lanes.store(outputs, vector, max(low, floor))
    lanes.store(outputs, vector + 1, max(high, floor))


class Perceptron(NamedTuple):
    """One rectified hidden layer and one output, beside a straight line through the inputs."""

    hidden: Weights  # (inputs + 1, width); the last row is the bias
    output: Weights  # (width,)
    linear: Weights  # (inputs + 1,)

    @classmethod
    def random(cls, inputs: int, width: int, rng: np.random.Generator) -> Self:
        """Hidden units of about unit size, and an output that starts near zero."""
        hidden = rng.normal(0, (inputs + 1) ** -0.5, (inputs + 1, width))
        output = rng.normal(0, 0.1 * width**-0.5, width)
        return cls._make(map(_plain, (hidden, output, np.zeros(inputs + 1))))

    @classmethod
    def mean(cls, members: Sequence["Perceptron"]) -> Self:
        """One wide network whose output is the members' mean."""
        hidden, output, linear = zip(*members, strict=True)
        return cls(np.hstack(hidden), np.hstack(output) / len(members), np.mean(linear, axis=0))

    def __call__(self, inputs: Weights) -> Weights:
        """One score for each row of `inputs`."""
        if inputs.shape[1] != len(self.linear) - 1:
            raise ValueError(f"{inputs.shape[1]} inputs for a network of {len(self.linear) - 1}")
        outputs = np.empty(len(inputs), np.float32)
        units = np.empty((_ROWS_IN_CACHE, len(self.output)), np.float32)
        _apply(_plain(inputs), *self, units, outputs)
        return outputs

    def gradients(self, inputs: Weights, at_outputs: Weights) -> tuple["Perceptron", Weights]:
        """From the loss's gradient at each output, its gradients at the weights and at the sums
        that enter the hidden units, which have the shape (rows, width)."""
        padded = np.column_stack([inputs, np.ones(len(inputs), np.float32)])
        active = np.maximum(padded @ self.hidden, 0)
        at_units = np.outer(at_outputs, self.output) * (active > 0)
        return Perceptron(padded.T @ at_units, at_outputs @ active, at_outputs @ padded), at_units


@reducing_kernel
def _apply(
    inputs: Weights,
    hidden: Weights,
    output: Weights,
    linear: Weights,
    units: Weights,
    outputs: Weights,
) -> None:
    count, vectors = inputs.shape[1], len(output) // lanes.WIDTH
    for first in range(0, len(inputs), len(units)):
        block = inputs[first : first + len(units)]
        dense_into(block, hidden, hidden[count], np.float32(0), units)
        for row in range(len(block)):
            total = lanes.spread(0.0)
            for vector in range(vectors):
                total += lanes.load(units, row * vectors + vector) * lanes.load(output, vector)
            line = linear[count]
            for column in range(count):
                line += block[row, column] * linear[column]
            outputs[first + row] = line + lanes.total(total)


class NamedNetwork(NamedTuple):
    """A perceptron that knows its inputs by name, so it still works when others are added."""

    inputs: tuple[str, ...]
    perceptron: Perceptron

    def __call__(self, columns: Mapping[str, ArrayLike]) -> Weights:
        """One score for each row. Columns that the network never learned from are passed over."""
        return self.perceptron(stack_inputs(columns, self.inputs))

    def over(self, names: Sequence[str]) -> Perceptron:
        """The same function of a matrix whose columns are `names`, which must include its own."""
        rows = [*(names.index(name) for name in self.inputs), len(names)]
        hidden = np.zeros((len(names) + 1, len(self.perceptron.output)), np.float32)
        linear = np.zeros(len(names) + 1, np.float32)
        hidden[rows], linear[rows] = self.perceptron.hidden, self.perceptron.linear
        return Perceptron(hidden, self.perceptron.output, linear)


def stack_inputs(columns: Mapping[str, ArrayLike], names: Sequence[str]) -> Weights:
    """The named columns side by side, with the shape (rows, len(names))."""
    return np.ascontiguousarray(np.array([columns[name] for name in names], np.float32).T)


class InputScaling:
    """Networks learn on standardised inputs, and are then rewritten to take raw ones."""

    _NO_SPREAD = 1e-3  # an input that never varied, such as masking without a mask, gets no effect

    def __init__(self, inputs: Weights, *, least_spread: float = 0.2, centre: bool = True) -> None:
        """`least_spread` keeps a flag that is rarely set from being magnified without bound."""
        rows = inputs if len(inputs) else np.zeros((1, inputs.shape[1]), np.float32)
        spread = rows.std(axis=0, dtype=np.float64)
        scale = 1 / np.maximum(spread, max(least_spread, self._NO_SPREAD))
        self.mean = _plain(rows.mean(axis=0, dtype=np.float64) * centre)
        self.scale = _plain(np.where(spread > self._NO_SPREAD, scale, 0))

    def __call__(self, inputs: Weights) -> Weights:
        return (inputs - self.mean) * self.scale

    def absorbed_layer(self, weights: Weights, bias: Weights) -> tuple[Weights, Weights]:
        """The weights and bias of a dense layer that takes raw inputs."""
        scaled = _plain((weights.T * self.scale).T)
        return scaled, bias - self.mean @ scaled

    def absorbed(self, network: Perceptron) -> Perceptron:
        """A network that gives on raw inputs what `network` gives on standardised ones."""

        def rewritten(weights: Weights) -> Weights:
            scaled, bias = self.absorbed_layer(weights[:-1], weights[-1])
            return np.concatenate([scaled, [bias]])

        return Perceptron(rewritten(network.hidden), network.output, rewritten(network.linear))


def logistic(log_odds: ArrayLike) -> NDArray[Any]:
    """Probabilities, in the precision of the input. This form cannot overflow."""
    return 0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2)
