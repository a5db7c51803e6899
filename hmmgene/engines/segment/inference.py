"""The per-segment engine: exact forward-backward and Viterbi over candidate sites."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.threads import ordered_map
from hmmgene.engines.segment import kernels
from hmmgene.engines.segment.lattice import Durations, Grammar, Sites

Result = TypeVar("Result")

# Fixed, so that the thread count cannot change the order of a sum.
_SITES_PER_JOB = 1 << 15


@dataclass(frozen=True)
class Posterior:
    sites: Sites
    grammar: Grammar
    log_totals: NDArray[np.float64]  # for each piece; -inf if it has no path
    probability: NDArray[np.float64]  # that the path visits each site
    link_counts: NDArray[np.float64]  # expected uses of each of `grammar.links`
    _slot_counts: NDArray[np.float64]
    _forward: NDArray[np.float64]

    def length_counts(self, durations: Durations) -> NDArray[np.float64]:
        """Expected uses of each length in the table, then of all longer lengths together."""
        return self._slot_counts[self.grammar.slots[durations]]

    def predecessor_probability(self, before: ArrayLike, after: ArrayLike) -> NDArray[np.float64]:
        """For pairs of sites in one piece: P(`before` comes just before | `after` is visited).

        A chain's probability is its last site's, times this for each step along it.
        """
        before, after = (np.array(sites, np.int64) for sites in (before, after))
        result = np.zeros(len(before))
        kernels.predecessor_probabilities(
            self.sites, self.grammar.table, self._forward, before, after, result
        )
        return result


class BestPath(NamedTuple):
    sites: NDArray[np.int64]  # ascending, through all pieces
    scores: NDArray[np.float64]  # for each piece; -inf if it has no path


def posterior(sites: Sites, grammar: Grammar, threads: int = 1) -> Posterior:
    def run(part: Sites) -> tuple[NDArray[np.float64], ...]:
        size, table = len(part.score), grammar.table
        sizes = size, size, len(part.pieces) - 1, len(table.source), len(table.durations)
        results = tuple(map(np.zeros, sizes))
        kernels.forward_backward(part, table, *_workspace(part, grammar), np.zeros(size), *results)
        return results

    forward, probability, totals, links, slots = zip(*_in_jobs(run, sites, threads), strict=True)
    return Posterior(
        sites,
        grammar,
        np.concatenate(totals),
        np.minimum(np.concatenate(probability), 1.0),
        np.sum(links, axis=0)[np.argsort(grammar.order)],
        np.sum(slots, axis=0),
        np.concatenate(forward),
    )


def viterbi(sites: Sites, grammar: Grammar, threads: int = 1) -> BestPath:
    def run(part: Sites) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        size = len(part.score)
        on_path, scores = np.zeros(size, np.bool_), np.empty(len(part.pieces) - 1)
        kernels.viterbi(
            part, grammar.table, *_workspace(part, grammar), np.empty(size), on_path, scores
        )
        return on_path, scores

    on_path, scores = zip(*_in_jobs(run, sites, threads), strict=True)
    return BestPath(np.flatnonzero(np.concatenate(on_path)), np.concatenate(scores))


def _in_jobs(run: Callable[[Sites], Result], sites: Sites, threads: int) -> list[Result]:
    if len(sites.score) <= _SITES_PER_JOB:
        return [run(sites)]
    cuts = np.flatnonzero(np.diff(sites.pieces[:-1] // _SITES_PER_JOB)) + 1
    bounds = pairwise([0, *cuts, len(sites.pieces) - 1])
    return list(ordered_map(run, (sites.part(*bound) for bound in bounds), threads))


def _workspace(sites: Sites, grammar: Grammar) -> tuple[kernels.Openings, kernels.Ways]:
    """Most of the room for ways is never touched, so it costs no memory."""
    size, table = len(sites.score), grammar.table
    counts = np.bincount(sites.opens + 1, minlength=len(table.tail_slope) + 1)[1:]
    firsts = np.cumsum(counts) - counts
    entries = *np.empty((2, size), np.int64), *np.empty((2, size))
    reachable = np.cumsum(np.append(0, counts[table.source]))
    most_ways = np.diff(reachable[table.first_link]).max()
    ways = np.empty(most_ways), *np.empty((3, most_ways), np.int64)
    return kernels.Openings(firsts, firsts.copy(), *entries), kernels.Ways(*ways)
