"""The per-position recursion, on eight chunks at a time.

One step weighs a message by the evidence (`_emit`) and sends it along the edges (`_transit`).
The backward pass is the same step along reversed edges, and Viterbi is the same in another ring.
Kernels return whether the result is safe from underflow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene._jit import inline, kernel
from hmmgene.engines import position_lanes as lanes
from hmmgene.engines.position_lanes import if_less, item, spread
from hmmgene.engines.position_model import BLOCK, Edges, Rows
from hmmgene.engines.position_rings import (
    SAFE,
    Ring,
    inverse,
    is_scaled,
    plus,
    plus_product,
    rescaling,
    times,
)
from hmmgene.lanes import WIDTH as LANES
from hmmgene.lanes import Lanes, load, store

Floats = NDArray[np.float64]

_BATCH = 16  # steps whose edge counts are added up in registers
_SAFE_TOTAL = SAFE**0.5


class Spans(NamedTuple):
    order: NDArray[np.int64]  # longest first; each eight in a row share the lanes
    first: NDArray[np.int64]  # in `Rows.codes`
    length: NDArray[np.int64]


class Messages(NamedTuple):
    """For each span, in one direction."""

    entering: Floats  # before the evidence of the span's first step
    last: Floats  # after the evidence of its last step, normalised
    leaving: Floats  # `last` after one more transition
    log_total: Floats  # of what the normalisation took out


class _Work(NamedTuple):
    message: Floats
    rows: NDArray[np.int32]  # for each step and lane: where its evidence begins
    values: Floats  # for each state, and for each step if they are kept
    least: Floats  # the smallest message that was not zero, then the smallest such total


def room_for(spans: Spans, states: int) -> Floats:
    """Memory for a group's forward values. NumPy's large pages cost far less to touch."""
    return np.empty((int(spans.length[spans.order[0]]) * states + 1) * LANES)


@kernel
def _workspace(spans: Spans, states: int, room: Floats) -> _Work:
    steps = spans.length[spans.order[0]]
    skipped = -np.int64(room.ctypes.data // room.itemsize) % LANES  # to align it to a cache line
    return _Work(
        np.empty((states + BLOCK) * LANES),
        np.empty(steps * LANES, np.int32),
        room[skipped:],
        np.ones(2 * LANES),
    )


@inline
def _states(rows: Rows) -> int:
    return len(rows.unrolled) or rows.states


@inline
def _fill(array: Floats, value: float) -> None:
    for index in range(len(array) // LANES):
        store(array, index, spread(value))


@inline
def _watch(least: Floats, index: int, value: Lanes) -> None:
    # Without the addition LLVM makes this a masked store, which some CPUs take very long over.
    store(least, index, min(if_less(0.0, value, value, 1.0), load(least, index)) + 0.0)


@inline
def _is_safe(work: _Work) -> bool:
    safe = True
    for lane in range(LANES):
        safe &= work.least[lane] >= SAFE and work.least[LANES + lane] >= _SAFE_TOTAL
    return safe


@inline
def _emit(
    ring: Ring, rows: Rows, work: _Work, step: int, factor: Lanes, values: Floats, at: int
) -> Lanes:
    places, total = lanes.indexes(work.rows, step), spread(ring.zero)
    for state in range(_states(rows)):
        weight = times(ring, lanes.gather(rows.table, places, state), factor)
        value = times(ring, load(work.message, state), weight)
        store(values, at + state, value)
        total = plus(ring, total, value)
    if is_scaled(ring):
        _watch(work.least, 1, total)
    return total


@inline
def _transit(ring: Ring, edges: Edges, rows: Rows, values: Floats, at: int, work: _Work) -> None:
    few = len(rows.unrolled)
    for block in range(1 if few else len(edges.first) - 1):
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
            store(work.message, BLOCK * block + 3, d)
    if edges.may_underflow:
        for state in range(_states(rows)):
            _watch(work.least, 0, load(work.message, state))


@inline
def _read_lane(values: Floats, at: int, lane: int, into: Floats, span: int) -> None:
    for state in range(into.shape[1]):
        into[span, state] = item(values, (at + state) * LANES + lane)


@inline
def _normalise_lane(ring: Ring, messages: Messages, span: int, scale: float) -> None:
    for state in range(messages.last.shape[1]):
        last, leaving = messages.last[span, state], messages.leaving[span, state]
        messages.last[span, state] = last * scale if is_scaled(ring) else last + scale
        messages.leaving[span, state] = leaving * scale if is_scaled(ring) else leaving + scale


@inline
def _leave(
    ring: Ring,
    work: _Work,
    values: Floats,
    at: int,
    total: Lanes,
    lane: int,
    to: Messages,
    span: int,
) -> None:
    _read_lane(values, at, lane, to.last, span)
    _read_lane(work.message, 0, lane, to.leaving, span)
    _normalise_lane(ring, to, span, lanes.lane_of(inverse(ring, total), lane))
    for state in range(to.last.shape[1]):
        work.message[state * LANES + lane] = ring.zero


@inline
def _enter(work: _Work, lane: int, messages: Messages, span: int) -> None:
    for state in range(messages.entering.shape[1]):
        work.message[state * LANES + lane] = messages.entering[span, state]


@inline
def _sweep_group(
    ring: Ring,
    edges: Edges,
    rows: Rows,
    spans: Spans,
    group: int,
    direction: int,
    keep: bool,
    messages: Messages,
    work: _Work,
) -> None:
    """Lanes that are unused or have finished carry zeros."""
    busy, steps = min(LANES, len(spans.order) - group), spans.length[spans.order[group]]
    _fill(work.message, ring.zero)
    shortest = spans.length[spans.order[group + LANES - 1]] if busy == LANES else 0
    for index in range(shortest * LANES, steps * LANES):
        work.rows[np.uint64(index)] = 0
    for lane in range(busy):
        span = spans.order[group + lane]
        _enter(work, lane, messages, span)
        first = spans.first[span] + (spans.length[span] - 1 if direction < 0 else 0)
        for step in range(spans.length[span]):
            code = item(rows.codes, first + direction * step)
            work.rows[np.uint64(step * LANES + lane)] = code * rows.width
    factor, log_scale, step = spread(ring.one), spread(0.0), 0
    total, at = factor, 0
    for lane in range(busy - 1, -1, -1):
        span = spans.order[group + lane]
        while step < item(spans.length, span):
            factor, log_factor = rescaling(ring, total)
            log_scale -= log_factor
            if rows.width > _states(rows):
                log_scale += lanes.gather(rows.table, lanes.indexes(work.rows, step), rows.states)
            at = step * _states(rows) if keep else 0
            total = _emit(ring, rows, work, step, factor, work.values, at)
            _transit(ring, edges, rows, work.values, at, work)
            step += 1
        _leave(ring, work, work.values, at, total, lane, messages, span)
        rest = lanes.lane_of(total, lane)
        rest = np.log(rest) if is_scaled(ring) else rest
        messages.log_total[span] = lanes.lane_of(log_scale, lane) + rest


@inline
def _join(work: _Work, spans: Spans, group: int, busy: int, step: int, messages: Messages) -> int:
    """On the way back, start the lanes whose last step this is. Returns how many are busy."""
    while busy < min(LANES, len(spans.order) - group):
        span = item(spans.order, group + busy)
        if item(spans.length, span) <= step:
            break
        _enter(work, busy, messages, span)
        busy += 1
    return busy


@inline
def _unpack(values: Floats, spans: Spans, group: int, width: int, out: Floats) -> None:
    """Copy each lane to its span's rows, in pieces that stay in the cache."""
    piece = 256
    for begin in range(0, spans.length[spans.order[group]] * width, piece):
        for lane in range(min(LANES, len(spans.order) - group)):
            span = spans.order[group + lane]
            first = spans.first[span] * width
            for index in range(begin, min(begin + piece, spans.length[span] * width)):
                out[np.uint64(first + index)] = item(values, index * LANES + lane)


@inline
def _count_edges(
    ring: Ring, edges: Edges, before: Floats, after: Floats, steps: int, counts: Floats
) -> None:
    stride = len(before) // (_BATCH * LANES)
    for block in range(len(edges.first) - 1):
        for edge in range(item(edges.first, block), item(edges.first, block + 1)):
            at, source = BLOCK * edge, item(edges.source, edge)
            a, b = load(counts, at), load(counts, at + 1)
            c, d = load(counts, at + 2), load(counts, at + 3)
            for step in range(steps):
                value, target = load(before, step * stride + source), step * stride + BLOCK * block
                a = plus_product(ring, a, value, load(after, target))
                b = plus_product(ring, b, value, load(after, target + 1))
                c = plus_product(ring, c, value, load(after, target + 2))
                d = plus_product(ring, d, value, load(after, target + 3))
            store(counts, at, a)
            store(counts, at + 1, b)
            store(counts, at + 2, c)
            store(counts, at + 3, d)


@kernel
def sweep(
    ring: Ring, edges: Edges, rows: Rows, spans: Spans, direction: int, messages: Messages
) -> bool:
    """Carry each span's message to its other end."""
    work = _workspace(spans, rows.states, np.empty((rows.states + 1) * LANES))
    for group in range(0, len(spans.order), LANES):
        _sweep_group(ring, edges, rows, spans, group, direction, np.bool_(False), messages, work)
    return _is_safe(work)


@kernel
def smooth(
    ring: Ring,
    edges: Edges,
    reversed_edges: Edges,
    rows: Rows,
    spans: Spans,
    forward: Messages,
    backward: Messages,
    weights: Floats,
    look_ahead: bool,
    counts: Floats,
    out: Floats,
    room: Floats,
) -> bool:
    """Write each position's posterior, or its filtered distribution if not `look_ahead`.

    Results are multiplied by their span's weight. Unless it is empty,
    `counts` gains each edge's expected uses, divided by the edge's weight.
    """
    states, stride = _states(rows), _states(rows) + BLOCK + 1
    work = _workspace(spans, rows.states, room)
    before, after = np.empty(_BATCH * stride * LANES), np.empty(_BATCH * stride * LANES)
    lane_weights = np.empty(LANES)
    _fill(after, ring.zero)
    for group in range(0, len(spans.order), LANES):
        for lane in range(LANES):
            lane_weights[lane] = weights[spans.order[min(group + lane, len(spans.order) - 1)]]
        _sweep_group(ring, edges, rows, spans, group, np.int64(1), np.bool_(True), forward, work)
        for state in range(states):
            store(after, state, spread(ring.zero))
        total, busy, slot = spread(ring.one), np.int64(0), np.int64(0)
        for step in range(spans.length[spans.order[group]] - 1, -1, -1):
            busy = _join(work, spans, group, busy, step, backward)
            at, joint = step * states, spread(ring.zero)
            for state in range(states):
                value = load(work.values, at + state)
                joint = plus_product(ring, joint, value, load(work.message, state))
            scale = times(ring, inverse(ring, joint), load(lane_weights, 0))
            for state in range(states):
                value = times(ring, load(work.values, at + state), scale)
                store(before, slot * stride + state, value)
                store(work.values, at + state, times(ring, value, load(work.message, state)))
            if len(counts):
                if slot == _BATCH - 1 or step == 0:
                    _count_edges(ring, edges, before, after, slot + 1, counts)
                slot = (slot + 1) & (_BATCH - 1)
            if look_ahead:
                factor = rescaling(ring, total)[0]
                total = _emit(ring, rows, work, step, factor, after, slot * stride)
                _transit(ring, reversed_edges, rows, after, slot * stride, work)
        for lane in range(busy):
            span = spans.order[group + lane]
            _leave(ring, work, after, slot * stride, total, lane, backward, span)
        _unpack(work.values, spans, group, states, out)
    return _is_safe(work)


@kernel
def trace(
    ring: Ring,
    edges: Edges,
    arriving: Floats,
    rows: Rows,
    spans: Spans,
    forward: Messages,
    backward: Messages,
    draws: Floats,
    path: NDArray[np.int64],
    room: Floats,
) -> bool:
    """Choose states from last to first: the best ones, or at random if there are `draws`.

    The backward message is the chosen state's row of `arriving`, the transposed transitions.
    A state is chosen where the running total first reaches the drawn share of the whole.
    """
    states = _states(rows)
    work = _workspace(spans, rows.states, room)
    chosen = np.empty(len(work.rows))
    shares = np.ones(LANES)
    for group in range(0, len(spans.order), LANES):
        _sweep_group(ring, edges, rows, spans, group, np.int64(1), np.bool_(True), forward, work)
        busy = np.int64(0)
        for step in range(spans.length[spans.order[group]] - 1, -1, -1):
            busy = _join(work, spans, group, busy, step, backward)
            at, total, below = step * states, spread(ring.zero), spread(0.0)
            for state in range(states):
                value = load(work.values, at + state)
                total = plus_product(ring, total, value, load(work.message, state))
                store(work.message, state, total)
            if len(draws):
                for lane in range(busy):
                    shares[lane] = draws[spans.first[spans.order[group + lane]] + step]
                total = times(ring, total, load(shares, 0))
            for state in range(states - 1):
                below += if_less(load(work.message, state), total, 1.0, 0.0)
            store(chosen, step, below)
            places = lanes.truncate(below * states)
            for state in range(states):
                store(work.message, state, lanes.gather(arriving, places, state))
        for lane in range(busy):
            _read_lane(work.message, np.int64(0), lane, backward.leaving, spans.order[group + lane])
        _unpack(chosen, spans, group, np.int64(1), path)
    return _is_safe(work)
