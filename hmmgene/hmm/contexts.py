"""Symbols together with the few before them, for Markov chains and context emissions.

A model of order k has k + 1 tables, as the first symbols of a sequence, and those after a
missing one, have shorter contexts. Table m has a row for each context of m symbols, oldest
first, and a column for each symbol. A word's code is its place in all the tables laid end to end.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.engines.position.inference import Where, for_kernel
from hmmgene.hmm.checks import ModelError, whole_number

MAX_WORDS = 4**11


def word_counts(symbols: int, order: int) -> Indices:
    """The size of each table."""
    if max(symbols, 2) ** (min(whole_number("order", order), 99) + 1) > MAX_WORDS:
        raise ModelError(f"order {order} needs more than the limit of {MAX_WORDS:,} parameters")
    return symbols ** np.arange(1, order + 2)


def order_of(contexts: int, symbols: int, name: str) -> int:
    order = round(np.log(contexts) / np.log(max(symbols, 2)))
    if symbols**order != contexts:
        sizes = f"1, {symbols}, {symbols**2}, ..."
        raise ModelError(f"{name} needs a row for each context ({sizes}), but has {contexts}")
    return int(order)


def with_shorter_contexts(table: Floats) -> list[Floats]:
    """All tables, from the last one: an unknown oldest symbol is equally likely to be any."""
    *states, contexts, symbols = table.shape
    if contexts == 1:
        return [table]
    shorter = table.reshape(*states, symbols, -1, symbols).mean(axis=-3)
    return [*with_shorter_contexts(shorter), table]


def flattened(tables: Sequence[Floats], last: float) -> Floats:
    """One value for each state and code, with `last` for a missing symbol."""
    rows = [table.reshape(*table.shape[:-2], -1) for table in tables]
    return np.concatenate([*rows, np.full((*rows[0].shape[:-1], 1), last)], axis=-1)


class Words:
    """Each position's code, worked out on demand so that a genome needs no second copy."""

    def __init__(self, values: NDArray[Any], offsets: Indices, symbols: int, order: int) -> None:
        self._values = for_kernel(values, np.min_scalar_type(symbols))
        self._offsets, self._sizes = offsets, word_counts(symbols, order)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, where: Where) -> Indices:
        codes = np.arange(*where.indices(len(self))) if isinstance(where, slice) else where.copy()
        _code_words(self._values, self._offsets, self._sizes, codes)
        return codes


@kernel
def _code_words(values: NDArray[Any], offsets: Indices, sizes: Indices, codes: Indices) -> None:
    """Replace each of the ascending positions in `codes` by its code."""
    symbols, order, missing = sizes[0], len(sizes) - 1, 0
    for size in sizes:
        missing += size
    oldest = sizes[order] // symbols  # what the first symbol of a whole word counts for
    sequence = reached = depth = word = first = 0
    for index in range(len(codes)):
        position, code = codes[index], missing
        while offsets[sequence + 1] <= position:
            sequence += 1
        if position != reached or position == offsets[sequence]:
            reached, depth, word, first = max(position - order, offsets[sequence]), 0, 0, 0
        while reached <= position:
            symbol = np.int64(values[np.uint64(reached)])
            if symbol >= symbols:
                depth, word, first, code = 0, 0, 0, missing
            else:
                if depth > order:
                    word -= values[np.uint64(reached - depth)] * oldest
                else:
                    first += sizes[depth - 1] if depth else 0
                    depth += 1
                word = word * symbols + symbol
                code = first + word
            reached += 1
        codes[index] = code


def draw_symbols(
    tables: Sequence[Floats], states: Indices, generator: np.random.Generator
) -> Indices:
    """A symbol for each of `states`, from tables of the shape (states, contexts, symbols)."""
    cumulative = np.concatenate(tables, axis=1).cumsum(axis=2)
    drawn = np.empty(len(states), np.int64)
    states = for_kernel(states, np.int64)
    _draw(cumulative / cumulative[..., -1:], states, generator.random(len(states)), drawn)
    return drawn


@kernel
def _draw(cumulative: Floats, states: Indices, uniforms: Floats, drawn: Indices) -> None:
    rows, symbols = cumulative.shape[1:]
    first, contexts, context = 0, 1, 0
    for step in range(len(states)):
        symbol = 0
        for candidate in range(symbols - 1):
            symbol += cumulative[states[step], first + context, candidate] <= uniforms[step]
        drawn[step] = symbol
        if first + contexts < rows:
            first, contexts = first + contexts, contexts * symbols
        context = (context * symbols + symbol) % contexts
