"""The per-position recursion, on eight chunks at a time.

One step weighs a message by the evidence (`emit`) and sends it along the edges (`transit`).
The backward pass is the same step along reversed edges, and Viterbi is the same in another ring.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes, load, store
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less, item, spread
from hmmgene.engines.position.model import BLOCK, Edges, Rows
from hmmgene.engines.position.rings import (
    SAFE,
    Ring,
    held,
    inverse,
    is_scaled,
    plus,
    plus_product,
    rescaling,
    times,
)

# What a kernel says of its scaled results: they are exact; some states were held, which may or may
# not matter; or a held state or floored evidence did matter.
EXACT, HELD, UNSAFE = range(3)
LEAST_MESSAGE, LEAST_TOTAL = range(2)  # the rows of `Work.least`

_SAFE_TOTAL = SAFE**0.5


class Spans(NamedTuple):
    order: NDArray[np.int64]  # longest first; each eight in a row share the lanes
    first: NDArray[np.int64]  # in `Rows.places`
    length: NDArray[np.int64]


class Messages(NamedTuple):
    """For each span, in one direction."""

    entering: Floats  # before the evidence of the span's first step
    last: Floats  # after the evidence of its last step, normalised
    leaving: Floats  # `last` after one more transition
    log_total: Floats  # of what the normalisation took out


class Work(NamedTuple):
    message: Floats
    rows: NDArray[np.int32]  # for each step and lane: where its evidence begins
    values: Floats  # for each state, and for each step if they are kept
    least: Floats  # the smallest message that was not zero, then the smallest such total


@kernel
def workspace(spans: Spans, states: int, room: Floats) -> Work:
    steps = spans.length[spans.order[0]]
    skipped = -np.int64(room.ctypes.data // room.itemsize) % LANES  # to align it to a cache line
    return Work(
        np.empty((states + BLOCK) * LANES),
        np.empty(steps * LANES, np.int32),
        room[skipped:],
        np.ones(2 * LANES),
    )


@inline
def state_count(rows: Rows) -> int:
    return len(rows.unrolled) or rows.states


@inline
def fill(array: Floats, value: float) -> None:
    for index in range(len(array) // LANES):
        store(array, index, spread(value))


@inline
def watch(least: Floats, index: int, value: Lanes) -> None:
    """Keep the smallest value that is not zero."""
    # Without the addition LLVM makes this a masked store, which some CPUs take very long over.
    store(least, index, min(if_less(0.0, value, value, 1.0), load(least, index)) + 0.0)


@inline
def verdict(least: Floats) -> int:
    """EXACT, HELD or UNSAFE."""
    worst = EXACT
    for lane in range(LANES):
        if least[LEAST_TOTAL * LANES + lane] < _SAFE_TOTAL:
            return UNSAFE
        if least[LEAST_MESSAGE * LANES + lane] < SAFE:
            worst = HELD
    return worst


@inline
def emit(
    ring: Ring, rows: Rows, work: Work, step: int, factor: Lanes, values: Floats, at: int
) -> Lanes:
    """Weigh `work.message` by a step's evidence into `values` from row `at`; return their sum."""
    places, total = lanes.indexes(work.rows, step), spread(ring.zero)
    states = state_count(rows)
    for state in range(0, states - 1, 2):
        one, other = lanes.gather_pair(rows.table, places, state)
        one = times(ring, load(work.message, state), times(ring, one, factor))
        other = times(ring, load(work.message, state + 1), times(ring, other, factor))
        store(values, at + state, one)
        store(values, at + state + 1, other)
        total = plus(ring, total, plus(ring, one, other))
    if states % 2:
        last = times(ring, lanes.gather(rows.table, places, states - 1), factor)
        last = times(ring, load(work.message, states - 1), last)
        store(values, at + states - 1, last)
        total = plus(ring, total, last)
    if is_scaled(ring):
        watch(work.least, LEAST_TOTAL, total)
    return total


@inline
def transit(
    ring: Ring, edges: Edges, rows: Rows, values: Floats, at: int, total: Lanes, work: Work
) -> None:
    """Send the states' values, which begin at row `at` and sum to `total`, into `work.message`."""
    few = len(rows.unrolled)
    blocks = 1 if few else len(edges.first) - 1
    if not few and rows.states % BLOCK == 1:  # one state alone needs a quarter of a block's work
        blocks -= 1
        a = b = spread(ring.zero)
        for edge in range(item(edges.first, blocks), item(edges.first, blocks + 1)):
            value = load(values, at + item(edges.source, edge))
            a, b = b, plus_product(ring, a, value, spread(item(edges.weight, BLOCK * edge)))
        store(work.message, BLOCK * blocks, plus(ring, a, b))
    for block in range(blocks):
        a = b = c = d = spread(ring.zero)
        for edge in range(
            0 if few else item(edges.first, block), few or item(edges.first, block + 1)
        ):
            value = load(values, at + (edge if few else item(edges.source, edge)))
            a = plus_product(ring, a, value, spread(item(edges.weight, BLOCK * edge)))
            b = plus_product(ring, b, value, spread(item(edges.weight, BLOCK * edge + 1)))
            c = plus_product(ring, c, value, spread(item(edges.weight, BLOCK * edge + 2)))
            d = plus_product(ring, d, value, spread(item(edges.weight, BLOCK * edge + 3)))
        store(work.message, BLOCK * block, a)
        store(work.message, BLOCK * block + 1, b)
        if few != 2:
            store(work.message, BLOCK * block + 2, c)
        if few != 2 and few != 3:
            store(work.message, BLOCK * block + 3, d)
    if is_scaled(ring) and edges.may_underflow:
        for state in range(state_count(rows)):
            message = load(work.message, state)
            watch(work.least, LEAST_MESSAGE, message)
            store(work.message, state, held(ring, message, total))


@inline
def read_lane(values: Floats, at: int, lane: int, into: Floats, span: int) -> None:
    for state in range(into.shape[1]):
        into[span, state] = item(values, (at + state) * LANES + lane)


@inline
def _normalise_lane(ring: Ring, messages: Messages, span: int, scale: float) -> None:
    for state in range(messages.last.shape[1]):
        last, leaving = messages.last[span, state], messages.leaving[span, state]
        messages.last[span, state] = last * scale if is_scaled(ring) else last + scale
        messages.leaving[span, state] = leaving * scale if is_scaled(ring) else leaving + scale


@inline
def leave(
    ring: Ring,
    work: Work,
    values: Floats,
    at: int,
    total: Lanes,
    lane: int,
    to: Messages,
    span: int,
) -> None:
    read_lane(values, at, lane, to.last, span)
    read_lane(work.message, 0, lane, to.leaving, span)
    _normalise_lane(ring, to, span, lanes.lane_of(inverse(ring, total), lane))
    for state in range(to.last.shape[1]):
        work.message[state * LANES + lane] = ring.zero


@inline
def enter(work: Work, lane: int, messages: Messages, span: int) -> None:
    for state in range(messages.entering.shape[1]):
        work.message[state * LANES + lane] = messages.entering[span, state]


@inline
def sweep_group(
    ring: Ring,
    edges: Edges,
    rows: Rows,
    spans: Spans,
    group: int,
    direction: int,
    keep: bool,
    messages: Messages,
    work: Work,
) -> None:
    """Lanes that are unused or have finished carry zeros."""
    busy, steps = min(LANES, len(spans.order) - group), spans.length[spans.order[group]]
    fill(work.message, ring.zero)
    shortest = spans.length[spans.order[group + LANES - 1]] if busy == LANES else 0
    for index in range(shortest * LANES, steps * LANES):
        work.rows[np.uint64(index)] = 0
    for lane in range(busy):
        span = spans.order[group + lane]
        enter(work, lane, messages, span)
        first = spans.first[span] + (spans.length[span] - 1 if direction < 0 else 0)
        for step in range(spans.length[span]):
            work.rows[np.uint64(step * LANES + lane)] = item(rows.places, first + direction * step)
    factor, log_scale, step = spread(ring.one), spread(0.0), 0
    total, at = factor, 0
    for lane in range(busy - 1, -1, -1):
        span = spans.order[group + lane]
        while step < item(spans.length, span):
            factor, log_factor = rescaling(ring, total)
            log_scale -= log_factor
            if rows.is_shifted:
                log_scale += lanes.gather(rows.table, lanes.indexes(work.rows, step), rows.states)
            at = step * state_count(rows) if keep else 0
            total = emit(ring, rows, work, step, factor, work.values, at)
            transit(ring, edges, rows, work.values, at, total, work)
            step += 1
        leave(ring, work, work.values, at, total, lane, messages, span)
        rest = lanes.lane_of(total, lane)
        rest = np.log(rest) if is_scaled(ring) else rest
        messages.log_total[span] = lanes.lane_of(log_scale, lane) + rest
