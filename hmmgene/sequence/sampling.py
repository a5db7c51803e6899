"""A bounded, even sample of an input of any size, to learn from.

The input is cut into windows, and each window draws a lot from its own bases. The windows with
the lowest lots are kept. So the sample is the same in whatever order the contigs come, on
whichever strand each is given, and wherever a circle begins.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs
from hmmgene.sequence.pieces import Mask, copy_bases, split

# A lot comes from so few bases that close strains draw nearly all the same lots.
_LOT_BASES = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_PART_BASES = 1_000_000  # fixed, so that the thread count cannot change the order of a sum


class _Windows(NamedTuple):
    lots: Floats
    bases: Bases  # end to end
    offsets: Indices
    lower_case: Bases | None  # ones and zeros, likewise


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
    kept = _Windows(np.empty(0), np.empty(0, np.uint8), np.zeros(1, np.int64), None)
    for batch in batches:
        is_full = len(kept.bases) >= limit
        fresh = _lowest_windows(
            batch, window, limit, kept.lots[-1] if is_full else 1, mask, circular
        )
        kept = _first_drawn(_joined(kept, fresh) if len(kept.lots) else fresh, limit)
    offsets = kept.offsets if len(kept.lots) else np.zeros(2, np.int64)
    count = len(offsets) - 1
    lower_case = None if kept.lower_case is None else kept.lower_case.view(np.bool_)
    linear = np.zeros(count, np.bool_)
    return Contigs([""] * count, [""] * count, kept.bases, offsets, linear, lower_case)


def _joined(first: _Windows, second: _Windows) -> _Windows:
    lower_case = None
    if first.lower_case is not None or second.lower_case is not None:
        cases = (0 * w.bases if w.lower_case is None else w.lower_case for w in (first, second))
        lower_case = np.concatenate(list(cases))
    return _Windows(
        np.append(first.lots, second.lots),
        np.append(first.bases, second.bases),
        np.append(first.offsets, second.offsets[1:] + first.offsets[-1]),
        lower_case,
    )


def _first_drawn(windows: _Windows, limit: int) -> _Windows:
    """The fewest that hold `limit` bases, by lot. Their whole sequences settle any ties."""
    order = np.argsort(windows.lots)
    lots, starts, ends = windows.lots[order], windows.offsets[order], windows.offsets[order + 1]
    tied = np.flatnonzero(np.isin(lots, lots[1:][lots[1:] == lots[:-1]])).tolist()
    ranked = sorted(tied, key=lambda i: (lots[i], windows.bases[starts[i] : ends[i]].tobytes()))
    starts[tied], ends[tied] = starts[ranked], ends[ranked]
    count = np.searchsorted(np.cumsum(ends - starts), limit) + 1
    spans = starts[:count], ends[:count], np.zeros(len(lots), np.bool_)
    lower_case = None if windows.lower_case is None else _gather(windows.lower_case, *spans)[0]
    return _Windows(lots[:count], *_gather(windows.bases, *spans), lower_case)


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
) -> _Windows:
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

    wanted = np.flatnonzero(lots <= highest_lot)
    starts, ends, reverse = starts[wanted], ends[wanted], reverse[wanted]
    lower_case = None
    if batch.lower_case is not None:
        cases = [np.empty(0, np.bool_)]
        contigs = pieces.contig[piece[wanted]]
        for contig, start, end, is_turned in zip(contigs, starts, ends, reverse, strict=True):
            whole = batch.lower_case[batch.offsets[contig] : batch.offsets[contig + 1]]
            positions = np.arange(start, end) - pieces.origins[contig] + pieces.turns[contig]
            cases.append(whole.take(positions[::-1] if is_turned else positions, mode="wrap"))
        lower_case = np.concatenate(cases).view(np.uint8)
    return _Windows(lots[wanted], *_gather(pieces.bases, starts, ends, reverse), lower_case)


def _lots(bases: Bases, starts: Indices, ends: Indices, reverse: Flags) -> Floats:
    lots = np.empty(len(starts))
    _hash_middles(bases, starts, ends, reverse, lots)
    return lots


@inline
def _complement(base: int) -> int:
    return base if base == UNKNOWN else base ^ 3


@kernel
def _gather(source: Bases, starts: Indices, ends: Indices, reverse: Flags) -> tuple[Bases, Indices]:
    """The spans end to end, each from the strand that `reverse` says, and their offsets."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    for span in range(len(starts)):
        offsets[span + 1] = offsets[span] + ends[span] - starts[span]
    gathered = np.empty(offsets[-1], np.uint8)
    for span in range(len(starts)):
        target, length = gathered[offsets[span] :], ends[span] - starts[span]
        if reverse[span]:
            last = ends[span] - 1
            for index in range(length):
                target[index] = _complement(source[np.uint64(last - index)])
        else:
            copy_bases(source[starts[span] :], target, length)
    return gathered, offsets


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
    bases: Bases, starts: Indices, ends: Indices, reverse: Flags, lots: Floats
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
