"""A bounded, even sample of an input of any size, to learn from.

The input is cut into windows, and each window draws a lot from its own bases. The windows with
the lowest lots are kept. So the sample is the same in whatever order the contigs come, on
whichever strand each is given, and wherever a circle begins. The sequence also decides where the
cuts fall, so close strains get nearly the same sample even if they differ by insertions.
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
_LOT_BASES, _WORD_BASES = 32, 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_SMALL_MIXER = 0x9E3779B1  # the same for 32 bits, which hold _WORD_BASES bases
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

    A window has at most `window` bases, usually over half as many, and no gap or masked base. It
    may come from either strand. Every leading part of the result is an even sample too. The result
    has `lower_case` if any batch has. The batches are read once, and never held.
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
    return _lot_at(bases, 0, len(bases), False, *_middle(len(bases)))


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
    piece, starts, ends, reverse, lots = _cut_windows(
        pieces.bases, pieces.starts, pieces.ends, window
    )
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


@inline
def _base_at(bases: Bases, start: int, end: int, reverse: bool, offset: int) -> int:
    """Counted from the 5' end of one strand of a span."""
    if reverse:
        return _complement(bases[np.uint64(end - 1 - offset)])
    return bases[np.uint64(start + offset)]


@inline
def _is_read_in_reverse(bases: Bases, start: int, end: int) -> bool:
    """The strand with more purines is read, which a few changed bases seldom alter."""
    excess = 0
    for position in range(start, end):
        base = bases[np.uint64(position)]
        excess += np.int32(base != UNKNOWN) - 2 * (base & 1)  # C and T are odd
    if excess:
        return excess < 0
    for offset in range(end - start):
        forward, reverse = bases[start + offset], _base_at(bases, start, end, True, offset)
        if forward != reverse:
            return reverse < forward
    return False


@inline
def _next_cut(bases: Bases, start: int, end: int, reverse: bool, low: int, high: int) -> int:
    """The offset, after `low` and up to `high`, that follows the word with the lowest hash."""
    cut, word, lowest = high, np.uint32(0), np.uint32(0xFFFFFFFF)
    for offset in range(low, high):
        word = np.uint32(word * 4 + (_base_at(bases, start, end, reverse, offset) & 3))
        hashed = np.uint32((word + 1) * _SMALL_MIXER)
        if hashed <= lowest and offset >= low + _WORD_BASES:
            cut, lowest = offset + 1, hashed
    return cut


@kernel
def _middle(length: int) -> tuple[int, int]:
    first = max(length - _LOT_BASES, 0) // 2
    return first, min(first + _LOT_BASES, length)


@kernel
def _lot_at(bases: Bases, start: int, end: int, reverse: bool, first: int, last: int) -> float:
    state = _MIXER
    for offset in range(first, last):
        state = (state + np.uint64(_base_at(bases, start, end, reverse, offset))) * _MIXER
        state ^= state >> np.uint64(32)
    return (state >> np.uint64(11)) / 2.0**53


@kernel
def _cut_windows(
    bases: Bases, piece_starts: Indices, piece_ends: Indices, window: int
) -> tuple[Indices, Indices, Indices, Flags, Floats]:
    """Each window's piece, its bounds, whether it is read in reverse, and its lot."""
    most = len(piece_starts) + len(bases) // max(window // 2, 1)
    owners, starts, ends = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
    )
    is_reversed, lots, count = np.empty(most, np.bool_), np.empty(most), 0
    for piece in range(len(piece_starts)):
        start, end = piece_starts[piece], piece_ends[piece]
        reverse, near = _is_read_in_reverse(bases, start, end), 0
        while near < end - start:
            far = end - start
            if far - near > window:
                far = _next_cut(bases, start, end, reverse, near + window // 2, near + window)
            # The ends of contigs are often alike, as repeats or adapters, so no lot comes from one.
            # After a cut, its own word gives the lot, so that no further base can move the window.
            if near >= _WORD_BASES:
                first, last = near - _WORD_BASES, near
            else:
                first, last = _middle(far)
            lots[count] = _lot_at(bases, start, end, reverse, first, last)
            owners[count], is_reversed[count] = piece, reverse
            starts[count] = end - far if reverse else start + near
            ends[count] = starts[count] + far - near
            near, count = far, count + 1
    return owners[:count], starts[:count], ends[:count], is_reversed[:count], lots[:count]
