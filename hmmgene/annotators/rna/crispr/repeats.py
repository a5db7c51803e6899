"""Chains of a short repeat whose copies lie one spacer apart.

A word that recurs at the right distance suggests a repeat. Its copies are followed both ways,
and the columns in which they agree give the repeat's ends.
"""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.words import piece_on_strand
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases

FEWEST_COPIES = 3
_SHORTEST_REPEAT, _LONGEST_REPEAT = 21, 52
_SHORTEST_SPACER, _LONGEST_SPACER = 18, 80
_SHORTEST_PERIOD = _SHORTEST_REPEAT + _SHORTEST_SPACER
_LONGEST_PERIOD = _LONGEST_REPEAT + _LONGEST_SPACER

_SEED = 16  # bases that two neighbouring copies must share exactly
_SLOT_BASES = 6
_SLOTS = 4**_SLOT_BASES  # of the table of recent words, which fits the CPU's fastest caches
_MOST_DIFFERENT = 0.2  # share of a copy's bases; the last copy of an array is often decayed
_LEAST_AGREEMENT = 0.75  # share of the copies, for a column to belong to the repeat
_SPACER_SHIFTS = 6  # spacers are compared at offsets up to this, which allows for small indels


_MARGIN = _LONGEST_REPEAT + 1 - _SEED  # the most by which a repeat can widen
_COLUMNS = _LONGEST_REPEAT + 1 + 2 * _MARGIN


class _Repeat(NamedTuple):
    """Working space for the repeat that is being followed."""

    consensus: Bases
    commonest: Bases  # (_COLUMNS,): in each column of the copies, from _MARGIN before their start
    is_conserved: Flags  # (_COLUMNS,)
    tally: Indices  # (5,): of the bases in one column


class Chain(NamedTuple):
    first: int  # its first row in the arrays that come with it
    copies: int
    length: int  # of the repeat
    differences: int  # of all copies from their consensus
    open_ends: int  # sides on which the contig has no room for another copy


@kernel
def find_chains(
    bases: Bases, starts: Indices, ends: Indices
) -> tuple[list[Chain], Indices, Floats]:
    """The chains on both strands of the forward pieces [starts, ends).

    Also, for each copy, where it begins and the identity of the two spacers that follow it.
    """
    chains = []
    most = len(bases) // _SEED + 1
    all_copies, identities = np.empty(most, np.int64), np.empty(most)
    consensus, commonest = np.empty(_COLUMNS, np.uint8), np.empty(_COLUMNS, np.uint8)
    repeat = _Repeat(consensus, commonest, np.empty(_COLUMNS, np.bool_), np.empty(5, np.int64))
    seeds, periods = np.empty(len(bases) // 2, np.int64), np.empty(len(bases) // 2, np.int64)
    first_seed = np.zeros(len(starts) + 1, np.int64)
    _find_recurring_words(
        bases, starts, ends, np.zeros(2 * _SLOTS, np.int64), seeds, periods, first_seed
    )
    used = 0
    for number in range(2 * len(starts)):
        piece, piece_start, last = piece_on_strand(starts, ends, len(bases), number)
        first = piece_start  # no chain reaches back into the one before it
        resume = 0  # the seeds that end before this belong to a repeat that was looked at
        for index in range(first_seed[piece + 1] - first_seed[piece]):
            if number == piece:
                period, seed = periods[first_seed[piece] + index], seeds[first_seed[piece] + index]
            else:
                mirrored = first_seed[piece + 1] - 1 - index
                period = periods[mirrored]
                seed = len(bases) - (seeds[mirrored] + period + _SEED)
            if seed < first or seed + period + _SEED <= resume:
                continue
            start, end = _shared_stretch(bases, seed, period, first, last)
            resume = end + period
            if end - start > min(_LONGEST_REPEAT, period - _SHORTEST_SPACER):
                continue
            copies = all_copies[used:]
            count, length = _follow_repeat(bases, start, end, first, last, copies, repeat)
            if count < FEWEST_COPIES:
                continue
            first = copies[count - 1] + length
            if _SHORTEST_REPEAT <= length <= _LONGEST_REPEAT:
                differences = 0
                for copy in range(count):
                    differences += _differences(bases, copies[copy], consensus, 0, length, length)
                for copy in range(count - 2):
                    identities[used + copy] = _spacer_identity(bases, copies, copy, length)
                open_ends = int(copies[0] - period < piece_start) + int(first + period > last)
                chains.append(Chain(used, count, length, differences, open_ends))
                used += count
    return chains, all_copies, identities


@inline
def _find_recurring_words(
    bases: Bases,
    starts: Indices,
    ends: Indices,
    recent: Indices,
    seeds: Indices,
    periods: Indices,
    first_seed: Indices,
) -> None:
    """Note where a word of the forward strand recurs after a period, and each piece's first such.

    `recent` holds a word and its start for each slot.
    """
    count = 0
    for piece in range(len(starts)):
        word = 0
        for position in range(starts[piece], ends[piece]):
            word = (4 * word + (bases[np.uint64(position)] & 3)) & (4**_SEED - 1)
            # The middle bases choose the slot, so the same words displace each other on
            # either strand.
            slot = 2 * ((word >> _SEED - _SLOT_BASES) & (_SLOTS - 1))
            start = position + 1 - _SEED
            if recent[slot] == word and recent[slot + 1] >= starts[piece]:
                period = start - recent[slot + 1]
                if _SHORTEST_PERIOD <= period <= _LONGEST_PERIOD:
                    seeds[count], periods[count] = start - period, period
                    count += 1
            recent[slot], recent[slot + 1] = word, start
        first_seed[piece + 1] = count


@inline
def _shared_stretch(bases: Bases, seed: int, period: int, first: int, last: int) -> tuple[int, int]:
    """The longest stretch around a seed that recurs exactly after `period` bases."""
    start, end = seed, seed + _SEED
    while start > max(first, seed - period) and bases[start - 1] == bases[start - 1 + period]:
        start -= 1
    while end + period < last and bases[end] == bases[end + period]:
        end += 1
    return start, end


@inline
def _follow_repeat(
    bases: Bases, start: int, end: int, first: int, last: int, copies: Indices, repeat: _Repeat
) -> tuple[int, int]:
    """Find the copies of [start, end) within [first, last), and the whole repeat's consensus.

    They are written to `copies` and `repeat.consensus`, whose used lengths are returned.
    """
    known, length, count = start, end - start, 0
    for offset in range(length):
        repeat.consensus[offset] = bases[start + offset]
    for _ in range(2):  # the consensus finds copies that a single one, with its mutations, misses
        count = _find_copies(bases, repeat.consensus, length, known, first, last, copies)
        if count < FEWEST_COPIES:
            break
        _compare_copies(bases, copies, count, length, repeat)
        left, right = _conserved_columns(repeat.is_conserved, length)
        left, right = max(left, first - copies[0]), min(right, last - copies[count - 1])
        length = right - left
        if length < _SEED:
            return 0, 0
        for index in range(count):
            copies[index] += left
        for offset in range(length):
            repeat.consensus[offset] = repeat.commonest[_MARGIN + left + offset]
        known = copies[count // 2]
    return count, length


@inline
def _compare_copies(
    bases: Bases, copies: Indices, count: int, length: int, repeat: _Repeat
) -> None:
    tally = repeat.tally
    for column in range(length + 2 * _MARGIN):
        tally[0] = tally[1] = tally[2] = tally[3] = tally[UNKNOWN] = 0
        for copy in range(count):
            tally[bases[copies[copy] + column - _MARGIN]] += 1
        commonest = 0
        for base in range(1, 4):
            commonest = base if tally[base] > tally[commonest] else commonest
        repeat.commonest[column] = commonest
        repeat.is_conserved[column] = tally[commonest] > _LEAST_AGREEMENT * count


@inline
def _conserved_columns(is_conserved: Flags, length: int) -> tuple[int, int]:
    """Widen the offsets [0, length) over conserved columns, then trim the others off its ends."""
    left, right = _MARGIN, _MARGIN + length
    while right - left <= _LONGEST_REPEAT and is_conserved[left - 1]:
        left -= 1
    while right - left <= _LONGEST_REPEAT and is_conserved[right]:
        right += 1
    while left < right and not is_conserved[left]:
        left += 1
    while left < right and not is_conserved[right - 1]:
        right -= 1
    return left - _MARGIN, right - _MARGIN


@inline
def _find_copies(
    bases: Bases, repeat: Bases, length: int, known: int, first: int, last: int, copies: Indices
) -> int:
    """Step from a known copy back to the chain's first, and from there to its last."""
    count = 0
    for step in range(-1, 2, 2):
        copy, count = known, 0
        while copy >= 0:
            known = copies[count] = copy
            count += 1
            copy = _next_copy(bases, repeat, length, copy, step, first, last)
    return count


@inline
def _next_copy(
    bases: Bases, repeat: Bases, length: int, copy: int, step: int, first: int, last: int
) -> int:
    """The start of the most alike stretch that is one spacer away, or -1 if there is none."""
    best, fewest = -1, int(_MOST_DIFFERENT * length) + 1
    for spacer in range(_SHORTEST_SPACER, _LONGEST_SPACER + 1):
        start = copy + step * (length + spacer)
        if start < first or start + length > last or fewest == 0:
            break
        differences = _differences(bases, start, repeat, 0, length, fewest)
        if differences < fewest:
            best, fewest = start, differences
    return best


@inline
def _differences(
    one: Bases, one_start: int, other: Bases, other_start: int, length: int, enough: int
) -> int:
    """Counting stops at `enough`."""
    count = 0
    for index in range(length):
        count += one[np.uint64(one_start + index)] != other[np.uint64(other_start + index)]
        if count == enough:
            break
    return count


@inline
def _spacer_identity(bases: Bases, copies: Indices, copy: int, length: int) -> float:
    """Of the two spacers that follow a copy, at the offset where they are most alike."""
    one, other = copies[copy] + length, copies[copy + 1] + length
    shorter = min(copies[copy + 1] - one, copies[copy + 2] - other)
    compared = fewest = max(shorter - _SPACER_SHIFTS, _SPACER_SHIFTS)
    for shift in range(-_SPACER_SHIFTS, _SPACER_SHIFTS + 1):
        shifted = one + max(shift, 0), other + max(-shift, 0)
        fewest = min(fewest, _differences(bases, shifted[0], bases, shifted[1], compared, fewest))
    return 1 - fewest / compared
