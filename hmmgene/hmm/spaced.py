"""Observations at uneven positions, such as CpGs along a chromosome.

The chain still moves once for each unit of position, so a distance d has the transitions to the
power d. The engine knows only one matrix of transitions. It therefore runs on pairs (the state at
the previous observation, the state at this one), and the distance's matrix joins the evidence.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.engines.position.inference import (
    Chain,
    Computed,
    Evidence,
    Path,
    Posterior,
    Stream,
    Summarise,
    Summary,
    Trellis,
    Where,
    for_kernel,
)
from hmmgene.hmm import checks, ladder
from hmmgene.hmm.checks import ModelError, ObservationError
from hmmgene.hmm.discrete import tally

# For each observation, the rung of `ladder` for the distance from the one before it.
# Rung 0 marks the first observation of a sequence.
Distances = NDArray[np.int16]

MAX_STATES = 20  # time grows with their cube, and memory with their square


class Spaced:
    """A sequence whose `observations` lie at ascending whole `positions`.

    It means the same as a plain sequence with a missing observation at every other position.
    """

    def __init__(self, positions: ArrayLike, observations: Any) -> None:
        given = np.asarray(positions)
        if given.shape != (len(observations),):
            sizes = f"{len(observations)} observations, but the positions have the shape"
            raise ObservationError(f"there are {sizes} {given.shape}")
        is_real = given.dtype.kind in "iuf"
        if not (is_real and (abs(given) < ladder.TOP // 2).all() and (given % 1 == 0).all()):
            raise ObservationError("positions must be whole numbers; choose a smaller unit")
        self.positions, self.observations = given.astype(np.int64), observations
        if len(wrong := np.flatnonzero(np.diff(self.positions) <= 0)):
            before, after = self.positions[wrong[0] : wrong[0] + 2]
            raise ObservationError(f"positions must ascend, but {after} follows {before}")

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, span: slice) -> "Spaced":
        return Spaced(self.positions[span], self.observations[span])


def distances_between(positions: Indices, offsets: Indices) -> Distances:
    """For sequences laid end to end, of which each has ascending positions."""
    steps = np.diff(positions, prepend=0)
    steps[offsets[offsets < len(steps)]] = 0
    return ladder.nearest_rungs(steps)


class SpacedTrellis(Trellis):
    """Its results are for single states, like those of the engine's own trellis."""

    def __init__(
        self,
        start: Floats,
        transitions: Floats,
        evidence: Evidence,
        distances: Distances,
        offsets: Indices,
        threads: int,
    ) -> None:
        self._states = states = len(start)
        if states > MAX_STATES:
            raise ModelError(f"uneven positions allow {MAX_STATES} states, not {states}")
        self._transitions, self._distances = transitions, distances
        self._used = np.flatnonzero(np.bincount(distances, minlength=1))
        self._powers = np.zeros((self._used[-1] + 1 if len(distances) else 0, states, states))
        self._powers[self._used] = matrix_powers(transitions, ladder.RUNGS[self._used])
        log_powers = checks.logarithm(self._powers)

        def of_pairs(where: Where) -> Floats:
            logs = for_kernel(evidence.log_likelihoods(where))
            pair_logs = np.empty((len(logs), states, states))
            _add_moves(logs, for_kernel(distances[where], np.int16), log_powers, pair_logs)
            return pair_logs.reshape(len(logs), -1)

        # A pair leads to those that begin with its second state, and a sequence opens with twins.
        earlier, later = np.divmod(np.arange(states * states), states)
        chain = Chain(np.diag(start).ravel(), later[:, None] == earlier)
        super().__init__(chain, Computed(of_pairs), offsets, threads)

    def _current(self, pairs: Floats) -> Floats:
        """(positions, states) probabilities from those of the pairs."""
        current = np.zeros((len(pairs), self._states))
        _sum_over_earlier(pairs.reshape(-1, self._states, self._states), current)
        return current

    def _current_logs(self, pair_logs: Floats) -> Floats:
        square = pair_logs.reshape(*pair_logs.shape[:-1], self._states, self._states)
        return np.asarray(np.logaddexp.reduce(square, axis=-2))

    def pair_posterior(self) -> Posterior:
        """(positions - 1, from, to), for one sequence."""
        totals, pairs = super().posterior()
        return Posterior(totals, pairs[1:].reshape(-1, self._states, self._states))

    def final(self) -> tuple[Floats, Floats]:
        totals, last = super().final()
        return totals, self._current_logs(last)

    def filter(self, *, logs: bool = False) -> Posterior:
        totals, pairs = super().filter(logs=logs)
        return Posterior(totals, self._current_logs(pairs) if logs else self._current(pairs))

    def posterior(self) -> Posterior:
        out = np.empty((len(self._distances), self._states))
        summary = self.summarise(out.__setitem__)
        return Posterior(summary.log_likelihoods, out)

    def stream(self) -> Stream:
        return super().stream().converted(self._current)

    def viterbi(self, dtype: DTypeLike = np.int64) -> Path:
        pairs, scores = super().viterbi(np.int16)
        return Path((pairs % self._states).astype(dtype), scores)

    def sample(self, generator: np.random.Generator) -> Path:
        pairs, totals = super().sample(generator)
        return Path(pairs % self._states, totals)

    def summarise(
        self,
        summarise: Summarise,
        combine: Callable[[Iterator[Any]], Any] = list,
        *,
        counts: bool = False,
        weights: Floats | None = None,
    ) -> Summary:
        by_distance = np.zeros((len(self._powers), self._states**2))

        def visit(span: slice, pairs: Floats) -> tuple[Any, Any]:
            used = tally(self._distances[span], pairs, len(by_distance)) if counts else 0.0
            return summarise(span, self._current(pairs)), used

        def collect(results: Iterator[tuple[Any, Any]]) -> Iterator[Any]:
            by_distance.fill(0.0)
            for result, used in results:
                np.add(by_distance, used, out=by_distance)
                yield result

        summary = super().summarise(visit, lambda each: combine(collect(each)), weights=weights)
        if not counts:
            unused = np.zeros((self._states,) * 2)
            return Summary(summary.log_likelihoods, summary.result, unused[0], unused)
        return Summary(summary.log_likelihoods, summary.result, *self._unit_counts(by_distance))

    def path_counts(self, path: Indices) -> tuple[Floats, Floats]:
        """The starts and the expected transitions of paths that are known at the observations."""
        earlier = np.where(self._distances > 0, np.roll(path, 1), path)
        cells = np.ravel_multi_index((self._distances, earlier, path), self._powers.shape)
        return self._unit_counts(np.bincount(cells, minlength=self._powers.size).astype(float))

    def _unit_counts(self, by_distance: Floats) -> tuple[Floats, Floats]:
        """From counts of pairs at each distance: the starts, and the transitions of single steps.

        A transition's expected count is its probability times the log-likelihood's derivative. For
        the power d of T with the derivative G, that is the upper right block of [[T', G], [0, T']]
        to the power d.
        """
        size, pairs = self._states, by_distance.reshape(self._powers.shape)
        used = self._used[self._used > 0]
        powers = self._powers[used]
        derivatives = np.divide(pairs[used], powers, np.zeros_like(powers), where=powers > 0)
        blocks = np.zeros((len(used), 2 * size, 2 * size))
        blocks[:, :size, :size] = blocks[:, size:, size:] = self._transitions.T
        blocks[:, :size, size:] = derivatives
        summed = matrix_powers(blocks, ladder.RUNGS[used], stochastic=False)[:, :size, size:]
        return pairs[0].diagonal().copy(), self._transitions * summed.sum(axis=0)


def matrix_powers(matrices: Floats, exponents: Indices, *, stochastic: bool = True) -> Floats:
    """One matrix, or one for each exponent, to each of the exponents.

    Rows of `stochastic` matrices are normalised on the way, as each squaring doubles their error.
    """
    size = matrices.shape[-1]
    powers, square = np.tile(np.eye(size), (len(exponents), 1, 1)), matrices
    for bit in range(int(exponents.max(initial=0)).bit_length()):
        has_bit = (exponents >> bit) & 1 > 0
        powers[has_bit] = powers[has_bit] @ (square if square.ndim == 2 else square[has_bit])
        square = square @ square
        if stochastic:
            square /= square.sum(axis=-1, keepdims=True)
    return powers


@kernel
def _add_moves(logs: Floats, distances: Distances, log_powers: Floats, pair_logs: Floats) -> None:
    for step in range(len(logs)):
        rung = np.uint64(distances[step])
        for earlier in range(logs.shape[1]):
            for state in range(logs.shape[1]):
                pair_logs[step, earlier, state] = (
                    log_powers[rung, earlier, state] + logs[step, state]
                )


@kernel
def _sum_over_earlier(pairs: Floats, current: Floats) -> None:
    for step in range(len(pairs)):
        for earlier in range(pairs.shape[1]):
            for state in range(pairs.shape[2]):
                current[step, state] += pairs[step, earlier, state]
