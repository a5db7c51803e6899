"""Gradient descent for the two trained parts: the network, and the scores that are decoded."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg import decoding
from hmmgene.annotators.cpg.decoding import LONGEST, SHORTEST, Heads
from hmmgene.annotators.cpg.network import (
    DIFFERENCES,
    HIDDEN,
    SUMS,
    Context,
    Layer,
    Matrix,
    product,
    read_out,
)
from hmmgene.annotators.cpg.steps import Steps
from hmmgene.compute.networks import Adam

_RATE = 0.01
_BATCH = 256
_EPOCHS = 10

_LENGTH_KNOTS = (SHORTEST, 60, 120, 200, 300, 450, LONGEST)
_DECODER_BATCH = 3000  # steps
_DECODER_ROUNDS = 200
_DECODER_DECAY = 2e-4
_DECODER_PACES = (0.3, 5, 10)  # content adds up over many steps, so it has to move more slowly
_NUDGE = 1e-6


class Network(NamedTuple):
    layer: Layer
    head: Matrix

    def probability(self, left: Matrix, right: Matrix) -> Matrix:
        log_odds = read_out(left, self.head) + read_out(right, self.head)
        return (np.tanh(log_odds / 2) + 1) / 2


class Candidates(NamedTuple):
    """Labelled steps that passed the screen, with their hidden units."""

    steps: NDArray[np.int64]
    left: Matrix
    right: Matrix
    labels: Matrix
    weights: Matrix


def _head_gradient(hidden: Matrix, slopes: NDArray[np.floating]) -> Matrix:
    return np.append(product(slopes.astype(np.float32)[None], hidden), np.float32(slopes.sum()))


def fit_network(
    inputs: Context,
    targets: Matrix,
    importance: NDArray[np.float64],
    decay: float,
    random: np.random.Generator,
) -> Network:
    """Logistic loss on standardised inputs; the scaling is folded into the weights at the end."""
    centre = inputs.sums.mean(axis=0, dtype=np.float64).astype(np.float32)
    scales = [side.std(axis=0) + np.float32(1e-3) for side in inputs]
    standard = (inputs.sums - centre) / scales[0], inputs.differences / scales[1]
    shares = (importance / importance.mean() / _BATCH).astype(np.float32)

    def draw(*shape: int) -> Matrix:
        return random.normal(0, 0.08, shape).astype(np.float32)

    layer = Layer(draw(SUMS, HIDDEN), draw(DIFFERENCES, HIDDEN), np.zeros(HIDDEN, np.float32))
    network = Network(layer, np.append(draw(HIDDEN), np.float32(-1.5)))

    def gradient() -> list[Matrix]:
        rows = random.integers(len(targets), size=_BATCH)
        batch = Context(standard[0][rows], standard[1][rows])
        left, right = layer.activate(batch)
        errors = (network.probability(left, right) - targets[rows]) * shares[rows]
        back = errors[:, None] * network.head[:-1]
        from_left, from_right = back * (left > 0), back * (right > 0)
        both = from_left + from_right
        head = _head_gradient(left + right, errors)
        head[:-1] += decay * network.head[:-1]
        return [
            product(batch.sums.T.copy(), both) + decay * layer.sums,
            product(batch.differences.T.copy(), from_left - from_right) + decay * layer.differences,
            both.sum(axis=0),
            head,
        ]

    rounds = max(_EPOCHS * len(targets) // _BATCH, 1000)
    optimiser = Adam([*layer, network.head], rounds, _RATE)
    for _ in range(rounds):
        optimiser.step(gradient())
    # Decay leaves unused weights so small that arithmetic on them would be very slow.
    for values in (*layer, network.head):
        values[np.abs(values) < 1e-6] = 0
    sums, differences = layer.sums / scales[0][:, None], layer.differences / scales[1][:, None]
    bias = layer.bias - product(centre[None], sums)[0]
    return Network(Layer(sums, differences, bias), network.head)


def fit_decoder(
    steps: Steps, candidates: Candidates, screen: Matrix, random: np.random.Generator
) -> tuple[Heads, Matrix]:
    """Heads and length scores that minimise the log loss of the posterior, which calibrates it."""
    lengths = np.arange(SHORTEST, LONGEST + 1)
    basis = np.array([np.interp(lengths, _LENGTH_KNOTS, row) for row in np.eye(len(_LENGTH_KNOTS))])
    edge = np.append(np.zeros(HIDDEN), -1.8)
    origins = [0.15 * screen, edge, np.zeros(len(basis))]
    moves = [np.zeros(len(values), np.float32) for values in origins]

    def current() -> tuple[Heads, Matrix]:
        content, edge, knots = (
            (origin + pace * move).astype(np.float32)
            for origin, pace, move in zip(origins, _DECODER_PACES, moves, strict=True)
        )
        return Heads(screen, content, edge), (knots[:, None] * basis).sum(axis=0).astype(np.float32)

    batches = decoding.whole_runs(candidates.steps, _DECODER_BATCH)
    order = (index for _ in range(_DECODER_ROUNDS) for index in random.permutation(len(batches)))
    optimiser = Adam(moves, _DECODER_ROUNDS, _RATE)
    weight = candidates.weights.sum() / max(len(candidates.steps), 1)
    for index in islice(order, _DECODER_ROUNDS):
        batch = Candidates._make(column[batches[index]] for column in candidates)
        content, first, last, counts = _score_slopes(steps, batch, *current())
        counts[-2] += counts[-1]  # the tail has the score of the table's last length
        slopes = (
            _head_gradient(batch.left + batch.right, content),
            _head_gradient(batch.left, first) + _head_gradient(batch.right, last),
            (basis * counts[:-1]).sum(axis=1),
        )
        parts = zip(slopes, _DECODER_PACES, moves, strict=True)
        optimiser.step(
            [slope * pace / weight + _DECODER_DECAY * move for slope, pace, move in parts]
        )
    return current()


def _score_slopes(
    steps: Steps, batch: Candidates, heads: Heads, length_scores: Matrix
) -> decoding.Usage:
    """The slope of the loss along every score, for the price of two decodings.

    It is how the expected counts move when each step's content is nudged by the loss's slope
    along that step's posterior.
    """
    grammar = decoding.island_grammar(length_scores)
    scores = decoding.score(batch.steps, batch.left, batch.right, heads)
    usage = decoding.decode(steps, scores, grammar)
    inside = 0.002 + 0.996 * usage.content
    slope = batch.weights * (inside - batch.labels) / (inside * (1 - inside)) / _DECODER_BATCH
    nudged = decoding.decode(
        steps, scores._replace(content=scores.content + _NUDGE * slope), grammar
    )
    return decoding.Usage._make(
        (after - before) / _NUDGE for after, before in zip(nudged, usage, strict=True)
    )
