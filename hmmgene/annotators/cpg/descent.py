"""Gradient descent for the two trained parts: the network, and the scores that are decoded."""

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
    read_out,
)
from hmmgene.annotators.cpg.steps import Steps
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.descent import descend, minibatches
from hmmgene.compute.networks import InputScaling, dense, logistic

LABEL_NOISE = 0.002  # no label is taken as certain, which bounds the loss of one step

_RATE = 0.01
_BATCH = 256
_EPOCHS, _LEAST_ROUNDS = 10, 1000
_FIRST_SPREAD = 0.08  # about one over the root of the number of inputs, halved for the two sides
_FIRST_CONSTANT = -1.5  # for each side: about one step in twenty lies in an island
_NEGLIGIBLE = 1e-6  # decay leaves unused weights so small that arithmetic on them would be slow

_LENGTH_KNOTS = (SHORTEST, 60, 120, 200, 300, 450, LONGEST)
_LENGTH_BASIS = np.array(
    [
        np.interp(range(SHORTEST, LONGEST + 1), _LENGTH_KNOTS, row)
        for row in np.eye(len(_LENGTH_KNOTS))
    ]
)
_FIRST_CONTENT_SHARE = 0.15  # neighbouring steps see much the same, so each counts only in part
_FIRST_EDGE_SCORE = -1.8
_DECODER_BATCH = 3000  # steps
_DECODER_ROUNDS = 200
_DECODER_DECAY = 2e-4
# For content, edges and lengths. Content adds up over many steps, so it has to move more slowly.
_DECODER_RATES = (0.3, 5, 10)
_NUDGE = 1e-6  # small enough for the counts to respond linearly


class Network(NamedTuple):
    layer: Layer
    head: Weights

    def probability(self, left: Weights, right: Weights) -> Weights:
        log_odds = read_out(left, self.head) + read_out(right, self.head)
        return logistic(log_odds)


class Candidates(NamedTuple):
    """Labelled steps that passed the screen, with their hidden units."""

    steps: Indices
    left: Weights
    right: Weights
    labels: Weights
    weights: Weights


def _head_gradient(hidden: Weights, at_scores: NDArray[np.floating]) -> Weights:
    """The gradient at the weights of `read_out`, from that at each row's score."""
    return np.append(dense(at_scores.astype(np.float32)[None], hidden), np.float32(at_scores.sum()))


def network_gradients(
    network: Network, batch: Context, targets: Weights, weights: Weights, decay: float
) -> list[Weights]:
    """Of the weighted log loss plus decay / 2 times the squared weights: at the layer's three
    arrays, and at the head."""
    layer, head = network
    left, right = layer.activate(batch)
    at_log_odds = (network.probability(left, right) - targets) * weights
    at_units = at_log_odds[:, None] * head[:-1]
    from_left, from_right = at_units * (left > 0), at_units * (right > 0)
    # Both sides add the head's constant.
    at_head = _head_gradient(left, at_log_odds) + _head_gradient(right, at_log_odds)
    at_head[:-1] += decay * head[:-1]
    return [
        dense(batch.sums.T, from_left + from_right) + decay * layer.sums,
        dense(batch.differences.T, from_left - from_right) + decay * layer.differences,
        (from_left + from_right).sum(axis=0),
        at_head,
    ]


def fit_network(
    inputs: Context,
    targets: Weights,
    importance: Floats,
    decay: float,
    random: np.random.Generator,
) -> Network:
    """Logistic loss on standardised inputs; the scaling is folded into the weights at the end."""
    of_sums = InputScaling(inputs.sums, least_spread=0)
    of_differences = InputScaling(inputs.differences, least_spread=0, centre=False)
    standard = Context(of_sums(inputs.sums), of_differences(inputs.differences))
    shares = (importance / importance.mean() / _BATCH).astype(np.float32)

    def draw(*shape: int) -> Weights:
        return random.normal(0, _FIRST_SPREAD, shape).astype(np.float32)

    layer = Layer(draw(SUMS, HIDDEN), draw(DIFFERENCES, HIDDEN), np.zeros(HIDDEN, np.float32))
    network = Network(layer, np.append(draw(HIDDEN), np.float32(_FIRST_CONSTANT)))

    def gradients(rows: Indices) -> list[Weights]:
        batch = Context(standard.sums[rows], standard.differences[rows])
        return network_gradients(network, batch, targets[rows], shares[rows], decay)

    rounds = max(_EPOCHS * len(targets) // _BATCH, _LEAST_ROUNDS)
    batches = minibatches(len(targets), _BATCH, random)
    descend([*layer, network.head], gradients, batches, steps=rounds, rate=_RATE)
    for values in (*layer, network.head):
        values[np.abs(values) < _NEGLIGIBLE] = 0
    sums, bias = of_sums.absorbed_layer(layer.sums, layer.bias)
    differences = of_differences.absorbed_layer(layer.differences, layer.bias)[0]
    return Network(Layer(sums, differences, bias), network.head)


def fit_decoder(
    steps: Steps, candidates: Candidates, screen: Weights, random: np.random.Generator
) -> tuple[Heads, Weights]:
    """Heads and length scores that minimise the log loss of the posterior, which calibrates it."""
    edge = np.append(np.zeros(HIDDEN), _FIRST_EDGE_SCORE)
    origins = [_FIRST_CONTENT_SHARE * screen, edge, np.zeros(len(_LENGTH_KNOTS))]
    changes = [np.zeros(len(values), np.float32) for values in origins]

    def current() -> tuple[Heads, Weights]:
        content, edge, knots = (
            (origin + rate * change).astype(np.float32)
            for origin, rate, change in zip(origins, _DECODER_RATES, changes, strict=True)
        )
        return Heads(screen, content, edge), knots

    runs = decoding.whole_runs(candidates.steps, _DECODER_BATCH)
    order = (index for _ in range(_DECODER_ROUNDS) for index in random.permutation(len(runs)))
    batch_weight = _DECODER_BATCH * candidates.weights.sum() / max(len(candidates.steps), 1)

    def gradients(index: int) -> list[NDArray[np.floating]]:
        batch = Candidates._make(column[runs[index]] for column in candidates)
        batch = batch._replace(weights=batch.weights / batch_weight)
        parts = zip(
            decoder_gradients(steps, batch, *current()), _DECODER_RATES, changes, strict=True
        )
        return [gradient * rate + _DECODER_DECAY * change for gradient, rate, change in parts]

    descend(changes, gradients, order, steps=_DECODER_ROUNDS, rate=_RATE)
    heads, knots = current()
    return heads, length_scores(knots).astype(np.float32)


def length_scores(knots: NDArray[np.floating]) -> Floats:
    """A score for every length, on straight lines between those of a few."""
    return np.asarray((knots[:, None] * _LENGTH_BASIS).sum(axis=0))


def decoder_gradients(
    steps: Steps, batch: Candidates, heads: Heads, knots: NDArray[np.floating]
) -> list[NDArray[np.floating]]:
    """Of the posterior's weighted log loss: at the content head, the edge head and the knots.

    The posterior and the expected counts are both derivatives of one log-partition function. So
    the gradient is how the counts move when each step's content is nudged by the loss's
    derivative at that step's posterior, which takes only two decodings.
    """
    grammar = decoding.island_grammar(length_scores(knots))
    scores = decoding.score(batch.steps, batch.left, batch.right, heads)
    usage = decoding.decode(steps, scores, grammar)
    inside = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * usage.content
    at_inside = batch.weights * (inside - batch.labels) / (inside * (1 - inside))
    nudge = _NUDGE * (1 - 2 * LABEL_NOISE) * at_inside
    nudged = decoding.decode(steps, scores._replace(content=scores.content + nudge), grammar)
    content, first, last, lengths = (
        (after - before) / _NUDGE for after, before in zip(nudged, usage, strict=True)
    )
    lengths[-2] += lengths[-1]  # the tail has the score of the table's last length
    return [
        _head_gradient(batch.left + batch.right, content),
        _head_gradient(batch.left, first) + _head_gradient(batch.right, last),
        (_LENGTH_BASIS * lengths[:-1]).sum(axis=1),
    ]
