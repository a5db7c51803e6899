"""Gaussian densities and moments, on tiles of positions that are laid out for the vector units."""

import numpy as np

from hmmgene.compute.arrays import Floats
from hmmgene.compute.jit import inline, kernel, reducing_kernel

_TILE = 256


@kernel
def log_densities(
    x: Floats, centres: Floats, whitening: Floats, log_peaks: Floats, logs: Floats
) -> None:
    size = x.shape[1]
    columns, white, total = np.empty((size, _TILE)), np.empty(_TILE), np.empty(_TILE)
    for first in range(0, len(x), _TILE):
        count = min(_TILE, len(x) - first)
        _transpose(x, first, count, columns)
        for state in range(len(centres)):
            total[:] = log_peaks[state]
            for row in range(size):
                white[:] = 0.0
                for column in range(row + 1):
                    factor, centre = whitening[state, row, column], centres[state, column]
                    for step in range(count if factor else 0):
                        white[step] += factor * (columns[column, step] - centre)
                for step in range(count):
                    total[step] -= 0.5 * white[step] * white[step]
            for step in range(count):
                logs[np.uint64(first + step), state] = total[step]


@inline
def _transpose(rows: Floats, first: int, count: int, columns: Floats) -> None:
    for column in range(rows.shape[1]):
        for step in range(count):
            columns[column, step] = rows[np.uint64(first + step), column]


@reducing_kernel
def add_moments(x: Floats, centres: Floats, weights: Floats, full: bool, moments: Floats) -> None:
    size = x.shape[1]
    columns, shares = np.empty((size, _TILE)), np.empty((len(centres), _TILE))
    offsets = np.ones((size + 1, _TILE))
    for first in range(0, len(x), _TILE):
        count = min(_TILE, len(x) - first)
        _transpose(x, first, count, columns)
        _transpose(weights, first, count, shares)
        for state in range(len(centres)):
            for column in range(size):
                centre = centres[state, column]
                for step in range(count):
                    offsets[column + 1, step] = columns[column, step] - centre
            for row in range(size + 1):
                for column in range(row, size + 1 if full or row == 0 else row + 1):
                    total = 0.0
                    for step in range(count):
                        total += shares[state, step] * offsets[row, step] * offsets[column, step]
                    moments[state, row, column] += total
                    moments[state, column, row] = moments[state, row, column]
