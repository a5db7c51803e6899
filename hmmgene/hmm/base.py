"""What hidden Markov and hidden semi-Markov models share: parameters, decoding and learning."""

import bisect
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.threads import available_threads
from hmmgene.engines.position.inference import Path, Posterior
from hmmgene.hmm import checks, learning
from hmmgene.hmm.alphabet import Alphabet
from hmmgene.hmm.checks import ImpossibleSequenceError, ModelError, ObservationError, Seed
from hmmgene.hmm.contexts import draw_symbols
from hmmgene.hmm.data import Batch, as_sequences
from hmmgene.hmm.emission import Emission
from hmmgene.hmm.learning import Counts, FitSettings, History


class Model(ABC):
    """Models never change: fitting returns a new one. All logarithms are natural.

    A method's `threads` replaces the model's own for that call.
    """

    parts: tuple[str, ...] = ("start", "transitions", "emissions")  # that fitting updates
    history: History | None = None  # of the fit that made this model

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emission: Emission,
        states: Iterable[Hashable] | None = None,
        *,
        threads: int | None = None,
    ) -> None:
        self.start = checks.distributions("start", start, 1)
        self.transitions = checks.distributions("transitions", transitions, 2)
        count = len(self.start)
        checks.require_shape("transitions", self.transitions, (count, count), "to match start")
        if not isinstance(emission, Emission):
            raise ModelError("the emission must be an Emission, such as Categorical(probabilities)")
        if emission.states != count:
            raise ModelError(f"the emission has {emission.states} states, but start has {count}")
        self.emission, self.alphabet = emission, Alphabet("state", count, states)
        self.states = self.alphabet.names
        self._threads = None if threads is None else checks.whole_number("threads", threads, 1)

    @property
    def threads(self) -> int:
        return self._threads or available_threads()

    def replace(self, **changes: Any) -> Self:
        """A model with some of the constructor's arguments changed."""
        return type(self)(**self._arguments() | changes)

    def _arguments(self) -> dict[str, Any]:
        names = "start", "transitions", "emission", "states"
        return {name: getattr(self, name) for name in names} | {"threads": self._threads}

    def state_names(self, path: Iterable[int]) -> list[Any]:
        return self.alphabet.decode(path)

    def log_likelihood(
        self, x: Any, *, allow_impossible: bool = False, threads: int | None = None
    ) -> float:
        """An impossible sequence raises an error, or gives -inf if that is allowed."""
        totals = self.log_likelihoods([x], allow_impossible=allow_impossible, threads=threads)
        return float(totals[0])

    def log_likelihoods(
        self,
        sequences: Iterable[Any],
        *,
        allow_impossible: bool = False,
        threads: int | None = None,
    ) -> Floats:
        """One for each sequence."""
        batch = self._batch(sequences, threads)
        totals = self.score_batch(batch)
        return totals if allow_impossible else self.require_possible(batch, totals)

    def posterior(self, x: Any, *, threads: int | None = None) -> Floats:
        """(T, states): each state's probability at each step, given the whole sequence."""
        return np.asarray(self.posteriors([x], threads=threads)[0])

    def posteriors(self, sequences: Iterable[Any], *, threads: int | None = None) -> Any:
        """A list of `posterior`s or, for the rows of an array, a (sequences, T, states) array."""
        batch = self._batch(sequences, threads)
        totals, probability = self.smooth_batch(batch)
        self.require_possible(batch, totals)
        return batch.split(probability)

    def posterior_path(self, x: Any, *, threads: int | None = None) -> Indices:
        """The most probable state at each step. Unlike Viterbi's, the path may be impossible."""
        return np.asarray(self.posterior(x, threads=threads).argmax(axis=1))

    def viterbi(self, x: Any, *, threads: int | None = None) -> tuple[Indices, float]:
        """The most probable path, and the log-probability of it together with `x`."""
        paths, scores = self.viterbi_paths([x], threads=threads)
        return paths[0], float(scores[0])

    def viterbi_paths(
        self, sequences: Iterable[Any], *, threads: int | None = None
    ) -> tuple[Any, Floats]:
        """The paths, in a list or an array as with `posteriors`, and their log-probabilities."""
        batch = self._batch(sequences, threads)
        states, scores = self.decode_batch(batch)
        return batch.split(states), self.require_possible(batch, scores)

    def sample(self, length: int, seed: Seed = None) -> tuple[Indices, NDArray[Any]]:
        """A path of states, and the observations that it emits."""
        generator = np.random.default_rng(seed)
        states = self._draw_path(checks.whole_number("length", length), generator)
        return states, self.emission.sample(states, generator)

    def sample_posterior(
        self, x: Any, count: int = 1, seed: Seed = None, *, threads: int | None = None
    ) -> Indices:
        """(count, T): paths drawn in proportion to their probability given `x`."""
        batch, generator = self._batch([x], threads), np.random.default_rng(seed)
        self.require_possible(batch, self.score_batch(batch))
        return self._draw_posterior(batch, checks.whole_number("count", count, 1), generator)

    def fit(
        self,
        sequences: Any,
        iterations: int = 100,
        *,
        tolerance: float = 1e-4,
        method: Literal["baum-welch", "viterbi"] = "baum-welch",
        labels: Any = None,
        pseudocount: float | Mapping[str, ArrayLike] = 0.0,
        frozen: Collection[str] = (),
        restarts: int = 0,
        seed: Seed = 0,
        threads: int | None = None,
    ) -> Self:
        """A new model fitted to one sequence or a list of them, with its `history`.

        It stops early when an iteration changes the log-likelihood by less than `tolerance`.
        `restarts` random starting points compete with this model's own parameters.
        """
        listed, single = as_sequences(sequences, self.emission.is_observation)
        batch = self._batch(listed, threads)
        if labels is not None:
            batch = batch.labelled(self.alphabet, [labels] if single else list(labels))
        settings = FitSettings.checked(
            self.parts, self.emission, iterations, tolerance, method, pseudocount, frozen
        )
        return self.fit_batch(batch, settings, restarts, seed)

    def parameter_count(self) -> int:
        """The free parameters; zeros are structure, and do not count."""
        moves = np.count_nonzero(self.start) + np.count_nonzero(self.transitions)
        return int(moves) - 1 - len(self.start) + self.emission.parameter_count()

    def bic(self, sequences: Any, *, threads: int | None = None) -> float:
        """The Bayesian information criterion: lower is better."""
        batch = self._batch(as_sequences(sequences, self.emission.is_observation)[0], threads)
        total = self.require_possible(batch, self.score_batch(batch)).sum()
        return float(self.parameter_count() * np.log(max(batch.size, 1)) - 2 * total)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.start)} states, {type(self.emission).__name__}>"

    # The rest serves learning and `hmmgene segment`, which hold their data as a Batch.

    def _batch(self, sequences: Iterable[Any], threads: int | None) -> Batch:
        return Batch.of(self.emission, sequences, threads)

    def fit_batch(
        self, batch: Batch, settings: FitSettings, restarts: int = 0, seed: Seed = 0
    ) -> Self:
        def step(model: Self) -> tuple[float, Self]:
            counts = model.count_batch(batch, settings)
            total = model.require_possible(batch, counts.log_likelihoods).sum()
            return float(total), model.updated(counts, settings)

        if not batch.size:
            raise ObservationError("there are no observations to learn from")
        generators = np.random.default_rng(seed).spawn(checks.whole_number("restarts", restarts))
        starts = [self, *(self.randomised(batch, settings.frozen, each) for each in generators)]
        fitted = [learning.until_converged(model, step, settings) for model in starts]
        return max(fitted, key=lambda one: one.score_batch(batch).sum()) if restarts else fitted[0]

    def require_possible(self, batch: Batch, totals: Floats) -> Floats:
        if totals.min() > -np.inf:
            return totals
        index = int(totals.argmin())
        which = f"sequence {index}" if len(batch) > 1 else "the sequence"
        which += " with these labels" if batch.labels else ""
        raise ImpossibleSequenceError.at(index, self._dead_end(batch, index), which)

    def _dead_end(self, batch: Batch, index: int) -> int:
        """The first position of an impossible sequence that no path gets past."""
        first, end = batch.offsets[index : index + 2].tolist()

        def is_impossible(last: int) -> bool:
            prefix = dataclasses.replace(batch, offsets=np.array([first, last + 1]), weights=None)
            return bool(self.score_batch(prefix)[0] == -np.inf)

        reach = 1  # most dead ends come early, and each try costs the length of its prefix
        while first + reach < end and not is_impossible(first + reach - 1):
            reach *= 4
        candidates = range(first, min(first + reach, end) - 1)
        return bisect.bisect_left(candidates, True, reach // 4, key=is_impossible)

    def updated(self, counts: Counts, settings: FitSettings) -> Self:
        return self.replace(**self._updates(counts, settings))

    def _updates(self, counts: Counts, settings: FitSettings) -> dict[str, Any]:
        changes: dict[str, Any] = {
            name: settings.update(name).probabilities(
                name, getattr(counts, name), getattr(self, name)
            )
            for name in ("start", "transitions")
        }
        if isinstance(counts.emissions, np.ndarray):
            changes["emission"] = self.emission.updated(
                counts.emissions, settings.update("emissions")
            )
        return changes

    def randomised(
        self, batch: Batch, frozen: Collection[str], generator: np.random.Generator
    ) -> Self:
        """A starting point with the same zeros and frozen parameters."""
        count, changes = len(self.start), dict[str, Any]()
        stay = np.eye(count) * count * 10 ** generator.uniform(-1, 1.5)
        moves = generator.uniform(0.2, 1.8, (count, count)) + stay
        for name, drawn in ("start", np.ones(count)), ("transitions", moves):
            if name not in frozen:
                drawn *= getattr(self, name) > 0
                changes[name] = drawn / drawn.sum(axis=-1, keepdims=True)
        if "emissions" not in frozen:
            drawn_emission = self.emission.randomised(
                batch.sample(self.emission, generator), count, generator
            )
            changes["emission"] = drawn_emission.keeping(self.emission, frozen)
        return self.replace(**changes)

    @abstractmethod
    def score_batch(self, batch: Batch) -> Floats: ...

    @abstractmethod
    def smooth_batch(self, batch: Batch) -> Posterior: ...

    @abstractmethod
    def decode_batch(self, batch: Batch) -> Path: ...

    @abstractmethod
    def count_batch(self, batch: Batch, settings: FitSettings) -> Counts: ...

    def _draw_path(self, length: int, generator: np.random.Generator) -> Indices:
        tables = [self.start[None, None], self.transitions[None]]
        return draw_symbols(tables, np.zeros(length, np.int64), generator)

    @abstractmethod
    def _draw_posterior(
        self, batch: Batch, count: int, generator: np.random.Generator
    ) -> Indices: ...
