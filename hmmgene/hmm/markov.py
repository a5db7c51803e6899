"""Markov chains over symbols that are seen, of any order."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import checks, contexts
from hmmgene.hmm.alphabet import Alphabet
from hmmgene.hmm.checks import ImpossibleSequenceError, ModelError, Seed
from hmmgene.hmm.data import as_sequences, joined
from hmmgene.hmm.discrete import BASES, encode_dna

_PIECE = 1 << 20
_MAX_STATIONARY_CONTEXTS = 4**6


class MarkovChain:
    """`transitions[context, symbol]`, with the contexts of `order` symbols in sorted order.

    `start` is the first symbol's distribution, uniform by default. With the symbols "ACGT",
    lower case is read as upper case, and N and the other IUPAC codes as missing. A missing
    symbol adds nothing to a score, and the chain starts afresh after it.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        start: ArrayLike | None = None,
        symbols: Iterable[Hashable] | None = None,
    ) -> None:
        table = checks.distributions("transitions", transitions)
        size = table.shape[-1] if table.ndim else 1
        self.transitions = table.reshape(-1, size)
        self.order = contexts.order_of(len(self.transitions), size, "transitions")
        self.alphabet = Alphabet("symbol", size, symbols)
        self.symbols = self.alphabet.names
        self._tables = contexts.with_shorter_contexts(self.transitions)
        if start is not None and not self.order and size > 1:
            raise ModelError("a chain of order 0 has no separate start")
        if self.order:
            first = checks.distributions(
                "start", np.full(size, 1 / size) if start is None else start
            )
            checks.require_shape("start", first, (size,), "to match the transitions")
            self._tables[0] = first[None]

    @property
    def start(self) -> Floats:
        return np.asarray(self._tables[0][0])

    @classmethod
    def from_counts(
        cls,
        counts: ArrayLike,
        symbols: Iterable[Hashable] | None = None,
        *,
        pseudocount: float = 0.0,
    ) -> Self:
        """From `counts[context, symbol]`. A context that was never seen predicts all alike."""
        table = checks.non_negative("counts", counts) + checks.non_negative(
            "pseudocount", pseudocount
        )
        return cls(_normalised(table, np.array(1 / table.shape[-1]), 0.0), None, symbols)

    @classmethod
    def fit(
        cls,
        sequences: Any,
        symbols: int | Iterable[Hashable],
        order: int = 1,
        *,
        pseudocount: float = 0.0,
        interpolation: float = 0.0,
    ) -> Self:
        """Count the words of one sequence or of many. `symbols` are names, or their number.

        `interpolation` makes the order variable: each context leans on the next shorter one as
        if on that many observations, so long contexts matter only where they are common.
        """
        names = None if isinstance(symbols, int | np.integer) else tuple(symbols)
        size = checks.whole_number("symbols", symbols if names is None else len(names), 1)
        checks.non_negative("pseudocount and interpolation", [pseudocount, interpolation])
        sizes = contexts.word_counts(size, order)
        chain = cls(np.full((sizes[-1] // size, size), 1 / size), None, names)
        seen = np.zeros(sizes.sum() + 1)
        for codes in chain._codes(as_sequences(sequences, chain.alphabet.is_item)[0]):
            seen += np.bincount(codes, minlength=len(seen))
        counts = np.split(seen, sizes.cumsum())[:-1]
        for depth in range(order, 0, -1):
            counts[depth - 1] += counts[depth].reshape(size, -1).sum(axis=0)
        tables, prior = [], np.full((1, size), 1 / size)
        for table in counts:
            tables.append(_normalised(table.reshape(-1, size) + pseudocount, prior, interpolation))
            prior = np.tile(tables[-1], (size, 1))
        chain._tables = [checks.numbers("transitions", table) for table in tables]
        chain.transitions = chain._tables[-1]
        return chain

    def _codes(self, sequences: list[Any]) -> Iterator[Indices]:
        encode = encode_dna if self.symbols == BASES.names else self.alphabet.encode
        words = contexts.Words(*joined(encode, sequences), self.alphabet.size, self.order)
        return (words[first : first + _PIECE] for first in range(0, len(words), _PIECE))

    def log_probabilities(self, x: Any) -> Floats:
        """Of each symbol, given those before it; -inf where the chain rules it out."""
        table = checks.logarithm(contexts.flattened(self._tables, 1.0))
        return np.concatenate([[], *(table[codes] for codes in self._codes([x]))])

    def log_probability(self, x: Any) -> float:
        logs = self.log_probabilities(x)
        if (total := float(logs.sum())) == -np.inf:
            cause = f"the symbol at position {logs.argmin()} has probability zero"
            raise ImpossibleSequenceError(f"the sequence is impossible: {cause}")
        return total

    def log_odds(self, x: Any, other: "MarkovChain") -> float:
        """In nats; positive if this chain explains `x` better than the other."""
        if (self.alphabet.size, self.symbols) != (other.alphabet.size, other.symbols):
            raise ModelError("the two chains have different symbols")
        return self.log_probability(x) - other.log_probability(x)

    def n_step(self, steps: int) -> Floats:
        """For each context, the distribution of the symbol that comes `steps` later."""
        size, table = self.alphabet.size, self.transitions
        if self.order == 1:
            return matrix_power(table, checks.whole_number("steps", steps))
        ahead = table
        for _ in range(checks.whole_number("steps", steps, 1) - 1 if self.order else 0):
            following = ahead.reshape(-1, size, size)
            ahead = np.einsum("ocs,cst->oct", table.reshape(size, -1, size), following)
        return ahead.reshape(table.shape)

    def stationary(self) -> Floats:
        """Each symbol's share in the long run."""
        count, size = self.transitions.shape
        if count > _MAX_STATIONARY_CONTEXTS:
            raise ModelError(f"the limit here is {_MAX_STATIONARY_CONTEXTS:,} contexts")
        moves, words = np.zeros((count, count)), np.arange(count * size)
        np.add.at(moves, (words // size, words % count), self.transitions.ravel())
        return stationary(moves) @ self.transitions

    def sample(self, length: int, seed: Seed = None) -> NDArray[Any]:
        """Symbols as numbers; `alphabet.decode` names them."""
        only_state = np.zeros(checks.whole_number("length", length), np.int64)
        tables = [table[None] for table in self._tables]
        codes = contexts.draw_symbols(tables, only_state, np.random.default_rng(seed))
        return self.alphabet.as_numbers(codes)

    def __repr__(self) -> str:
        return f"<MarkovChain: order {self.order}, {self.alphabet.size} symbols>"


def _normalised(counts: Floats, prior: Floats, strength: float) -> Floats:
    weights = counts + prior * np.where(counts.any(axis=-1, keepdims=True), strength, 1.0)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def matrix_power(transitions: Floats, steps: int) -> Floats:
    """Normalised on the way, as rounding errors would double with each squaring."""
    result = np.eye(len(transitions))
    for bit in f"{steps:b}":
        result = result @ result @ transitions if bit == "1" else result @ result
        result /= result.sum(axis=1, keepdims=True)
    return result


def stationary(transitions: Floats) -> Floats:
    edges = transitions > 0
    state, ahead = 0, _reached(edges, 0)
    while (escapes := ahead & ~(behind := _reached(edges.T, state))).any():
        state = int(np.flatnonzero(escapes)[-1])
        ahead = _reached(edges, state)
    if not behind.all():
        raise ModelError("the stationary distribution is not unique: it depends on the start")
    # Leaving rates are summed and not taken from 1, which would lose the smallest of them.
    flow = transitions[np.ix_(ahead, ahead)].T.copy()
    np.fill_diagonal(flow, 0.0)
    np.fill_diagonal(flow, -flow.sum(axis=0))
    flow[0] = 1.0
    flow /= abs(flow).max(axis=1, keepdims=True)
    shares = np.zeros(len(transitions))
    shares[ahead] = np.linalg.solve(flow, np.eye(1, len(flow))[0]).clip(0)
    return np.asarray(shares / shares.sum())


def _reached(edges: NDArray[np.bool_], state: int) -> NDArray[np.bool_]:
    reached = front = np.arange(len(edges)) == state
    while (front := edges[front].any(axis=0) & ~reached).any():
        reached = reached | front
    return reached
