"""Gaussian densities and moments, with eight positions in the vector lanes."""

import numpy as np

from hmmgene.compute.arrays import Floats
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes, load, store, total
from hmmgene.engines.position import lanes
from hmmgene.engines.position.lanes import if_less, item, multiply_add, spread

_TILE = 32  # vectors of positions, whose moments are summed in registers


@kernel
def log_densities(
    x: Floats, centres: Floats, whitening: Floats, log_peaks: Floats, full: bool, logs: Floats
) -> None:
    """Fill the (positions, states) `logs`. `whitening` is (states, D, D), and lower triangular."""
    (count, size), states = x.shape, len(centres)
    columns = np.empty(size * LANES)
    for first in range(0, count, LANES):
        given = lanes.row_starts(first, count, size)
        for column in range(size):
            store(columns, column, lanes.gather(x, given, column))
        wanted = lanes.row_starts(first, count, states)
        for state in range(0, states, 2):
            other = min(state + 1, states - 1)
            one_log, other_log = spread(item(log_peaks, state)), spread(item(log_peaks, other))
            for row in range(size):
                one_white = other_white = spread(0.0)
                for column in range(0 if full else row, row + 1):
                    one_white += _term(columns, centres, whitening, state, row, column)
                    other_white += _term(columns, centres, whitening, other, row, column)
                one_log = multiply_add(one_white * -0.5, one_white, one_log)
                other_log = multiply_add(other_white * -0.5, other_white, other_log)
            if other > state:
                lanes.scatter_pair(logs, wanted, state, one_log, other_log)
            else:
                lanes.scatter(logs, wanted, state, one_log)


@inline
def _term(
    columns: Floats, centres: Floats, whitening: Floats, state: int, row: int, column: int
) -> Lanes:
    size = centres.shape[1]
    offset = load(columns, column) - item(centres, state * size + column)
    return offset * item(whitening, (state * size + row) * size + column)


@kernel
def add_moments(x: Floats, centres: Floats, weights: Floats, full: bool, moments: Floats) -> None:
    """Add the weighted products of (1, x - centre) to the (states, D + 1, D + 1) `moments`."""
    (count, size), states = x.shape, len(centres)
    columns, shares = np.empty(size * _TILE * LANES), np.empty(states * _TILE * LANES)
    ranks = np.arange(float(LANES))
    for first in range(0, count, _TILE * LANES):
        vectors = min(_TILE, (count - first + LANES - 1) // LANES)
        for vector in range(vectors):
            at = first + vector * LANES
            _transpose(x, at, spread(1.0), vector, columns)
            _transpose(weights, at, if_less(load(ranks, 0), count - at, 1.0, 0.0), vector, shares)
        for state in range(states):
            for row in range(size):
                for column in range(row, size if full else row + 1):
                    weight = drift = product = spread(0.0)
                    for vector in range(vectors):
                        share = load(shares, state * _TILE + vector)
                        one = share * (load(columns, row * _TILE + vector) - centres[state, row])
                        other = load(columns, column * _TILE + vector) - centres[state, column]
                        weight, drift = weight + share, drift + one
                        product = multiply_add(one, other, product)
                    moments[state, row + 1, column + 1] += total(product)
                    moments[state, column + 1, row + 1] = moments[state, row + 1, column + 1]
                moments[state, 0, row + 1] += total(drift)
                moments[state, row + 1, 0] = moments[state, 0, row + 1]
            moments[state, 0, 0] += total(weight)


@inline
def _transpose(rows: Floats, first: int, factor: Lanes, vector: int, columns: Floats) -> None:
    """Eight rows become one vector of each column's tile, multiplied by `factor`."""
    count, width = rows.shape
    places = lanes.row_starts(first, count, width)
    for column in range(0, width - 1, 2):
        one, other = lanes.gather_pair(rows, places, column)
        store(columns, column * _TILE + vector, one * factor)
        store(columns, (column + 1) * _TILE + vector, other * factor)
    if width % 2:
        store(columns, (width - 1) * _TILE + vector, lanes.gather(rows, places, width - 1) * factor)
