"""Labels without an annotation, from a generative HMM on the per-position engine.

Each step emits one symbol: the number of CpGs that its length and local GC content would lead
one to expect, whether that GC content is high, and whether it starts in a repeat. Finer classes
of GC content would draw the island state towards GC-rich sequence of any kind.
"""

import numpy as np

from hmmgene.annotators.cpg.repeats import find_repeats
from hmmgene.annotators.cpg.steps import GC, LENGTH, Steps, tally_all, window_sums
from hmmgene.compute.arrays import Floats, Weights
from hmmgene.engines.position.inference import Chain, Lookup, Trellis

_ROUNDS = 8
_EXPECTED_EDGES = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4.5, 7, 11])
_ISLAND = 0
_LEAST_ENRICHMENT = 1.3  # of the island state over the background


def guess_labels(steps: Steps, background_ratio: float, threads: int) -> Weights:
    """The posterior probability of the island state for each step, or 0 if it is not enriched."""
    tallies = tally_all(steps)
    usable = steps.lengths > 0
    gc = window_sums(tallies[:, GC], 4) / window_sums(tallies[:, LENGTH], 4)
    expected = steps.lengths * (gc / 2) ** 2
    repeated = find_repeats(steps)[1]
    shape = len(_EXPECTED_EDGES) + 1, 2, 2
    parts = np.digitize(expected, _EXPECTED_EDGES), gc > np.median(gc), repeated
    symbols = np.ravel_multi_index(parts, shape).astype(np.int32)

    emissions, transitions = _first_guess(background_ratio)
    states = len(transitions)
    for _ in range(_ROUNDS):
        chain = Chain(np.full(states, 1 / states), transitions)
        evidence = Lookup(np.log(emissions / emissions.sum(axis=0)), symbols.__getitem__)
        trellis = Trellis(chain, evidence, np.unique(steps.pieces), threads)
        summary = trellis.summarise(lambda _, part: part.copy(), counts=True)
        posterior = np.concatenate(summary.result)
        for state, column in enumerate(posterior.T):
            emissions[:, state] = 0.1 + np.bincount(symbols, column, len(emissions))
        transitions = summary.transition_counts + 0.1
        transitions /= transitions.sum(axis=1, keepdims=True)
    labels = (posterior[:, _ISLAND] * usable).astype(np.float32)
    stands_out = labels.sum() > _LEAST_ENRICHMENT * background_ratio * np.sum(labels * expected)
    return labels if stands_out else np.zeros_like(labels)


def _first_guess(background_ratio: float) -> tuple[Floats, Floats]:
    """Islands, repeats, then three kinds of background from GC-rich to AT-rich."""
    island_ratio = max(0.9, 1.6 * background_ratio)
    between = (island_ratio * background_ratio) ** 0.5
    rates = [island_ratio, between, between, background_ratio, background_ratio]
    gc_rich_shares = [0.7, 0.55, 0.6, 0.5, 0.25]
    repeat_shares = [0.01, 0.6, 0.02, 0.02, 0.02]
    stays = np.array([0.985, 0.9, 0.95, 0.95, 0.95])
    edges = np.array([0, *_EXPECTED_EDGES, np.inf])
    emissions = [
        np.einsum(
            "i,j,k->ijk",
            -np.diff(np.exp(-max(rate, 0.01) * edges)),
            [1 - rich, rich],
            [1 - share, share],
        ).ravel()
        for rate, rich, share in zip(rates, gc_rich_shares, repeat_shares, strict=True)
    ]
    arrivals = np.tile([0.02, 1, 1, 1, 1], (len(stays), 1)) * (1 - np.eye(len(stays)))
    moves = arrivals / arrivals.sum(axis=1, keepdims=True) * (1 - stays)[:, None]
    return np.column_stack(emissions) + 1e-12, np.diag(stays) + moves
