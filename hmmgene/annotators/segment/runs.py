"""A piece of the posterior as runs: of one label, and of one rounded probability."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.features import TRACK_STEPS, Track

_SHARES = (np.arange(TRACK_STEPS + 1) / TRACK_STEPS).astype(np.float32)


class Runs(NamedTuple):
    """Stretches of steps with one label that tile a piece of a batch, and cross no break."""

    starts: Indices
    labels: NDArray[np.int16]
    sums: Floats  # of the label's posterior probability


class Piece:
    """The (steps, states) posterior of a span of a batch. No run continues into one of `breaks`."""

    def __init__(self, span: slice, posterior: Floats, breaks: Indices) -> None:
        self._first, self._posterior = span.start, posterior
        low, high = np.searchsorted(breaks, [span.start, span.stop])
        self._is_break = np.zeros(len(posterior), np.bool_)
        self._is_break[:1] = self._is_break[breaks[low:high] - span.start] = True

    def label_runs(self, members: list[list[int]], chosen: NDArray[np.int16] | None) -> Runs:
        """Of the `chosen` label at each step, or else the likeliest. `members` are their states."""
        size = len(self._posterior)
        labels = np.zeros(size, np.int16) if chosen is None else chosen
        values = np.empty(size)
        for label, states in enumerate(members):
            _offer_label(
                self._posterior, label, np.array(states), chosen is not None, labels, values
            )
        opens = self._is_break.copy()
        opens[1:] |= labels[1:] != labels[:-1]
        starts = np.flatnonzero(opens)
        return Runs(starts + self._first, labels[starts], np.add.reduceat(values, starts))

    def track(self, states: list[int]) -> Track:
        """The summed probability of some states, in steps and without the runs of zero."""
        size = len(self._posterior) + 1
        runs = Track(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32))
        count = _find_runs(self._posterior, np.array(states), self._is_break, self._first, *runs)
        return Track._make(column[:count].copy() for column in runs)


@inline
def _total(posterior: Floats, position: int, states: Indices) -> float:
    total = 0.0
    for index in range(len(states)):
        total += posterior[position, np.uint64(states[index])]
    return total


@kernel
def _offer_label(
    posterior: Floats,
    label: int,
    states: Indices,
    decided: bool,
    labels: NDArray[np.int16],
    values: Floats,
) -> None:
    """Note the label's probability where it was chosen or, if none was, where it leads."""
    for position in range(len(posterior)):
        total = _total(posterior, position, states)
        if labels[position] == label or (not decided and total > values[position]):
            labels[position], values[position] = label, total


@kernel
def _find_runs(
    posterior: Floats,
    states: Indices,
    is_break: Flags,
    first: int,
    starts: Indices,
    ends: Indices,
    values: NDArray[Any],
) -> int:
    """Returns their number. Levels change unpredictably, so every step writes and none branches."""
    count, start, level = 0, first, 0
    for position in range(len(posterior) + 1):
        new, closes = 0, True
        if position < len(posterior):
            new = int(_total(posterior, position, states) * TRACK_STEPS + 0.5)
            closes = (new != level) | is_break[position]
        slot = np.uint64(count)
        starts[slot], ends[slot], values[slot] = start, first + position, _SHARES[np.uint64(level)]
        count += closes & (level > 0)
        start, level = first + position if closes else start, new
    return count
