"""A convolution over raw triplets, summed over spans of sequence.

Each of its channels is a learned motif of four triplets in a row. Moved one base at a time, it
reads DNA; moved three at a time along a frame, it reads a protein.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.tables.signals import TRIPLETS
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline, kernel

TAPS, CHANNELS = 4, 32
MOTIFS_SHAPE = TAPS, TRIPLETS, CHANNELS
MOTIF_BASES = 3 * TAPS
_VECTORS = CHANNELS // lanes.WIDTH
_CACHE_LINE = 64  # bytes
_STEEP = np.float32(1e20)  # turns any positive sum into a step

Codons = NDArray[np.uint8]


class Spans(NamedTuple):
    """Where motifs begin: so many `places` from `first` on, `stride` bases apart."""

    first: Indices  # (rows, spans)
    places: Indices
    stride: int


def motif_sums(codons: Codons, spans: Spans, motifs: Weights) -> Weights:
    """The rectified score of each motif, summed over each span, as (rows, spans, CHANNELS)."""
    sums = np.empty((*spans.first.shape, CHANNELS), np.float32)
    _sum(codons, spans.first.ravel(), spans.places.ravel(), spans.stride, _aligned(motifs), sums)
    return sums


def motif_gradient(codons: Codons, spans: Spans, motifs: Weights, at_sums: Weights) -> Weights:
    """The loss's gradient at the motifs, from that at the result of `motif_sums`."""
    gradient, at_sums = _aligned(np.zeros_like(motifs)), np.ascontiguousarray(at_sums, np.float32)
    first, count = spans.first.ravel(), spans.places.ravel()
    _share_out(codons, first, count, spans.stride, _aligned(motifs), at_sums, gradient)
    return gradient


def _aligned(motifs: Weights) -> Weights:
    """A copy in which no vector straddles two cache lines."""
    room = np.empty(motifs.size + _CACHE_LINE, np.float32)
    first = -room.ctypes.data % _CACHE_LINE // room.itemsize
    copy = room[first : first + motifs.size].reshape(motifs.shape)
    copy[:] = motifs
    return copy


@inline
def _rows(codons: Codons, at: int) -> tuple[int, int, int, int]:
    """The first vector of each tap's weights, for a motif that begins at `at`."""
    return (
        _VECTORS * codons[np.uint64(at)],
        _VECTORS * (TRIPLETS + codons[np.uint64(at + 3)]),
        _VECTORS * (2 * TRIPLETS + codons[np.uint64(at + 6)]),
        _VECTORS * (3 * TRIPLETS + codons[np.uint64(at + 9)]),
    )


@inline
def _score(motifs: Weights, rows: tuple[int, int, int, int], vector: int) -> lanes.Lanes:
    near = lanes.load(motifs, rows[0] + vector) + lanes.load(motifs, rows[1] + vector)
    far = lanes.load(motifs, rows[2] + vector) + lanes.load(motifs, rows[3] + vector)
    return max(near + far, 0)


@kernel
def _sum(
    codons: Codons, first: Indices, count: Indices, stride: int, motifs: Weights, sums: Weights
) -> None:
    for span in range(len(first)):
        sum0 = sum1 = sum2 = sum3 = lanes.spread(0.0)
        for step in range(count[span]):
            rows = _rows(codons, first[span] + step * stride)
            sum0 += _score(motifs, rows, 0)
            sum1 += _score(motifs, rows, 1)
            sum2 += _score(motifs, rows, 2)
            sum3 += _score(motifs, rows, 3)
        lanes.store(sums, _VECTORS * span, sum0)
        lanes.store(sums, _VECTORS * span + 1, sum1)
        lanes.store(sums, _VECTORS * span + 2, sum2)
        lanes.store(sums, _VECTORS * span + 3, sum3)


@kernel
def _share_out(
    codons: Codons,
    first: Indices,
    count: Indices,
    stride: int,
    motifs: Weights,
    at_sums: Weights,
    gradient: Weights,
) -> None:
    for span in range(len(first)):
        for step in range(count[span]):
            rows = _rows(codons, first[span] + step * stride)
            for vector in range(_VECTORS):
                is_active = min(_score(motifs, rows, vector) * _STEEP, 1)
                share = is_active * lanes.load(at_sums, _VECTORS * span + vector)
                for row in (rows[0], rows[1], rows[2], rows[3]):
                    lanes.store(gradient, row + vector, lanes.load(gradient, row + vector) + share)
