"""What the per-position engine runs on: a chain of states, and evidence for each position."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less
from hmmgene.engines.position.rings import FLOOR, Ring, Scaled, from_logs, to_logs

Where = slice | NDArray[np.int64]  # positions, as an index into an array of observations

BLOCK = 4  # target states that share each load of a source state
_LOG_FLOOR = float(np.log(FLOOR))
_WEAK_EDGE = 1e-30  # if every edge is stronger, no state can fall far behind the others
_MILD = -10.0  # log-likelihoods from here to 0 need no shift


def for_kernel(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Contiguous and writable, since Numba would compile again for any other kind of array."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


class Edges(NamedTuple):
    """For each block of target states, the sources that reach any of them.

    A model of one block lists every source.
    """

    first: NDArray[np.int64]  # for each block, and one past the last
    source: NDArray[np.int64]
    weight: NDArray[np.float64]  # (sources, targets in a block)
    may_underflow: bool

    @classmethod
    def of(cls, ring: Ring, arriving: NDArray[np.float64], width: int = BLOCK) -> "Edges":
        states = len(arriving)
        padded = np.full((states + -states % width, states), ring.zero)
        padded[:states] = arriving
        blocks = padded.reshape(-1, width, states)
        block, source = np.nonzero((blocks > ring.zero).any(axis=1) | (states <= BLOCK))
        first = np.searchsorted(block, np.arange(len(blocks) + 1))
        weak = isinstance(ring, Scaled) and bool(arriving.min() < _WEAK_EDGE)
        return cls(first, source.copy(), np.ascontiguousarray(blocks[block, :, source]), weak)


class Weights(NamedTuple):
    """Transitions in one ring."""

    arriving: NDArray[np.float64]  # [target, source]
    edges: Edges
    reversed_edges: Edges


class Chain:
    """Start and transition weights from 0 to 1. Rows need not sum to one; zeros cost nothing."""

    def __init__(self, start: ArrayLike, transitions: ArrayLike) -> None:
        arrays = (np.array(values, np.float64) for values in (start, transitions))
        self.log_start, self.log_transitions = (to_logs(Scaled(), array) for array in arrays)
        self.states = len(self.log_start)
        if self.log_transitions.shape != (self.states, self.states):
            raise ValueError("transitions need one row and one column for each state")
        self._weights: dict[type, Weights] = {}
        self._wide_edges: dict[tuple[type, int], Edges] = {}

    def starting(self, log_start: NDArray[np.float64]) -> "Chain":
        other = copy.copy(self)
        other.log_start = log_start
        return other

    def weights(self, ring: Ring) -> Weights:
        if type(ring) not in self._weights:
            leaving = from_logs(ring, self.log_transitions)
            edges = Edges.of(ring, leaving.T), Edges.of(ring, leaving)
            self._weights[type(ring)] = Weights(leaving.T.copy(), *edges)
        return self._weights[type(ring)]

    def wide_edges(self, ring: Ring, direction: int) -> Edges:
        """For the serial sweep, in which each lane has a target state of its own."""
        if (key := (type(ring), direction)) not in self._wide_edges:
            arriving = self.weights(ring).arriving
            self._wide_edges[key] = Edges.of(ring, arriving if direction > 0 else arriving.T, LANES)
        return self._wide_edges[key]


class Rows(NamedTuple):
    """Evidence as kernels read it: the row of position i begins at `table[places[i]]`."""

    table: NDArray[np.float64]
    places: NDArray[np.int32]
    states: int
    is_shifted: bool  # an extra column holds the logarithm of what each row was divided by
    unrolled: tuple[int, ...]  # one item a state if they are few, which compiles in their number

    @classmethod
    def of(cls, table: NDArray[np.float64], places: NDArray[np.int32], states: int) -> "Rows":
        unrolled = (0,) * states if 1 < states <= BLOCK else ()
        return cls(table.ravel(), places, states, table.shape[1] > states, unrolled)


class Lookup:
    """Evidence for symbols: `codes(where)` picks rows of a (symbols, states) log table."""

    def __init__(self, log_table: ArrayLike, codes: Callable[[Where], NDArray[Any]]) -> None:
        self._logs = np.array(log_table, np.float64, order="C")
        self._codes = codes
        self._tables: dict[type, NDArray[np.float64]] = {}

    def reading(self, codes: Callable[[Where], NDArray[Any]]) -> "Lookup":
        """For other codes, without preparing the table again."""
        other = copy.copy(self)
        other._codes = codes
        return other

    def log_likelihoods(self, where: Where) -> NDArray[np.float64]:
        return self._logs.take(self._codes(where), axis=0)

    def rows(self, ring: Ring, where: Where) -> Rows:
        if type(ring) not in self._tables:
            self._tables[type(ring)] = self._table(ring)
        table, codes = self._tables[type(ring)], self._codes(where)
        places = np.empty(len(codes), np.int32)
        if not _find_rows(for_kernel(codes, codes.dtype), len(table), table.shape[1], places):
            raise ValueError("a code has no row in the table")
        return Rows.of(table, places, self._logs.shape[1])

    def _table(self, ring: Ring) -> NDArray[np.float64]:
        tops = self._logs.max(axis=1)
        if isinstance(ring, Scaled) and ((tops > 0) | (tops < _MILD) & (tops > -np.inf)).any():
            return _scaled(self._logs)
        return from_logs(ring, self._logs)


@kernel
def _find_rows(codes: NDArray[Any], rows: int, width: int, places: NDArray[np.int32]) -> bool:
    """Returns whether every code has a row."""
    signs = np.int64(0)
    for position in range(len(codes)):
        code = np.int64(codes[position])
        signs |= code | (rows - 1 - code)
        places[position] = np.int32(code) * np.int32(width)
    return bool(signs >= 0)


class Computed:
    """Evidence made on demand: `log_likelihoods(where)` has the shape (positions, states)."""

    def __init__(self, log_likelihoods: Callable[[Where], NDArray[Any]]) -> None:
        self.log_likelihoods = log_likelihoods

    def rows(self, ring: Ring, where: Where) -> Rows:
        logs = for_kernel(self.log_likelihoods(where))
        table = _scaled(logs) if isinstance(ring, Scaled) else logs
        places = np.arange(0, table.size, table.shape[1], dtype=np.int32)
        return Rows.of(table, places, logs.shape[1])


Evidence = Lookup | Computed


def _scaled(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of probabilities whose largest is one, each followed by the logarithm of its divisor."""
    table = np.empty((len(logs), logs.shape[1] + 1))
    _exponentiate(logs, table)
    return table


@inline
def _probability(log: Lanes, shift: Lanes) -> Lanes:
    return if_less(-np.inf, log, lanes.exp(max(log - shift, _LOG_FLOOR)), 0.0)


@kernel
def _exponentiate(logs: NDArray[np.float64], table: NDArray[np.float64]) -> None:
    count, states = logs.shape
    for first in range(0, count, LANES):
        given = lanes.row_starts(first, count, states)
        wanted = lanes.row_starts(first, count, states + 1)
        top = last = lanes.gather(logs, given, states - 1)
        for state in range(0, states - 1, 2):
            one, other = lanes.gather_pair(logs, given, state)
            top = max(top, max(one, other))
        shift = if_less(-np.inf, top, top, 0.0)
        for state in range(0, states - 1, 2):
            one, other = lanes.gather_pair(logs, given, state)
            one, other = _probability(one, shift), _probability(other, shift)
            lanes.scatter_pair(table, wanted, state, one, other)
        if states % 2:
            lanes.scatter_pair(table, wanted, states - 1, _probability(last, shift), shift)
        else:
            lanes.scatter(table, wanted, states, shift)
