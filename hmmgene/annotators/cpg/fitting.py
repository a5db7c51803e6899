"""Fit an island model to steps that are labelled as inside or outside islands."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg import decoding
from hmmgene.annotators.cpg.descent import Candidates, Network, fit_decoder, fit_network
from hmmgene.annotators.cpg.model import IslandModel
from hmmgene.annotators.cpg.network import Context, read_context
from hmmgene.annotators.cpg.repeats import find_repeats
from hmmgene.annotators.cpg.steps import (
    LARGEST_WORD_SCORE,
    WORD,
    WORDS,
    Steps,
    sum_by_word,
    tally_all,
    window_sums,
    word_tallies,
)
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.threads import ordered_map

_FOLDS = 5
_BLOCKS_PER_FOLD, _LONGEST_BLOCK = 8, 4096  # blocks of steps are dealt to the folds in turn
_EXAMPLES = 200_000
_DECAY = 5e-4  # at _USUAL_ISLAND_STEPS; fewer examples get more
_USUAL_ISLAND_STEPS = 60_000
_LONGEST_WEIGHT = 300  # bases; one long step should not outvote an island
_WORD_PRIOR = 300  # curvature that damps the score of a rare word
_WORD_DEVIATIONS = 5  # standard deviations of the words' scores that fit in their range
_NEIGHBOURS = 15  # steps on either side
_DENSE_BASES = 800  # the length of a step and its neighbours, if they are as dense as in an island
_HARD_EXAMPLE_ODDS = 6.0
_THRESHOLDS = np.arange(0.1, 0.9, 0.05)


def fit_model(steps: Steps, labels: Weights, threads: int) -> IslandModel:
    """`labels` holds the probability that each step lies in an island.

    The network is fitted twice: the words' scores are what its first errors leave to explain.
    Each step is then described with scores from other folds, as unseen sequence will be.
    """
    random = np.random.default_rng(0)
    count = len(labels)
    repeats, repeated = find_repeats(steps)
    weights = np.minimum(steps.lengths, _LONGEST_WEIGHT).astype(np.float32)
    size = int(np.clip(count // (_BLOCKS_PER_FOLD * _FOLDS), 1, _LONGEST_BLOCK))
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

    def fit_to_examples() -> tuple[Network, Context]:
        parts = (
            [side[is_example[span.start : span.stop]] for side in context]
            for span, context in contexts()
        )
        inputs = Context(*map(np.concatenate, zip(*parts, strict=True)))
        return fit_network(inputs, targets, importance, decay, random), inputs

    network, inputs = fit_to_examples()
    predicted = network.probability(*network.layer.activate(inputs))
    # The log-likelihood's gradient and curvature at each example's log-odds.
    derivatives = np.column_stack([targets - predicted, predicted * (1 - predicted)])
    word_scores, *held_out = _word_scores(
        steps, examples, derivatives / chance[examples, None], examples // size % _FOLDS
    )
    tables = list(map(word_tallies, held_out))
    filler = _whole_mean(tally_all(steps, word_scores, repeated)[is_outside])
    network, _ = fit_to_examples()

    parts = []
    for span, context in contexts():
        left, right = network.layer.activate(context)
        rows = decoding.screen(left, right, steps.lengths[span.start : span.stop], network.head)
        parts.append((rows + span.start, left[rows], right[rows]))
    chosen, left, right = map(np.concatenate, zip(*parts, strict=True))
    candidates = Candidates(chosen, left, right, labels[chosen], weights[chosen])
    heads, length_scores = fit_decoder(steps, candidates, network.head, random)
    model = IslandModel(
        repeats,
        word_scores,
        filler,
        length_scores,
        network.layer,
        heads,
        threshold=0.5,
        least_ratio=0.0,
        has_islands=True,
        provenance={},
    )
    probability = model.posterior(steps, repeated, threads)
    return model.replace(threshold=_best_threshold(probability, labels, steps.lengths))


def _whole_mean(tallies: Weights) -> Weights:
    return tallies.mean(axis=0, dtype=np.float64).round().astype(np.float32)


def _sampling_chance(steps: Steps, labels: Weights) -> Floats:
    """Most steps are plainly outside, so those near islands or rich in CpG are drawn more."""
    near_island = window_sums(labels, _NEIGHBOURS) > 0.5
    is_dense = window_sums(steps.lengths, _NEIGHBOURS) < _DENSE_BASES
    interest = np.where(near_island | is_dense, _HARD_EXAMPLE_ODDS, 1.0) * (steps.lengths > 0)
    return np.minimum(interest * _EXAMPLES / interest.sum(), 1)


def _word_scores(
    steps: Steps, examples: Indices, derivatives: Floats, folds: Indices
) -> list[NDArray[np.int8]]:
    """One damped Newton step for each word: from all folds, then leaving out each in turn."""
    sums = np.zeros((_FOLDS, WORDS + 1, 2))
    for fold in range(_FOLDS):
        sum_by_word(steps, examples[folds == fold], derivatives[folds == fold], sums[fold])
    mirrors = np.arange(WORDS).reshape((4,) * WORD).T.ravel()[::-1]
    sums = sums[:, :WORDS] + sums[:, mirrors]
    total = sums.sum(axis=0)
    scores = [part[:, 0] / (part[:, 1] + _WORD_PRIOR) for part in [total, *(total - sums)]]
    unit = max(scores[0].std() * _WORD_DEVIATIONS / LARGEST_WORD_SCORE, 1e-9)
    limits = -LARGEST_WORD_SCORE, LARGEST_WORD_SCORE
    return [np.clip(np.rint(values / unit), *limits).astype(np.int8) for values in scores]


def _best_threshold(probability: Weights, labels: Weights, lengths: NDArray[np.int32]) -> float:
    """With calibrated probabilities, F1 peaks at a threshold of half the best F1."""
    real = labels * lengths
    scores = (
        2 * real[called].sum() / (real.sum() + lengths[called].sum())
        for called in (probability >= level for level in _THRESHOLDS)
    )
    return round(max(float(max(scores)) / 2, float(_THRESHOLDS[0])), 2)
