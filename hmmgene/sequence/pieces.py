"""Cutting contigs at gaps and masks, which no gene may cross, and opening circles."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs, reverse_complement

SHORTEST_GAP = 10  # unknown bases in a row; fewer only turn residues into X
_SHORTEST_PIECE = 10  # bases; fewer can hold no feature
_STRIDE = 64  # bases that are checked for unknowns at once, in vector lanes
_BARRIER = UNKNOWN + 1  # ends a piece, however short the run

Mask = Mapping[str, NDArray[np.int64]]


class Pieces(NamedTuple):
    """Stretches of `bases` without gaps or masks, before they are laid out."""

    bases: Bases
    starts: Indices
    ends: Indices
    contig: Indices
    turns: Indices  # for each contig: where a circle was opened
    origins: Indices  # for each contig: that point in `bases`


def split(
    contigs: Contigs,
    circular: bool,
    mask: Mask | None,
    flank: int,
    shortest_gap: int = SHORTEST_GAP,
) -> Pieces:
    """Circles are opened at a point that their sequence alone decides, and given flanks."""
    bases, offsets = _masked(contigs, mask) if mask else contigs.bases, contigs.offsets
    turns, origins = np.zeros(len(contigs), np.int64), offsets[:-1]
    if circular or np.count_nonzero(contigs.circular):
        is_circle, lengths = contigs.circular | circular, contigs.lengths
        for circle in np.flatnonzero(is_circle).tolist():
            turns[circle] = _opening_point(bases[offsets[circle] : offsets[circle + 1]])
        flanks = np.where(is_circle, np.minimum(lengths, flank), 0)
        bounds = np.cumsum(np.append(0, lengths + 2 * flanks))
        unrolled = np.empty(bounds[-1], np.uint8)
        _unroll(bases, offsets, flanks, bounds, turns, unrolled)
        bases, offsets, origins = unrolled, bounds, bounds[:-1] + flanks
    return Pieces(bases, *_find_pieces(bases, offsets, shortest_gap), turns, origins)


def _masked(contigs: Contigs, mask: Mask) -> Bases:
    bases = contigs.bases.copy()
    for index, name in enumerate(contigs.names):
        contig = bases[contigs.offsets[index] : contigs.offsets[index + 1]]
        for start, end in mask.get(name, ()):
            contig[start:end] = _BARRIER
    return bases


def _opening_point(circle: Bases) -> int:
    """Where the alphabetically first rotation of either strand begins.

    Neither rotating nor reverse-complementing the input moves it.
    """
    strands = circle, reverse_complement(circle)
    turns = [_least_rotation(strand) for strand in strands]
    forward, reverse = (np.roll(s, -turn).tobytes() for s, turn in zip(strands, turns, strict=True))
    return turns[0] if forward <= reverse else -turns[1] % len(circle)


@kernel
def _least_rotation(bases: Bases) -> int:
    length = len(bases)
    best, rival, matched = 0, 1, 0
    while rival < length and matched < length:
        here, there = best + matched, rival + matched
        ours = bases[here - length if here >= length else here]
        theirs = bases[there - length if there >= length else there]
        if ours == theirs:
            matched += 1
            continue
        if ours > theirs:
            best = max(here + 1, rival)
            rival = best + 1
        else:
            rival = there + 1
        matched = 0
    return best


@kernel
def _unroll(
    bases: Bases, offsets: Indices, flanks: Indices, bounds: Indices, turns: Indices, out: Bases
) -> None:
    for contig in range(len(flanks)):
        first, length = offsets[contig], offsets[contig + 1] - offsets[contig]
        source = (turns[contig] - flanks[contig]) % max(length, 1)
        position, end = bounds[contig], bounds[contig + 1]
        while position < end:
            step = min(length - source, end - position)
            copy_bases(bases[first + source :], out[position:], step)
            position, source = position + step, 0


@inline
def copy_bases(source: Bases, target: Bases, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@inline
def _next_unknown(bases: Bases, position: int, end: int) -> int:
    """The first unknown or masked base from `position` on, or else `end`."""
    while position + _STRIDE <= end:
        bits = 0
        for offset in range(_STRIDE):
            bits |= bases[np.uint64(position + offset)]
        if bits >= UNKNOWN:
            break
        position += _STRIDE
    while position < end and bases[position] < UNKNOWN:
        position += 1
    return position


@kernel
def _find_pieces(
    bases: Bases, offsets: Indices, shortest_gap: int
) -> tuple[Indices, Indices, Indices]:
    """The start, end and contig of each piece. Unknown bases at a contig's ends are left out."""
    most = len(bases) // _SHORTEST_PIECE + 1
    starts, ends, owners = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
    )
    count = 0
    for contig in range(len(offsets) - 1):
        start = position = offsets[contig]
        last = offsets[contig + 1]
        while position < last:
            end = position = _next_unknown(bases, position, last)
            blocked = end == offsets[contig]
            while position < last and bases[position] >= UNKNOWN:
                blocked |= bases[position] == _BARRIER
                position += 1
            if blocked or position == last or position - end >= shortest_gap:
                if end - start >= _SHORTEST_PIECE:
                    starts[count], ends[count], owners[count] = start, end, contig
                    count += 1
                start = position
    return starts[:count].copy(), ends[:count].copy(), owners[:count].copy()
