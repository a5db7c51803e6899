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


@dataclass(slots=True)
class Posterior:
    sites: Sites
    grammar: Grammar
    log_totals: NDArray[np.float64]  # for each piece; -inf if it has no path
    probability: NDArray[np.float64]  # that the path visits each site
    _forward: NDArray[np.float64]
    _link_counts: NDArray[np.float64]  # in the order of `grammar.table`
    _slot_counts: NDArray[np.float64]

    @property
    def link_counts(self) -> NDArray[np.float64]:
        """Expected uses of each of `grammar.links`."""
        return self._link_counts[np.argsort(self.grammar.order)]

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


def posterior(
    sites: Sites, grammar: Grammar, threads: int = 1, negligible: float = kernels.NEGLIGIBLE
) -> Posterior:
    """A larger `negligible` saves time, and leaves probabilities near it too low."""
    results = _in_jobs(
        lambda part: kernels.forward_backward(part, grammar.table, negligible), sites, threads
    )
    if len(results) == 1:
        return Posterior(sites, grammar, *results[0])
    totals, probability, forward, links, slots = zip(*results, strict=True)
    joined = [np.concatenate(parts) for parts in (totals, probability, forward)]
    summed = [np.sum(parts, axis=0) for parts in (links, slots)]
    return Posterior(sites, grammar, *joined, *summed)


def viterbi(sites: Sites, grammar: Grammar, threads: int = 1) -> BestPath:
    results = _in_jobs(lambda part: kernels.viterbi(part, grammar.table), sites, threads)
    on_path, scores = zip(*results, strict=True)
    return BestPath(np.flatnonzero(np.concatenate(on_path)), np.concatenate(scores))


def _in_jobs(run: Callable[[Sites], Result], sites: Sites, threads: int) -> list[Result]:
    if len(sites.score) <= _SITES_PER_JOB:
        return [run(sites)]
    cuts = np.flatnonzero(np.diff(sites.pieces[:-1] // _SITES_PER_JOB)) + 1
    bounds = pairwise([0, *cuts, len(sites.pieces) - 1])
    return list(ordered_map(run, (sites.part(*bound) for bound in bounds), threads))
