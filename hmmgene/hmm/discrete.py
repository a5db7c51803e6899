"""Emissions of symbols: categorical, and DNA given the bases before."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.engines.position import lanes
from hmmgene.engines.position.inference import Evidence, Lookup, for_kernel
from hmmgene.hmm import contexts
from hmmgene.hmm.alphabet import Alphabet
from hmmgene.hmm.checks import ModelError, ObservationError, distributions, logarithm
from hmmgene.hmm.emission import Emission, Update
from hmmgene.sequence import dna

BASES = Alphabet("base", 4, "ACGT")
_RANDOM_SPREAD = 4.0  # a gamma shape: random starts differ from the data's mix by about half


class _Symbols(Emission):
    """A distribution of symbols for each state and context."""

    per_state = ("probabilities",)
    probabilities: Floats
    alphabet: Alphabet

    def _with(self, probabilities: Floats) -> Self:
        return type(self)(probabilities, *(getattr(self, name) for name in self.shared))  # type: ignore[call-arg]

    @cached_property
    def _tables(self) -> list[Floats]:
        table = self.probabilities.reshape(self.states, -1, self.alphabet.size)
        return contexts.with_shorter_contexts(table)

    @cached_property
    def _log_table(self) -> Floats:
        return logarithm(contexts.flattened(self._tables, 1.0)).T.copy()

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._log_table, np.asarray)

    def log_likelihoods(self, x: Indices) -> Floats:
        return self._log_table[x]

    def evidence(self, x: Any) -> Evidence:
        return self._lookup.reading(x.__getitem__)

    def sample(self, states: Indices, generator: np.random.Generator) -> Indices:
        return contexts.draw_symbols(self._tables, states, generator)

    def statistics(self, x: Indices, weights: Floats) -> Floats:
        return tally(x, weights, len(self._log_table))

    def updated(self, statistics: Floats, update: Update) -> Self:
        """A word with a short context is shared among the words that it may have been."""
        tables, size = self._tables, self.alphabet.size
        parts = np.split(statistics.T, np.cumsum([table[0].size for table in tables]), axis=1)
        counts = parts[0]
        for shorter, table, part in zip(tables, tables[1:], parts[1:], strict=False):
            each = counts / np.maximum(size * shorter.reshape(self.states, -1), 1e-250)
            counts = part + np.tile(each, size) * table.reshape(self.states, -1)
        counts = counts.reshape(self.probabilities.shape)
        return self._with(update.probabilities("probabilities", counts, self.probabilities))

    def randomised(self, x: Indices, states: int, generator: np.random.Generator) -> Self:
        seen = np.bincount(x, minlength=len(self._log_table))[-1 - self.probabilities[0].size : -1]
        shape = states, *self.probabilities.shape[1:]
        drawn = (seen.reshape(shape[1:]) + 1) * generator.gamma(_RANDOM_SPREAD, size=shape)
        if states == self.states:
            drawn *= self.probabilities > 0
        return self._with(drawn / drawn.sum(axis=-1, keepdims=True))

    def parameter_count(self) -> int:
        return int(((self.probabilities > 0).sum(axis=-1) - 1).sum())


class Categorical(_Symbols):
    """`probabilities[state, symbol]`. Observations are numbers from 0, or names from `symbols`."""

    family, shared = "categorical", ("symbols",)

    def __init__(self, probabilities: ArrayLike, symbols: Iterable[Hashable] | None = None) -> None:
        self.probabilities = distributions("emission probabilities", probabilities, 2)
        self.states, size = self.probabilities.shape
        self.alphabet = Alphabet("symbol", size, symbols)
        self.symbols = self.alphabet.names

    def is_observation(self, item: Any) -> bool:
        return self.alphabet.is_item(item)

    def encode(self, x: Any) -> NDArray[Any]:
        return self.alphabet.encode(x)

    def sample(self, states: Indices, generator: np.random.Generator) -> Indices:
        return self.alphabet.as_numbers(super().sample(states, generator))

    def expectations(self) -> Floats:
        return self.probabilities


class DnaContext(_Symbols):
    """`probabilities[state, context, base]`, for the 4**order contexts in alphabetical order.

    Observations are letters, Biopython sequences or the numbers 0 to 3. N and the other IUPAC
    codes are missing, as is the number 4, and the bases after them have a shorter context.
    """

    family, alphabet = "dna", BASES

    def __init__(self, probabilities: ArrayLike) -> None:
        table = distributions("emission probabilities", probabilities)
        if table.ndim < 2 or table.shape[-1] != 4:
            wanted = "the shape (states, contexts, 4)"
            raise ModelError(f"DNA probabilities need {wanted}, not {table.shape}")
        self.states = len(table)
        self.probabilities = table.reshape(self.states, -1, 4)
        self.order = self.memory = contexts.order_of(self.probabilities.shape[1], 4, "each state")

    @classmethod
    def uniform(cls, states: int, order: int) -> Self:
        return cls(np.full((states, contexts.word_counts(4, order)[-1] // 4, 4), 0.25))

    def is_observation(self, item: Any) -> bool:
        return not hasattr(item, "__len__") or (isinstance(item, str) and len(item) == 1)

    def encode(self, x: Any) -> dna.Bases:
        return encode_dna(x)

    def in_context(self, values: dna.Bases, offsets: Indices) -> contexts.Words:
        return contexts.Words(values, offsets, 4, self.order)

    def forecast(self, x: dna.Bases, ahead: Floats, transitions: Floats) -> Floats:
        """Exact, by following the state and the context jointly."""
        known = x[max(len(x) - self.order, 0) :].tobytes().split(bytes([dna.UNKNOWN]))[-1]
        depth, result = len(known), np.empty((len(ahead), 4))
        joint = np.zeros((self.states, 4**depth))
        joint[:, sum(base * 4**age for age, base in enumerate(reversed(known)))] = ahead[0]
        for step in range(len(ahead)):
            words = joint[..., None] * self._tables[depth]
            result[step] = words.sum(axis=(0, 1))
            depth = min(depth + 1, self.order)
            joint = transitions.T @ words.reshape(self.states, -1, 4**depth).sum(axis=1)
        return result


def encode_dna(x: Any) -> dna.Bases:
    x = getattr(x, "seq", x)
    if not isinstance(x, str | bytes) and hasattr(x, "reverse_complement"):
        x = bytes(x)
    if not isinstance(x, str | bytes):
        return _ANY_BASE.encode(x).astype(np.uint8, copy=False).clip(max=np.uint8(dna.UNKNOWN))
    bases = dna.encode(x)
    if bases.max(initial=0) == dna.NOT_DNA:
        place = int(bases.argmax())
        raise ObservationError(f"unknown base {x[place : place + 1]!r} at position {place}")
    return bases


_ANY_BASE = Alphabet("base", 5, "ACGTN")


def tally(codes: NDArray[Any], weights: Floats, size: int) -> Floats:
    """(size, columns): the sum of the rows of `weights` that have each code."""
    counts = np.zeros((size, weights.shape[1]))
    _tally(for_kernel(codes, np.int64), for_kernel(weights), counts)
    return counts


@kernel
def _tally(codes: Indices, weights: Floats, counts: Floats) -> None:
    width = weights.shape[1]
    for position in range(len(codes)):
        lanes.add_row(counts, codes[position] * width, weights, position * width, width)
