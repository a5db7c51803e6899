"""The recursion on one chunk after another, with a state in each lane.

A model that does not forget its start leaves nothing for eight chunks to do side by side. This
sweep then finds the messages between chunks, so that all other work can stay in step.py's layout.
"""

import numpy as np

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes, largest, load, store, total
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import item, spread
from hmmgene.engines.position.model import Edges, Rows
from hmmgene.engines.position.rings import (
    Ring,
    held,
    is_best,
    is_scaled,
    plus,
    plus_product,
    rescaling,
    times,
)
from hmmgene.engines.position.step import (
    LEAST_MESSAGE,
    LEAST_TOTAL,
    Messages,
    Spans,
    fill,
    verdict,
    watch,
)


@kernel
def sweep_in_turn(
    ring: Ring,
    edges: Edges,
    rows: Rows,
    spans: Spans,
    direction: int,
    follows: Flags,
    messages: Messages,
) -> int:
    """Like `kernels.sweep`, but a span that `follows` gets what the span before it has sent."""
    states, blocks, count = rows.states, len(edges.first) - 1, len(spans.first)
    message, values, least = np.empty(blocks * LANES), np.empty(blocks * LANES), np.ones(2 * LANES)
    columns = np.empty(blocks * LANES, np.int64)  # of the evidence; spare lanes repeat the last
    for state in range(len(columns)):
        columns[state] = min(state, states - 1)
    for turn in range(count):
        span = turn if direction > 0 else count - 1 - turn
        fill(message, ring.zero)
        for state in range(states):
            if turn and follows[span]:
                messages.entering[span, state] = messages.leaving[span - direction, state]
            message[state] = messages.entering[span, state]
        first = spans.first[span] + (spans.length[span] - 1 if direction < 0 else 0)
        size, log_scale = spread(ring.one), 0.0
        for step in range(spans.length[span]):
            row = item(rows.places, first + direction * step)
            factor, log_factor = rescaling(ring, size)
            log_scale -= lanes.lane_of(log_factor, 0)
            if rows.is_shifted:
                log_scale += item(rows.table, row + states)
            size = _emit(ring, rows, row, columns, factor, message, values)
            if is_scaled(ring):
                watch(least, LEAST_TOTAL, size)
            for block in range(blocks):
                sent = _transit(ring, edges, block, values)
                if is_scaled(ring) and edges.may_underflow:
                    watch(least, LEAST_MESSAGE, sent)
                    sent = held(ring, sent, size)
                store(message, block, sent)
        log_sum = _leave(ring, values, message, lanes.lane_of(size, 0), messages, span)
        messages.log_total[span] = log_scale + log_sum
    return verdict(least)


@inline
def _emit(
    ring: Ring,
    rows: Rows,
    row: int,
    columns: Indices,
    factor: Lanes,
    message: Floats,
    values: Floats,
) -> Lanes:
    """Weigh the message by the evidence. Returns the sum in every lane, or of logs the largest."""
    size = spread(ring.zero)
    for block in range(len(message) // LANES):
        evidence = lanes.gather(rows.table, lanes.indexes(columns, block), row)
        value = times(ring, load(message, block), times(ring, evidence, factor))
        store(values, block, value)
        size = size + value if is_scaled(ring) else max(size, value)
    return spread(total(size) if is_scaled(ring) else largest(size))


@inline
def _transit(ring: Ring, edges: Edges, block: int, values: Floats) -> Lanes:
    """What a block of targets receives. Four sums at a time hide the latency of each."""
    a = b = c = d = spread(ring.zero)
    edge, end = item(edges.first, block), item(edges.first, block + 1)
    while edge + 4 <= end:
        a = _add_edge(ring, a, edges, edge, values)
        b = _add_edge(ring, b, edges, edge + 1, values)
        c = _add_edge(ring, c, edges, edge + 2, values)
        d = _add_edge(ring, d, edges, edge + 3, values)
        edge += 4
    while edge < end:
        a, b = b, _add_edge(ring, a, edges, edge, values)
        edge += 1
    return plus(ring, plus(ring, a, c), plus(ring, b, d))


@inline
def _add_edge(ring: Ring, received: Lanes, edges: Edges, edge: int, values: Floats) -> Lanes:
    source = spread(item(values, item(edges.source, edge)))
    return plus_product(ring, received, source, load(edges.weight, edge))


@inline
def _leave(
    ring: Ring, values: Floats, message: Floats, size: float, messages: Messages, span: int
) -> float:
    """Store the span's normalised messages. Returns the logarithm of what was taken out."""
    states, is_possible = messages.last.shape[1], size > ring.zero
    if is_possible and not (is_scaled(ring) or is_best(ring)):
        shares = 0.0
        for state in range(states):
            shares += np.exp(values[state] - size)
        size += np.log(shares)
    divisor = size if is_possible else ring.one
    for state in range(states):
        last, leaving = values[state], message[state]
        messages.last[span, state] = last / divisor if is_scaled(ring) else last - divisor
        messages.leaving[span, state] = leaving / divisor if is_scaled(ring) else leaving - divisor
    return float(np.log(size)) if is_scaled(ring) else size
