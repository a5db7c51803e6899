"""Labels without an annotation, from a generative HMM on the per-position engine.

Each step emits one symbol: the number of CpGs that its length and local GC content would lead
one to expect, that GC content, and whether it touches a repeat.
"""

import numpy as np
from numpy.typing import NDArray

from hmmgene.cpg.network import Matrix
from hmmgene.cpg.repeats import find_repeats
from hmmgene.cpg.steps import LENGTH, STRONG, Steps, tally_all, window_sums
from hmmgene.engines.position import Chain, Lookup, Trellis

_ROUNDS = 8
_EXPECTED_EDGES = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4.5, 7, 11])
_GC_QUANTILES = (0.25, 0.5, 0.7, 0.85, 0.93)
_ISLAND, _REPEAT = 0, 1


def guess_labels(steps: Steps, background_ratio: float, threads: int) -> Matrix:
    """The posterior probability of the island state, for each step."""
    tallies = tally_all(steps)
    usable = steps.lengths > 0
    gc = window_sums(tallies[:, STRONG], 4) / window_sums(tallies[:, LENGTH], 4)
    expected = steps.lengths * (gc / 2) ** 2
    gc_edges = np.quantile(gc, _GC_QUANTILES)
    repeated = find_repeats(steps.flanks)[1]
    shape = len(_EXPECTED_EDGES) + 1, len(gc_edges) + 1, 2
    parts = np.digitize(expected, _EXPECTED_EDGES), np.digitize(gc, gc_edges), repeated
    symbols = np.ravel_multi_index(parts, shape).astype(np.int32)

    emissions, transitions = _first_guess(background_ratio)
    states = len(transitions)
    for _ in range(_ROUNDS):
        chain = Chain(np.full(states, 1 / states), transitions)
        evidence = Lookup(np.log(emissions / emissions.sum(axis=0)), symbols.__getitem__)
        trellis = Trellis(chain, evidence, np.unique(steps.pieces), threads)
        summary = trellis.summarise(lambda _, part: part.copy(), counts=True)
        posterior = np.concatenate(summary.result)
        emissions = 0.1 + np.column_stack(
            [np.bincount(symbols, column, len(emissions)) for column in posterior.T]
        )
        transitions = summary.transition_counts + 0.1
        transitions /= transitions.sum(axis=1, keepdims=True)
    return (posterior[:, _ISLAND] * usable).astype(np.float32)


def _first_guess(background_ratio: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Islands, repeats, then three kinds of background from GC-rich to AT-rich."""
    island_ratio = max(0.9, 1.6 * background_ratio)
    between = (island_ratio * background_ratio) ** 0.5
    rates = [island_ratio, between, between, background_ratio, background_ratio]
    gc_tilts = [0.7, 0.2, 0.4, 0.0, -1.0]
    repeat_shares = [0.01, 0.6, 0.02, 0.02, 0.02]
    stays = np.array([0.985, 0.9, 0.95, 0.95, 0.95])
    edges = np.array([0, *_EXPECTED_EDGES, np.inf])
    emissions = [
        np.einsum(
            "i,j,k->ijk",
            -np.diff(np.exp(-max(rate, 0.01) * edges)),
            np.exp(tilt * np.arange(len(_GC_QUANTILES) + 1)),
            [1 - share, share],
        ).ravel()
        for rate, tilt, share in zip(rates, gc_tilts, repeat_shares, strict=True)
    ]
    arrivals = np.tile([0.02, 1, 1, 1, 1], (len(stays), 1)) * (1 - np.eye(len(stays)))
    moves = arrivals / arrivals.sum(axis=1, keepdims=True) * (1 - stays)[:, None]
    return np.column_stack(emissions) + 1e-12, np.diag(stays) + moves
