"""Fit an island model to steps that are labelled as inside or outside islands."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.cpg import decoding
from hmmgene.cpg.decoding import Heads
from hmmgene.cpg.model import IslandModel
from hmmgene.cpg.network import HIDDEN, Context, Layer, Matrix, product, read_context, read_out
from hmmgene.cpg.repeats import find_repeats
from hmmgene.cpg.steps import (
    LARGEST_WORD_SCORE,
    WORD,
    WORDS,
    Steps,
    sum_by_word,
    tally_all,
    window_sums,
    word_tallies,
)
from hmmgene.parallel import ordered_map

_FOLDS = 5
_EXAMPLES = 200_000
_BATCH = 256
_EPOCHS = 10
_DECAY = 1e-3  # at _USUAL_ISLAND_STEPS; fewer examples get more
_USUAL_ISLAND_STEPS = 60_000
_LONGEST_WEIGHT = 300  # bases; one long step should not outvote an island
_WORD_PRIOR = 300
_LENGTH_KNOTS = (decoding.SHORTEST, 60, 120, 200, 300, 450, decoding.LONGEST)
_DECODING_BATCH = 3000  # steps
_DECODING_ROUNDS = 300
_DECODING_RATE = 0.01
_DECODING_DECAY = 1e-3


class _Network(NamedTuple):
    layer: Layer
    head: Matrix

    def probability(self, left: Matrix, right: Matrix) -> Matrix:
        log_odds = read_out(left, self.head) + read_out(right, self.head)
        return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fit_model(steps: Steps, labels: Matrix, threads: int) -> IslandModel:
    """`labels` holds the probability that each step lies in an island.

    The network is fitted twice: the words' scores are what its first errors leave to explain.
    Each step is then described with scores from other folds, as unseen sequence will be.
    """
    random = np.random.default_rng(0)
    count = len(labels)
    repeats, repeated = find_repeats(steps.flanks)
    weights = np.minimum(steps.lengths, _LONGEST_WEIGHT).astype(np.float32)
    size = int(np.clip(count // (8 * _FOLDS), 1, 4096))
    spans = [range(start, min(start + size, count)) for start in range(0, count, size)]
    tables = [word_tallies(np.zeros(WORDS, np.int8))] * _FOLDS
    is_outside = (labels < 0.5) & (steps.lengths > 0)
    filler = _whole_mean(tally_all(steps, None, repeated)[is_outside])

    def contexts() -> Iterator[tuple[range, Context]]:
        def read(span: range) -> tuple[range, Context]:
            table = tables[span.start // size % _FOLDS]
            return span, read_context(steps, span, table, repeated, filler)

        return ordered_map(read, spans, threads)

    chance = _sampling_chance(steps, labels)
    is_example = random.random(count) < chance
    examples = np.flatnonzero(is_example)
    targets, importance = labels[examples], weights[examples] / chance[examples]
    decay = _DECAY * max(1, _USUAL_ISLAND_STEPS / labels.sum()) ** 0.5

    def fit_network() -> tuple[_Network, Context]:
        parts = (
            [side[is_example[span.start : span.stop]] for side in context]
            for span, context in contexts()
        )
        inputs = Context(*map(np.concatenate, zip(*parts, strict=True)))
        return _fit_network(inputs, targets, importance, decay, random), inputs

    network, inputs = fit_network()
    predicted = network.probability(*network.layer.activate(inputs))
    slopes = np.column_stack([targets - predicted, predicted * (1 - predicted)])
    word_scores, *held_out = _word_scores(
        steps, examples, slopes / chance[examples, None], examples // size % _FOLDS
    )
    tables = list(map(word_tallies, held_out))
    filler = _whole_mean(tally_all(steps, word_scores, repeated)[is_outside])
    network, _ = fit_network()

    heads = Heads(network.head, network.head, network.head)
    parts = []
    for span, context in contexts():
        left, right = network.layer.activate(context)
        rows = decoding.screen(left, right, steps.lengths[span.start : span.stop], heads)
        parts.append((rows + span.start, left[rows], right[rows]))
    chosen, left, right = map(np.concatenate, zip(*parts, strict=True))
    heads, length_scores = _fit_decoder(steps, chosen, left, right, labels, weights, heads, random)
    model = IslandModel(
        repeats, word_scores, filler, length_scores, network.layer, heads, 0.5, 0.0, True, {}
    )
    probability = model.posterior(steps, repeated, threads)
    return model.replace(threshold=_best_threshold(probability, labels, steps.lengths))


def _whole_mean(tallies: Matrix) -> Matrix:
    return tallies.mean(axis=0, dtype=np.float64).round().astype(np.float32)


def _sampling_chance(steps: Steps, labels: Matrix) -> NDArray[np.float64]:
    """Most steps are plainly outside, so those near islands or rich in CpG are drawn more."""
    near_island = window_sums(labels, 15) > 0.5
    is_dense = window_sums(steps.lengths, 15) < 800
    interest = np.where(near_island | is_dense, 6.0, 1.0) * (steps.lengths > 0)
    return np.minimum(interest * _EXAMPLES / interest.sum(), 1)


def _descend(
    parameters: Sequence[Matrix], gradient: Callable[[], Sequence[Matrix]], rounds: int, rate: float
) -> None:
    """Adam, in place, with a short warm-up and a rate that falls to zero."""
    means, squares = ([np.zeros_like(values) for values in parameters] for _ in range(2))
    for done in range(1, rounds + 1):
        pace = rate * min(1, done / 30) * (1 - done / rounds) * (1 - 0.99**done) ** 0.5
        for values, mean, square, slope in zip(parameters, means, squares, gradient(), strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            values -= pace * mean / (np.sqrt(square) + 1e-8)


def _head_gradient(hidden: Matrix, slopes: NDArray[np.floating]) -> Matrix:
    return np.append(product(slopes.astype(np.float32)[None], hidden), np.float32(slopes.sum()))


def _fit_network(
    inputs: Context,
    targets: Matrix,
    importance: NDArray[np.float64],
    decay: float,
    random: np.random.Generator,
) -> _Network:
    """Logistic loss on standardised inputs; the scaling is folded into the weights at the end."""
    centre = inputs.sums.mean(axis=0, dtype=np.float64).astype(np.float32)
    scales = [side.std(axis=0) + np.float32(1e-3) for side in inputs]
    standard = (inputs.sums - centre) / scales[0], inputs.differences / scales[1]
    shares = (importance / importance.mean() / _BATCH).astype(np.float32)

    def draw(*shape: int) -> Matrix:
        return random.normal(0, 0.08, shape).astype(np.float32)

    layer = Layer(*(draw(side.shape[1], HIDDEN) for side in inputs), np.zeros(HIDDEN, np.float32))
    network = _Network(layer, np.append(draw(HIDDEN), np.float32(-1.5)))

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

    _descend([*layer, network.head], gradient, max(_EPOCHS * len(targets) // _BATCH, 1000), 0.01)
    # Decay leaves unused weights so small that arithmetic on them would be very slow.
    for values in (*layer, network.head):
        values[np.abs(values) < 1e-6] = 0
    sums, differences = layer.sums / scales[0][:, None], layer.differences / scales[1][:, None]
    bias = layer.bias - product(centre[None], sums)[0]
    return _Network(Layer(sums, differences, bias), network.head)


def _word_scores(
    steps: Steps, examples: NDArray[np.int64], slopes: NDArray[np.float64], folds: NDArray[np.int64]
) -> list[NDArray[np.int8]]:
    """One damped Newton step for each word: from all folds, then leaving out each in turn."""
    sums = np.zeros((_FOLDS, WORDS + 1, 2))
    for fold in range(_FOLDS):
        sum_by_word(steps, examples[folds == fold], slopes[folds == fold], sums[fold])
    mirrors = np.arange(WORDS).reshape((4,) * WORD).T.ravel()[::-1]
    sums = sums[:, :WORDS] + sums[:, mirrors]
    total = sums.sum(axis=0)
    scores = [part[:, 0] / (part[:, 1] + _WORD_PRIOR) for part in [total, *(total - sums)]]
    unit = max(scores[0].std() * 5 / LARGEST_WORD_SCORE, 1e-9)
    limits = -LARGEST_WORD_SCORE, LARGEST_WORD_SCORE
    return [np.clip(np.rint(values / unit), *limits).astype(np.int8) for values in scores]


def _fit_decoder(
    steps: Steps,
    chosen: NDArray[np.int64],
    left: Matrix,
    right: Matrix,
    labels: Matrix,
    weights: Matrix,
    start: Heads,
    random: np.random.Generator,
) -> tuple[Heads, Matrix]:
    """Minimise the log loss of the posterior itself, which is what calibrates it.

    The loss's gradient is how the expected counts move when each step's score is nudged by
    the loss's slope there, so it costs two decodings.
    """
    heads = Heads(start.screen, start.screen * np.float32(0.05), np.zeros_like(start.edge))
    heads.edge[-1] = -2.5
    lengths = np.arange(decoding.SHORTEST, decoding.LONGEST + 1)
    basis = np.array([np.interp(lengths, _LENGTH_KNOTS, row) for row in np.eye(len(_LENGTH_KNOTS))])
    knots = np.zeros(len(basis), np.float32)
    if not len(chosen):
        return heads, np.zeros(len(lengths), np.float32)
    begins = np.flatnonzero(np.diff(chosen, prepend=-2) > 1)
    cuts = begins[np.diff(begins // _DECODING_BATCH, prepend=-1) > 0]
    batches = [slice(*bounds) for bounds in pairwise([*cuts, len(chosen)])]
    order = iter(
        np.concatenate([random.permutation(len(batches)) for _ in range(_DECODING_ROUNDS)])
    )
    unit = weights[chosen].mean() * _DECODING_BATCH
    # Content adds up over many steps, so it has to move more slowly than the rest.
    paces = np.float32(0.1), np.float32(1), np.float32(5)
    initial = [heads.content.copy(), heads.edge.copy(), knots.copy()]
    moves = [np.zeros_like(values) for values in initial]

    def apply_moves() -> Matrix:
        for values, origin, move, pace in zip(
            (*heads[1:], knots), initial, moves, paces, strict=True
        ):
            values[:] = origin + move * pace
        return (knots[:, None] * basis).sum(axis=0).astype(np.float32)

    def gradient() -> list[Matrix]:
        rows = batches[next(order)]
        grammar = decoding.island_grammar(apply_moves())
        scores = decoding.score(chosen[rows], left[rows], right[rows], heads)
        usage = decoding.decode(steps, scores, grammar, 1)
        inside = 0.002 + 0.996 * usage.content
        slope = weights[scores.steps] * (inside - labels[scores.steps]) / (inside * (1 - inside))
        nudge = 1e-4
        nudged = scores._replace(content=scores.content + nudge * slope / unit)
        moved = zip(decoding.decode(steps, nudged, grammar, 1), usage, strict=True)
        content, first, last, counts = ((after - before) / nudge for after, before in moved)
        counts[-2] += counts[-1]  # the tail has the score of the table's last length
        slopes = (
            _head_gradient(left[rows] + right[rows], content),
            _head_gradient(left[rows], first) + _head_gradient(right[rows], last),
            (basis * counts[:-1]).sum(axis=1).astype(np.float32),
        )
        return [
            s * pace + _DECODING_DECAY * m for s, pace, m in zip(slopes, paces, moves, strict=True)
        ]

    _descend(moves, gradient, _DECODING_ROUNDS, _DECODING_RATE)
    return heads, apply_moves()


def _best_threshold(probability: Matrix, labels: Matrix, lengths: NDArray[np.int32]) -> float:
    """With calibrated probabilities, F1 peaks at a threshold of half the best F1."""
    real = labels * lengths
    scores = (
        2 * real[called].sum() / (real.sum() + lengths[called].sum())
        for called in (probability >= level for level in np.arange(0.1, 0.9, 0.05))
    )
    return round(max(float(max(scores)) / 2, 0.1), 2)
