"""A bounded, even sample of an input of any size, to learn from.

The input is cut into windows, and each window draws a lot from its own bases. The windows with
the lowest lots are kept. So the sample is the same in whatever order the contigs come, on
whichever strand each is given, and wherever a circle begins.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs, reverse_complement
from hmmgene.sequence.pieces import Mask, split

# A lot comes from so few bases that close strains draw nearly all the same lots.
_LOT_BASES = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_PART_BASES = 1_000_000  # fixed, so that the thread count cannot change the order of a sum


class _Window(NamedTuple):
    lot: float
    bases: bytes  # these settle the order of windows with equal lots
    lower_case: bytes


def even_sample(
    batches: Iterable[Contigs],
    window: int,
    limit: int,
    mask: Mask | None = None,
    circular: bool = False,
) -> Contigs:
    """The fewest windows that hold `limit` bases, or else all, as nameless linear contigs.

    A window has at most `window` bases, and no gap or masked base. It may come from either
    strand. Every leading part of the result is an even sample too. The result has `lower_case`
    if any batch has. The batches are read once, and never held.
    """
    kept: list[_Window] = []
    highest_lot, has_case = 1.0, False
    for batch in batches:
        has_case |= batch.lower_case is not None
        kept += _lowest_windows(batch, window, limit, highest_lot, mask, circular)
        kept.sort()
        enough = int(np.searchsorted(np.cumsum([len(each.bases) for each in kept]), limit))
        if enough < len(kept):
            kept, highest_lot = kept[: enough + 1], kept[enough].lot
    arrays = [np.frombuffer(each.bases, np.uint8) for each in kept] or [np.empty(0, np.uint8)]
    sample = Contigs.from_arrays([""] * len(arrays), arrays)
    if not has_case:
        return sample
    cases = bytearray().join(each.lower_case.ljust(len(each.bases), b"\0") for each in kept)
    return replace(sample, lower_case=np.frombuffer(cases, np.bool_))


def lot(bases: Bases) -> float:
    """A number in [0, 1) for a stretch: keep those below a share to sample that share evenly."""
    starts, ends = np.zeros(1, np.int64), np.full(1, len(bases))
    return float(_lots(bases, starts, ends, np.zeros(1, np.bool_))[0])


def in_parts(contigs: Contigs, limit: int | None = None) -> list[Contigs]:
    """Jobs for threads, from the fewest leading contigs that hold `limit` bases."""
    if limit is None and len(contigs.bases) <= _PART_BASES:
        return [contigs]
    starts = contigs.offsets[:-1]
    if limit:
        starts = starts[: np.searchsorted(starts, limit)]
    cuts = np.flatnonzero(np.diff(starts // _PART_BASES)) + 1
    return [contigs.part(*bounds) for bounds in pairwise([0, *cuts, len(starts)])]


def _lowest_windows(
    batch: Contigs, window: int, limit: int, highest_lot: float, mask: Mask | None, circular: bool
) -> list[_Window]:
    """Those of one batch that may belong to the sample."""
    pieces = split(batch, circular, mask, flank=0)
    turned = np.empty(len(pieces.starts), np.bool_)
    _find_turned(pieces.bases, pieces.starts, pieces.ends, turned)

    lengths = pieces.ends - pieces.starts
    counts = -(-lengths // window)
    piece = np.repeat(np.arange(len(counts)), counts)
    number = np.arange(len(piece)) - (np.cumsum(counts) - counts)[piece]
    # Windows are counted off from the 5' end of the strand that is read.
    near, far = number * window, np.minimum((number + 1) * window, lengths[piece])
    reverse = turned[piece]
    starts = np.where(reverse, pieces.ends[piece] - far, pieces.starts[piece] + near)
    ends = starts + far - near

    lots = _lots(pieces.bases, starts, ends, reverse)
    order = np.argsort(lots)
    enough = np.searchsorted(np.cumsum((ends - starts)[order]), limit)
    if enough < len(order):
        highest_lot = min(highest_lot, lots[order[enough]])

    def cut(index: int) -> _Window:
        bases = pieces.bases[starts[index] : ends[index]]
        lower_case = np.empty(0, np.bool_)
        if batch.lower_case is not None:
            contig = pieces.contig[piece[index]]
            first = starts[index] - pieces.origins[contig] + pieces.turns[contig]
            whole = batch.lower_case[batch.offsets[contig] : batch.offsets[contig + 1]]
            lower_case = whole.take(np.arange(first, first + len(bases)), mode="wrap")
        if reverse[index]:
            bases, lower_case = reverse_complement(bases), lower_case[::-1]
        return _Window(lots[index], bases.tobytes(), lower_case.tobytes())

    return [cut(index) for index in np.flatnonzero(lots <= highest_lot).tolist()]


def _lots(bases: Bases, starts: Indices, ends: Indices, reverse: Flags) -> NDArray[np.float64]:
    lots = np.empty(len(starts))
    _hash_middles(bases, starts, ends, reverse, lots)
    return lots


@inline
def _complement(base: int) -> int:
    return base if base == UNKNOWN else 3 - base


@kernel
def _find_turned(bases: Bases, starts: Indices, ends: Indices, turned: Flags) -> None:
    """Whether each piece's reverse strand sorts before its forward one, from the middle out."""
    for piece in range(len(starts)):
        left = (starts[piece] + ends[piece] - 1) // 2
        right = (starts[piece] + ends[piece]) // 2
        while left > starts[piece] and bases[left] == _complement(bases[right]):
            left, right = left - 1, right + 1
        turned[piece] = _complement(bases[right]) < bases[left]


@kernel
def _hash_middles(
    bases: Bases, starts: Indices, ends: Indices, reverse: Flags, lots: NDArray[np.float64]
) -> None:
    """The ends of contigs are often alike, as repeats or adapters, so the middle is hashed."""
    for index in range(len(starts)):
        length = ends[index] - starts[index]
        first = max(length - _LOT_BASES, 0) // 2
        state = _MIXER
        for offset in range(first, min(first + _LOT_BASES, length)):
            if reverse[index]:
                base = _complement(bases[ends[index] - 1 - offset])
            else:
                base = bases[starts[index] + offset]
            state = (state + np.uint64(base)) * _MIXER
            state ^= state >> np.uint64(32)
        lots[index] = (state >> np.uint64(11)) / 2.0**53
