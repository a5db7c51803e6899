"""Labels without an annotation, from a generative HMM on the per-position engine.

Each step emits one symbol: the number of CpGs that its length and local GC content would lead
one to expect, whether that GC content is high, and whether it starts in a repeat. Finer classes
of GC content would draw the island state towards GC-rich sequence of any kind.
"""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.cpg.repeats import find_repeats
from hmmgene.annotators.cpg.steps import GC, LENGTH, Steps, tally_all, window_sums
from hmmgene.compute.arrays import Floats, Weights
from hmmgene.engines.position.inference import Chain, Lookup, Trellis

_ROUNDS = 8
_EXPECTED_EDGES = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4.5, 7, 11])
_ISLAND = 0
_LEAST_ENRICHMENT = 1.3  # of the island state over the background
_NEIGHBOURS = 4  # steps on either side that give the local GC content
_PSEUDOCOUNT = 0.1
_ISLAND_RATIO, _ISLAND_ENRICHMENT, _LEAST_RATIO = 0.9, 1.6, 0.01  # before training


class _State(NamedTuple):
    """What a state is like before training."""

    richness: float  # in CpG: 0 as the background, 1 as an island
    gc_rich: float  # the share of its steps above the median GC content
    repeat: float  # and in repeats
    stay: float
    arrival: float  # how readily it is entered, relative to the others


_STATES = (
    _State(1.0, gc_rich=0.7, repeat=0.01, stay=0.985, arrival=0.02),  # islands
    _State(0.5, gc_rich=0.55, repeat=0.6, stay=0.9, arrival=1.0),  # repeats
    _State(0.5, gc_rich=0.6, repeat=0.02, stay=0.95, arrival=1.0),  # three kinds of background
    _State(0.0, gc_rich=0.5, repeat=0.02, stay=0.95, arrival=1.0),
    _State(0.0, gc_rich=0.25, repeat=0.02, stay=0.95, arrival=1.0),
)


def guess_labels(steps: Steps, background_ratio: float, threads: int) -> Weights:
    """The posterior probability of the island state for each step, or 0 if it is not enriched."""
    tallies = tally_all(steps)
    usable = steps.lengths > 0
    gc = window_sums(tallies[:, GC], _NEIGHBOURS) / window_sums(tallies[:, LENGTH], _NEIGHBOURS)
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
            emissions[:, state] = _PSEUDOCOUNT + np.bincount(symbols, column, len(emissions))
        transitions = summary.transition_counts + _PSEUDOCOUNT
        transitions /= transitions.sum(axis=1, keepdims=True)
    labels = (posterior[:, _ISLAND] * usable).astype(np.float32)
    stands_out = labels.sum() > _LEAST_ENRICHMENT * background_ratio * np.sum(labels * expected)
    return labels if stands_out else np.zeros_like(labels)


def _first_guess(background_ratio: float) -> tuple[Floats, Floats]:
    """(symbols, states) emissions, and the transitions."""
    island_ratio = max(_ISLAND_RATIO, _ISLAND_ENRICHMENT * background_ratio)
    edges, emissions = np.array([0, *_EXPECTED_EDGES, np.inf]), []
    for state in _STATES:
        ratio = island_ratio**state.richness * background_ratio ** (1 - state.richness)
        # The wait for the next CpG is exponential, counted in CpGs that are expected.
        waits = -np.diff(np.exp(-max(ratio, _LEAST_RATIO) * edges))
        gc_rich, in_repeat = [1 - state.gc_rich, state.gc_rich], [1 - state.repeat, state.repeat]
        emissions.append(np.einsum("i,j,k->ijk", waits, gc_rich, in_repeat).ravel())
    stays = np.array([state.stay for state in _STATES])
    arrivals = np.array([state.arrival for state in _STATES]) * (1 - np.eye(len(stays)))
    moves = arrivals / arrivals.sum(axis=1, keepdims=True) * (1 - stays)[:, None]
    return np.column_stack(emissions) + 1e-12, np.diag(stays) + moves
