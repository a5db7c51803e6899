"""What the per-position engine runs on: a chain of states, and evidence for each position."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmmgene.compute.jit import kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import load, store
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less, item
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
    """Evidence as kernels read it: position i has row `codes[i]` of the flattened table."""

    table: NDArray[np.float64]
    codes: NDArray[np.int64]
    states: int
    width: int  # an extra column holds the logarithm of what each row was divided by
    unrolled: tuple[int, ...]  # one item a state if they are few, which compiles in their number

    @classmethod
    def of(cls, table: NDArray[np.float64], codes: NDArray[np.int64], states: int) -> "Rows":
        unrolled = (0,) * states if 1 < states <= BLOCK else ()
        return cls(table.ravel(), codes, states, table.shape[1], unrolled)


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
        codes = for_kernel(self._codes(where), np.int64)
        if codes.view(np.uint64).max() >= len(self._logs):
            raise ValueError("a code has no row in the table")
        if type(ring) not in self._tables:
            self._tables[type(ring)] = _table(ring, self._logs)
        return Rows.of(self._tables[type(ring)], codes, self._logs.shape[1])


class Computed:
    """Evidence made on demand: `log_likelihoods(where)` has the shape (positions, states)."""

    def __init__(self, log_likelihoods: Callable[[Where], NDArray[Any]]) -> None:
        self.log_likelihoods = log_likelihoods

    def rows(self, ring: Ring, where: Where) -> Rows:
        logs = for_kernel(self.log_likelihoods(where))
        return Rows.of(_table(ring, logs), np.arange(len(logs)), logs.shape[1])


Evidence = Lookup | Computed


def _table(ring: Ring, logs: NDArray[np.float64]) -> NDArray[np.float64]:
    count, states = logs.shape
    if not isinstance(ring, Scaled):
        return logs
    table = np.empty(count * (states + 1) + LANES)
    width = _exponentiate(logs, table, np.empty(count))
    return table[: count * width].reshape(count, width)


@kernel
def _exponentiate(
    logs: NDArray[np.float64], table: NDArray[np.float64], shifts: NDArray[np.float64]
) -> int:
    """Fill `table` with rows whose largest entry is near one, and return their width."""
    count, states = logs.shape
    mild = True
    for row in range(count):
        top = -np.inf
        for state in range(states):
            top = max(top, item(logs, row * states + state))
        shifts[row] = top if top > -np.inf else 0.0
        mild &= _MILD <= shifts[row] <= 0.0
    width = states if mild else states + 1
    for row in range(count):
        shift = 0.0 if mild else shifts[row]
        table[np.uint64(row * width + states)] = 0.0
        for state in range(states):
            table[np.uint64(row * width + state)] = item(logs, row * states + state) - shift
    for index in range((count * width + LANES - 1) // LANES):
        value = load(table, index)
        raised = lanes.exp(max(value, _LOG_FLOOR))
        store(table, index, if_less(-np.inf, value, raised, 0.0))
    for row in range(0 if mild else count):
        table[np.uint64(row * width + states)] = shifts[row]
    return width
