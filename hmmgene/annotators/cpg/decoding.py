"""The semi-Markov model of islands and the sequence between them, for the per-segment engine.

An island starts and ends on a CpG. Its score is the sum of its steps' content scores, an edge
score for its first and its last step, and a score for its length in bases.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg.network import read_out
from hmmgene.annotators.cpg.steps import Steps
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites

OUTSIDE, ISLAND = range(2)
SHORTEST, LONGEST = 20, 600  # of the table of lengths; longer islands have a geometric tail

_LEAST_LOG_ODDS = -3.9  # about 0.02: below it, a step is not worth decoding


class Heads(NamedTuple):
    """Weights on the hidden units, each with a constant at its end."""

    screen: Weights  # the log-odds that a step lies in an island, before decoding
    content: Weights
    edge: Weights


class Scores(NamedTuple):
    """The steps that passed the screen."""

    steps: Indices
    content: NDArray[np.floating]
    first: NDArray[np.floating]  # for being an island's first step
    last: NDArray[np.floating]


class Usage(NamedTuple):
    """The posterior probabilities, or expected counts, that match each kind of score."""

    content: Floats
    first: Floats
    last: Floats
    lengths: Floats


def screen(left: Weights, right: Weights, lengths: NDArray[np.int32], head: Weights) -> Indices:
    """The rows of hidden units whose steps might lie in an island."""
    log_odds = read_out(left, head) + read_out(right, head)
    return np.flatnonzero((log_odds > _LEAST_LOG_ODDS) & (lengths > 0))


def score(chosen: Indices, left: Weights, right: Weights, heads: Heads) -> Scores:
    content = read_out(left + right, heads.content)
    return Scores(chosen, content, read_out(left, heads.edge), read_out(right, heads.edge))


def island_grammar(length_scores: NDArray[np.floating]) -> Grammar:
    """`length_scores` covers the lengths from SHORTEST to LONGEST."""
    island = Durations(SHORTEST, length_scores.astype(np.float64), tail_slope=0.0)
    between = Durations(1, np.zeros(1), tail_slope=0.0)
    return Grammar([Link(ISLAND, ISLAND, island), Link(OUTSIDE, OUTSIDE, between)], kinds=2)


def whole_runs(chosen: Indices, size: int) -> list[slice]:
    """Slices of about `size` of the chosen steps, none of which cuts a run of adjacent ones."""
    firsts = np.flatnonzero(np.diff(chosen, prepend=-2) > 1)
    cuts = firsts[np.diff(firsts // size, prepend=-1) > 0]
    return [slice(*bounds) for bounds in pairwise([*cuts, len(chosen)])]


def decode(steps: Steps, scores: Scores, grammar: Grammar) -> Usage:
    """Each run of adjacent steps is decoded by itself, with the outside on both sides."""
    chosen = scores.steps
    begins = np.diff(chosen, prepend=-2) > 1
    piece, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
    # A piece is a terminal site, an opening and a closing site for each step, and a terminal.
    opening = 2 * (np.arange(len(chosen)) + piece) + 1
    closing = opening + 1
    pieces = np.append(opening[firsts] - 1, 2 * (len(chosen) + len(firsts)))
    entries, exits = pieces[:-1], pieces[1:] - 1

    closes, opens = np.full((2, pieces[-1]), OUTSIDE, np.int32)
    closes[closing] = opens[opening] = ISLAND
    closes[entries] = opens[exits] = TERMINAL
    places = np.empty(pieces[-1], np.int64)
    places[opening], places[closing] = steps.positions[chosen], steps.positions[chosen + 1]
    places[entries], places[exits] = places[entries + 1] - 1, places[exits - 1] + 1
    running = np.append(0, np.cumsum(scores.content, dtype=np.float64))
    origin = running[firsts][piece]
    site_scores = np.zeros(pieces[-1])
    site_scores[opening] = scores.first - (running[:-1] - origin)
    site_scores[closing] = scores.last + (running[1:] - origin)
    earliest = np.full(pieces[-1], UNBOUNDED)

    sites = Sites(closes, opens, places, places, earliest, site_scores, pieces)
    result = segment.posterior(sites, grammar)
    first, last = result.probability[opening], result.probability[closing]
    inside = np.clip(np.cumsum(first - last) + last, 0, 1)
    return Usage(inside, first, last, result.length_counts(grammar.links[0].durations))
