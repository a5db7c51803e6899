"""The hidden Markov model, on the per-position engine."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.engines.position.inference import (
    Chain,
    Computed,
    Evidence,
    Path,
    Posterior,
    Trellis,
    Where,
)
from hmmgene.hmm import checks, markov
from hmmgene.hmm.base import Model
from hmmgene.hmm.checks import ImpossibleSequenceError, ObservationError, Seed
from hmmgene.hmm.data import Batch, as_sequences
from hmmgene.hmm.emission import Emission
from hmmgene.hmm.learning import Counts, FitSettings, path_moves
from hmmgene.hmm.spaced import Spaced, SpacedTrellis


class HMM(Model):
    """`start[state]`, `transitions[from, to]` and an emission family; `states` are names.

    `threads` defaults to every CPU that the process may use, and never changes a result.
    """

    @classmethod
    def _uniform(cls, emission: Emission, states: Iterable[Hashable] | None, **more: Any) -> Self:
        even = np.full((emission.states,) * 2, 1 / emission.states)
        return cls(even[0], even, emission, states, **more)

    @classmethod
    def from_labels(
        cls,
        emission: Emission,
        sequences: Any,
        labels: Any,
        states: Iterable[Hashable] | None = None,
        *,
        pseudocount: Any = 0.0,
        threads: int | None = None,
    ) -> Self:
        """Supervised counts. `emission` gives the family and the number of states."""
        blank = cls._uniform(emission, states)
        return blank.fit(sequences, labels=labels, pseudocount=pseudocount, threads=threads)

    @classmethod
    def random(cls, like: Emission, states: int, sequences: Any, seed: Seed = 0) -> Self:
        """A starting point for `fit`, with any number of states in the family of `like`."""
        batch = Batch.of(like, as_sequences(sequences, like.is_observation)[0])
        generator, count = np.random.default_rng(seed), checks.whole_number("states", states, 1)
        emission = like.randomised(batch.sample(like, generator), count, generator)
        return cls._uniform(emission, None).randomised(batch, ["emissions"], generator)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.start, self.transitions)

    def trellis(self, batch: Batch, *, may_cut_short: bool = True) -> Trellis:
        """Unless `may_cut_short`, a sequence gives the same bits whether alone or in a batch."""
        return self._trellis(
            batch, batch.evidence(self.emission), may_cut_short and len(batch) == 1
        )

    def _trellis(self, batch: Batch, evidence: Evidence, alone: bool) -> Trellis:
        threads = batch.threads or self.threads
        if batch.distances is None:
            return Trellis(self.chain, evidence, batch.offsets, threads, alone)
        parts = self.start, self.transitions, evidence, batch.distances, batch.offsets
        return SpacedTrellis(*parts, threads)

    def filter(self, x: Any, *, threads: int | None = None) -> Floats:
        """(T, states): each state's probability at each step, given the steps up to it."""
        batch = self._batch([x], threads)
        totals, probability = self.trellis(batch).filter()
        self.require_possible(batch, totals)
        return probability

    def online_filter(self, *, threads: int | None = None) -> "OnlineFilter":
        return OnlineFilter(self if threads is None else self.replace(threads=threads))

    def posterior_pieces(self, x: Any, *, threads: int | None = None) -> Iterator[Floats]:
        """The rows of `posterior(x)`, a few megabytes at a time."""
        batch = self._batch([x], threads)
        stream = self.trellis(batch).stream()
        self.require_possible(batch, stream.log_likelihoods)
        return stream.map(lambda _, piece: piece)

    def posterior_path(self, x: Any, *, threads: int | None = None) -> Indices:
        batch = self._batch([x], threads)
        summary = self.trellis(batch).summarise(lambda _, piece: piece.argmax(axis=1))
        self.require_possible(batch, summary.log_likelihoods)
        return np.concatenate([np.zeros(0, np.int64), *summary.result])

    def pairwise_posterior(self, x: Any, *, threads: int | None = None) -> Floats:
        """(T - 1, from, to): the probability of each transition at each step."""
        batch = self._batch([x], threads)
        if isinstance(trellis := self.trellis(batch), SpacedTrellis):
            totals, pairs = trellis.pair_posterior()
            self.require_possible(batch, totals)
            return pairs
        later = self.posterior(x, threads=threads)[1:, None, :]
        earlier = trellis.filter(logs=True).probability[:-1, :, None]
        pairs = earlier + self.chain.log_transitions
        pairs -= pairs.max(axis=1, keepdims=True).clip(-1e300)
        np.exp(pairs, out=pairs)
        pairs *= later / pairs.sum(axis=1, keepdims=True).clip(1.0)
        return pairs

    def predict_states(self, x: Any, steps: int = 1, *, threads: int | None = None) -> Floats:
        """(steps, states): the distribution of the state at each step after `x`."""
        batch, ahead = self._batch([x], threads), [self.start]
        if batch.size:
            totals, last = self.trellis(batch).final()
            self.require_possible(batch, totals)
            ahead = [np.exp(last) @ self.transitions]
        for _ in range(checks.whole_number("steps", steps, 1) - 1):
            ahead.append(ahead[-1] @ self.transitions)
        return np.array(ahead)

    def predict_observations(self, x: Any, steps: int = 1, *, threads: int | None = None) -> Floats:
        """For each step after `x`, the distribution of symbols or else the mean observation."""
        ahead = self.predict_states(x, steps, threads=threads)
        seen = self.emission.encode(x.observations if isinstance(x, Spaced) else x)
        return self.emission.forecast(seen, ahead, self.transitions)

    def n_step(self, steps: int) -> Floats:
        """The transitions over several steps."""
        return markov.matrix_power(self.transitions, checks.whole_number("steps", steps))

    def stationary(self) -> Floats:
        """Each state's share in the long run."""
        return markov.stationary(self.transitions)

    def score_batch(self, batch: Batch) -> Floats:
        return self.trellis(batch).log_likelihoods()

    def smooth_batch(self, batch: Batch) -> Posterior:
        return self.trellis(batch).posterior()

    def decode_batch(self, batch: Batch) -> Path:
        return self.trellis(batch).viterbi()

    def count_batch(self, batch: Batch, settings: FitSettings) -> Counts:
        if settings.best_paths:
            path, scores = (trellis := self.trellis(batch)).viterbi()
            if isinstance(trellis, SpacedTrellis):
                moves = trellis.path_counts(path)
            else:
                moves = path_moves(path, batch.offsets, len(self.start))
            return Counts(scores, *moves, settings.path_statistics(self.emission, batch, path))
        summary = self.trellis(batch).summarise(
            lambda span, piece: settings.statistics(self.emission, batch, span, piece),
            sum,
            counts=True,
            weights=batch.weights,
        )
        totals, statistics, starts, transitions = summary
        return Counts(totals, starts, transitions, statistics)

    def _draw_posterior(self, batch: Batch, count: int, generator: np.random.Generator) -> Indices:
        evidence, size = batch.evidence(self.emission), batch.size

        def repeated(where: Where) -> Floats:
            places = np.arange(where.start, where.stop) if isinstance(where, slice) else where
            distinct, back = np.unique(places % size, return_inverse=True)
            return evidence.log_likelihoods(distinct).take(back, axis=0)

        distances = None if batch.distances is None else np.tile(batch.distances, count)
        copies = dataclasses.replace(
            batch, offsets=np.arange(count + 1) * size, distances=distances
        )
        trellis = self._trellis(copies, Computed(repeated) if count > 1 else evidence, False)
        return trellis.sample(generator).states.reshape(count, size)


class OnlineFilter:
    """Filters a sequence that arrives in pieces, with the same results as in one."""

    def __init__(self, model: HMM) -> None:
        self.log_likelihood, self.steps = 0.0, 0
        self._model, self._chain = model, model.chain
        self._recent: ArrayLike | None = None

    def update(self, piece: Any) -> Floats:
        """(len(piece), states). A piece that is refused leaves the filter as it was."""
        model, emission = self._model, self._model.emission
        if isinstance(piece, Spaced):
            raise ObservationError("an online filter needs every step; write None for those unseen")
        values = new = emission.encode(piece)
        if not len(new):
            return np.zeros((0, emission.states))
        if self._recent is not None:
            values = np.concatenate([self._recent, new])
        x = emission.in_context(values, np.array([0, len(values)]))[len(values) - len(new) :]
        trellis = Trellis(self._chain, emission.evidence(x), [0, len(new)], model.threads)
        (total,), logs = trellis.filter(logs=True)
        if total == -np.inf:
            position = self.steps + int((logs.max(axis=1) == -np.inf).argmax())
            raise ImpossibleSequenceError.at(0, position)
        moves = model.chain.log_transitions
        self._chain = model.chain.starting(np.logaddexp.reduce(logs[-1, :, None] + moves))
        self._recent = values[max(len(values) - emission.memory, 0) :].copy()
        self.log_likelihood, self.steps = self.log_likelihood + float(total), self.steps + len(new)
        return np.exp(logs)
