"""The per-position engine's kernels. Each returns its verdict on underflow: see step.py."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import load, store
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less, item, spread
from hmmgene.engines.position.model import BLOCK, Edges, Rows
from hmmgene.engines.position.rings import (
    Ring,
    inverse,
    is_scaled,
    plus_product,
    rescaling,
    times,
)
from hmmgene.engines.position.step import (
    LEAST_TOTAL,
    Messages,
    Spans,
    Work,
    emit,
    enter,
    fill,
    leave,
    read_lane,
    state_count,
    sweep_group,
    transit,
    verdict,
    watch,
    workspace,
)

_BATCH = 16  # steps whose edge counts are added up in registers
_PIECE = 256  # rows of lanes that stay in the cache while each lane is copied
_ZERO: Any = np.int64(0)  # from a literal 0, a counter would have its helpers compiled twice


@inline
def _join(work: Work, spans: Spans, group: int, busy: int, step: int, messages: Messages) -> int:
    """On the way back, start the lanes whose last step this is. Returns how many are busy."""
    while busy < min(LANES, len(spans.order) - group):
        span = item(spans.order, group + busy)
        if item(spans.length, span) <= step:
            break
        enter(work, busy, messages, span)
        busy += 1
    return busy


@inline
def _unpack(
    values: Floats, spans: Spans, group: int, width: int, skipped: int, out: NDArray[Any]
) -> None:
    """Copy each lane to its span's rows, but for the first `skipped` numbers of each."""
    for begin in range(skipped, spans.length[spans.order[group]] * width, _PIECE):
        for lane in range(min(LANES, len(spans.order) - group)):
            span = spans.order[group + lane]
            first = spans.first[span] * width
            for index in range(begin, min(begin + _PIECE, spans.length[span] * width)):
                out[np.uint64(first + index)] = item(values, index * LANES + lane)


@inline
def _unpack_pairs(
    values: Floats, spans: Spans, group: int, width: int, firsts: Indices, out: Floats
) -> int:
    """Like `_unpack`, but faster, and only as far as all spans reach. Returns how far that is."""
    if group + LANES > len(spans.order):
        return _ZERO
    for lane in range(LANES):
        firsts[lane] = spans.first[spans.order[group + lane]] * width
    places, size = lanes.indexes(firsts, 0), spans.length[spans.order[group + LANES - 1]] * width
    for index in range(0, size - 1, 2):
        lanes.scatter_pair(out, places, index, load(values, index), load(values, index + 1))
    return size - size % 2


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
) -> int:
    """Carry each span's message to its other end."""
    work = workspace(spans, rows.states, np.empty((rows.states + 1) * LANES))
    for group in range(0, len(spans.order), LANES):
        sweep_group(ring, edges, rows, spans, group, direction, False, messages, work)
    return verdict(work.least)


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
) -> int:
    """Write each position's posterior, or its filtered distribution if not `look_ahead`.

    Results are multiplied by their span's weight. Unless it is empty,
    `counts` gains each edge's expected uses, divided by the edge's weight.
    """
    states, stride = state_count(rows), state_count(rows) + BLOCK + 1
    work = workspace(spans, rows.states, room)
    before, after = np.empty(_BATCH * stride * LANES), np.empty(_BATCH * stride * LANES)
    lane_weights, firsts = np.empty(LANES), np.empty(LANES, np.int64)
    fill(after, ring.zero)
    for group in range(0, len(spans.order), LANES):
        for lane in range(LANES):
            lane_weights[lane] = weights[spans.order[min(group + lane, len(spans.order) - 1)]]
        sweep_group(ring, edges, rows, spans, group, 1, True, forward, work)
        for state in range(states):
            store(after, state, spread(ring.zero))
        total, busy, slot = spread(ring.one), _ZERO, _ZERO
        for step in range(spans.length[spans.order[group]] - 1, -1, -1):
            busy = _join(work, spans, group, busy, step, backward)
            at, joint = step * states, spread(ring.zero)
            for state in range(states):
                value = load(work.values, at + state)
                joint = plus_product(ring, joint, value, load(work.message, state))
            if is_scaled(ring) and edges.may_underflow:
                # Unless both directions nearly rule each other out, held states weigh nothing.
                watch(work.least, LEAST_TOTAL, joint)
            scale = times(ring, inverse(ring, joint), load(lane_weights, 0))
            for state in range(states):
                value = times(ring, load(work.values, at + state), scale)
                if len(counts):
                    store(before, slot * stride + state, value)
                store(work.values, at + state, times(ring, value, load(work.message, state)))
            if len(counts):
                if slot == _BATCH - 1 or step == 0:
                    _count_edges(ring, edges, before, after, slot + 1, counts)
                slot = (slot + 1) & (_BATCH - 1)
            if look_ahead:
                factor = rescaling(ring, total)[0]
                total = emit(ring, rows, work, step, factor, after, slot * stride)
                transit(ring, reversed_edges, rows, after, slot * stride, total, work)
        for lane in range(busy):
            span = spans.order[group + lane]
            leave(ring, work, after, slot * stride, total, lane, backward, span)
        done = _unpack_pairs(work.values, spans, group, states, firsts, out)
        _unpack(work.values, spans, group, states, done, out)
    return verdict(work.least)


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
    path: NDArray[Any],
    room: Floats,
) -> int:
    """Choose states from last to first: the best ones, or at random if there are `draws`.

    The backward message is the chosen state's row of `arriving`, the transposed transitions.
    A state is chosen where the running total first reaches the drawn share of the whole.
    """
    states = state_count(rows)
    work = workspace(spans, rows.states, room)
    chosen = np.empty(len(work.rows))
    shares = np.ones(LANES)
    for group in range(0, len(spans.order), LANES):
        sweep_group(ring, edges, rows, spans, group, 1, True, forward, work)
        busy = _ZERO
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
            for state in range(0, states - 1, 2):
                one, other = lanes.gather_pair(arriving, places, state)
                store(work.message, state, one)
                store(work.message, state + 1, other)
            if states % 2:
                store(work.message, states - 1, lanes.gather(arriving, places, states - 1))
        for lane in range(busy):
            read_lane(work.message, _ZERO, lane, backward.leaving, spans.order[group + lane])
        _unpack(chosen, spans, group, 1, _ZERO, path)
    return verdict(work.least)
