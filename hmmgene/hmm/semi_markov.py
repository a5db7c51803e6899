"""Hidden semi-Markov models, on the per-segment engine.

Each position has two sites for each state: its segment begins there, or ends there. Duration
links lead from a beginning to an end, and transitions from an end to the next beginning.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.engines.position.inference import Path, Posterior
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites
from hmmgene.hmm import checks
from hmmgene.hmm.base import Model
from hmmgene.hmm.checks import ModelError, ObservationError
from hmmgene.hmm.contexts import draw_symbols
from hmmgene.hmm.data import Batch
from hmmgene.hmm.emission import Emission
from hmmgene.hmm.learning import Counts, FitSettings, path_moves

MAX_CELLS = 20_000_000  # one sequence's length times the states; each takes under 200 bytes
_CELLS_PER_JOB = 1 << 16
_BEGIN, _END = 0, 1
_AT_ONCE = Durations(0, np.zeros(1))


def gamma_durations(mean: float, deviation: float, longest: int) -> Floats:
    """A bell-shaped row of durations from 1 to `longest`, with about this mean and spread."""
    if checks.numbers("mean and deviation", [mean, deviation]).min() <= 0:
        raise ModelError("the mean and the deviation must be positive")
    lengths = np.arange(1, checks.whole_number("longest", longest, 1) + 1)
    logs = ((mean / deviation) ** 2 - 1) * np.log(lengths) - lengths * mean / deviation**2
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


class HSMM(Model):
    """An HMM whose states last d steps with the probability `durations[state][d - 1]`.

    `transitions` apply between segments; a state may follow itself. If `censored`, the sequence
    may stop in the middle of its last segment, as those from `sample` do.
    """

    parts = (*Model.parts, "durations")

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emission: Emission,
        durations: Sequence[ArrayLike],
        states: Iterable[Hashable] | None = None,
        *,
        censored: bool = True,
        threads: int | None = None,
    ) -> None:
        super().__init__(start, transitions, emission, states, threads=threads)
        rows = [checks.distributions(f"durations[{i}]", row, 1) for i, row in enumerate(durations)]
        if len(rows) != len(self.start):
            raise ModelError(f"there are durations for {len(rows)} of {len(self.start)} states")
        longest = max(map(len, rows))
        self.durations = checks.numbers(
            "durations", [np.pad(r, (0, longest - len(r))) for r in rows]
        )
        self.censored = bool(censored)

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | {"durations": self.durations, "censored": self.censored}

    def parameter_count(self) -> int:
        return super().parameter_count() + int(np.count_nonzero(self.durations)) - len(self.start)

    def _updates(self, counts: Counts, settings: FitSettings) -> dict[str, Any]:
        """A segment that was cut short counts towards every duration that it might have had."""
        whole, last = counts.durations
        if self.censored:
            last = (last / self._last_durations.clip(1e-250)).cumsum(axis=1) * self.durations
        new = settings.update("durations").probabilities("durations", whole + last, self.durations)
        return super()._updates(counts, settings) | {"durations": new}

    @cached_property
    def _last_durations(self) -> Floats:
        return self.durations[:, ::-1].cumsum(axis=1)[:, ::-1] if self.censored else self.durations

    @cached_property
    def _grammar(self) -> Grammar:
        """Kinds of site come in three sets of one a state: inner segment, last segment, change."""
        count, links = len(self.start), []
        for kind, row in enumerate([*self.durations, *self._last_durations]):
            first, last = np.flatnonzero(row)[[0, -1]]
            lengths = Durations(int(first) + 1, checks.logarithm(row[first : last + 1]))
            links.append(Link(kind % count, kind, lengths))
        for source, target in np.argwhere(self.transitions).tolist():
            score = np.log(self.transitions[source, target])
            links.append(Link(2 * count + source, 2 * count + target, _AT_ONCE, score))
        return Grammar(links, 3 * count)

    def _sites(self, batch: Batch, offsets: Indices) -> tuple[Sites, Floats]:
        """Position t has the sites [t, _BEGIN or _END, state]. Also, what the scores leave out."""
        count, bounds = len(self.start), offsets - offsets[0]
        logs = batch.evidence(self.emission).log_likelihoods(slice(offsets[0], offsets[-1]))
        top = logs.max(axis=1, keepdims=True)
        top[top == -np.inf] = 0.0
        barred = logs == -np.inf
        gains = np.where(barred, 0.0, logs - top)
        through = gains.cumsum(axis=0)
        state, step = np.arange(count), np.arange(len(logs))[:, None]
        closes, opens = np.empty((2, len(logs), 2, count), np.int32)
        closes[:, _BEGIN], opens[:, _BEGIN] = 2 * count + state, state
        closes[:, _END], opens[:, _END] = state, 2 * count + state
        closes[bounds[:-1], _BEGIN] = opens[bounds[1:] - 1, _END] = TERMINAL
        closes[bounds[1:] - 1, _END] = count + state
        place, earliest = np.full((2, len(logs), 2, count), UNBOUNDED)
        place[:, _BEGIN], place[:, _END] = step, step + 1
        earliest[:, _END] = np.maximum.accumulate(np.where(barred, step + 1, UNBOUNDED), axis=0)
        score = np.stack([np.zeros_like(through), through], axis=1)
        score[1:, _BEGIN] = -through[:-1]
        score[bounds[:-1], _BEGIN] += checks.logarithm(self.start)
        columns = (a.ravel() for a in (closes, opens, place, place, earliest, score))
        return Sites._make([*columns, bounds * 2 * count]), np.add.reduceat(top[:, 0], bounds[:-1])

    def _jobs(self, batch: Batch) -> Iterator[Indices]:
        """The offsets of a few sequences at a time, without the empty ones."""
        offsets, count = np.unique(batch.offsets), len(self.start)
        if np.diff(offsets).max(initial=0) * count > MAX_CELLS:
            limit = f"{MAX_CELLS // count:,} steps a sequence"
            raise ObservationError(
                f"with {count} states, explicit durations are limited to {limit}"
            )
        cuts = np.flatnonzero(np.diff(offsets[:-1] * count // _CELLS_PER_JOB)) + 1
        bounds = pairwise([0, *cuts, len(offsets) - 1])
        return (offsets[first : last + 1] for first, last in bounds if last > first)

    def _each_job(self, batch: Batch, task: Any, best: bool) -> tuple[Floats, list[Any]]:
        """Each sequence's score, and what `task(offsets, engine's result)` gives for each job."""

        def run(offsets: Indices) -> tuple[Floats, Any]:
            sites, left_out = self._sites(batch, offsets)
            if best:
                path = segment.viterbi(sites, self._grammar)
                return path.scores + left_out, task(offsets, path)
            result = segment.posterior(sites, self._grammar)
            return result.log_totals + left_out, task(offsets, result)

        if batch.distances is not None:
            raise ObservationError("explicit durations need every step, seen or None")
        threads = (batch.threads or self.threads) if len(batch) > 1 else 1
        results = list(ordered_map(run, self._jobs(batch), threads))
        totals = np.zeros(len(batch))
        totals[np.diff(batch.offsets) > 0] = np.concatenate([[], *(job[0] for job in results)])
        return totals, [job[1] for job in results]

    def _occupancy(self, _: Indices, result: segment.Posterior) -> Floats:
        visits = result.probability.reshape(-1, 2, len(self.start))
        inside = ((visits[:, _BEGIN] - visits[:, _END]).cumsum(axis=0) + visits[:, _END]).clip(0)
        return np.asarray(inside / inside.sum(axis=1, keepdims=True).clip(1e-300))

    def _segments(self, sites: Indices) -> tuple[Indices, Indices, Indices]:
        """The states, first positions and lengths along a path of sites."""
        positions, states = sites // (2 * len(self.start)), sites[::2] % len(self.start)
        return states, positions[::2], positions[1::2] + 1 - positions[::2]

    def _states(self, size: int, sites: Indices) -> Indices:
        states, firsts, _ = self._segments(sites)
        return np.repeat(np.append(0, states), np.diff(firsts, prepend=0, append=size))

    def score_batch(self, batch: Batch) -> Floats:
        return self._each_job(batch, lambda *_: None, best=False)[0]

    def smooth_batch(self, batch: Batch) -> Posterior:
        totals, pieces = self._each_job(batch, self._occupancy, best=False)
        return Posterior(totals, np.concatenate([np.zeros((0, len(self.start))), *pieces]))

    def decode_batch(self, batch: Batch) -> Path:
        def states(offsets: Indices, path: segment.BestPath) -> Indices:
            return self._states(offsets[-1] - offsets[0], path.sites)

        scores, pieces = self._each_job(batch, states, best=True)
        return Path(np.concatenate([np.zeros(0, np.int64), *pieces]), scores)

    def count_batch(self, batch: Batch, settings: FitSettings) -> Counts:
        count = len(self.start)

        def expected(offsets: Indices, result: segment.Posterior) -> tuple[Any, ...]:
            starts = result.probability.reshape(-1, 2, count)[offsets[:-1] - offsets[0], _BEGIN]
            moves, lengths = (
                np.zeros((count, count)),
                np.zeros((2 * count, self.durations.shape[1])),
            )
            moves[self.transitions > 0] = result.link_counts[2 * count :]
            for row, link in zip(lengths, self._grammar.links, strict=False):
                used = result.length_counts(link.durations)[:-1]
                row[link.durations.shortest - 1 :][: len(used)] = used
            span, weights = slice(offsets[0], offsets[-1]), self._occupancy(offsets, result)
            statistics = settings.statistics(self.emission, batch, span, weights)
            return starts.sum(axis=0), moves, statistics, lengths.reshape(2, count, -1)

        def best(offsets: Indices, path: segment.BestPath) -> tuple[Any, ...]:
            states, firsts, sizes = self._segments(path.sites)
            lengths, bounds = np.zeros((2, *self.durations.shape)), offsets - offsets[0]
            np.add.at(lengths, (np.isin(firsts + sizes, bounds).astype(int), states, sizes - 1), 1)
            weights = np.eye(count)[self._states(bounds[-1], path.sites)]
            statistics = settings.statistics(
                self.emission, batch, slice(*offsets[[0, -1]]), weights
            )
            return *path_moves(states, np.searchsorted(firsts, bounds), count), statistics, lengths

        totals, jobs = self._each_job(
            batch, best if settings.best_paths else expected, settings.best_paths
        )
        return Counts._make([totals, *map(sum, zip(*jobs, strict=True))])

    def _draw_path(self, length: int, generator: np.random.Generator) -> Indices:
        states = super()._draw_path(length, generator)
        sizes = draw_symbols([self.durations[:, None]], states, generator) + 1
        return np.repeat(states, np.diff(sizes.cumsum().clip(max=length), prepend=0))

    def _draw_posterior(self, batch: Batch, count: int, generator: np.random.Generator) -> Indices:
        size, width = batch.size, 2 * len(self.start)

        def draw(result: segment.Posterior) -> Indices:
            candidates = np.arange(size * width)[-width // 2 :]
            weights, path = result.probability[candidates], []
            while weights.any():
                path.append(site := generator.choice(candidates, p=weights / weights.sum()))
                candidates = np.arange(max(site - width * (self.durations.shape[1] + 1), 0), site)
                weights = result.predecessor_probability(candidates, np.full(len(candidates), site))
            return self._states(size, np.array(path[::-1]))

        jobs = self._each_job(batch, lambda _, result: [draw(result) for _ in range(count)], False)
        return np.array(jobs[1], np.int64).reshape(count, size)
