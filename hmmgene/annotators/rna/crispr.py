"""CRISPR arrays: copies of one short repeat, evenly parted by spacers that are all different.

A word that recurs at the right distance suggests a repeat. Its copies are followed both ways,
and the columns in which they agree give the repeat's ends. Tandem repeats pass that test too,
so the evidence on each array includes how alike its spacers are.
"""

import math
import statistics
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.words import piece_on_strand
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases

_SHORTEST_REPEAT, _LONGEST_REPEAT = 21, 52
_SHORTEST_SPACER, _LONGEST_SPACER = 18, 80
_SHORTEST_PERIOD = _SHORTEST_REPEAT + _SHORTEST_SPACER
_LONGEST_PERIOD = _LONGEST_REPEAT + _LONGEST_SPACER
_FEWEST_COPIES = 3

_SEED = 16  # bases that two neighbouring copies must share exactly
_SLOT_BASES = 6
_SLOTS = 4**_SLOT_BASES  # of the table of recent words, which fits the CPU's fastest caches
_MOST_DIFFERENT = 0.2  # share of a copy's bases; the last copy of an array is often decayed
_LEAST_AGREEMENT = 0.75  # share of the copies, for a column to belong to the repeat
_SPACER_SHIFTS = 6  # spacers are compared at offsets up to this, which allows for small indels
_TYPICAL_REPEAT, _TYPICAL_SPACER = 32, 34
_UNRELATED_IDENTITY = 0.42  # of two random spacers, at the best of those offsets
_UNSEEN_COPIES = 1  # credited to an array for each side on which it runs off its contig


class _Array(NamedTuple):
    copies: Indices  # where each begins
    consensus: Bases
    differences: float  # share of the copies' bases
    spacer_identities: Floats  # (copies - 2,): of each spacer with the next
    open_ends: int  # sides on which the contig has no room for another copy


def find_arrays(bases: Bases, starts: Indices, ends: Indices) -> Iterator[Candidate]:
    """Most arrays are found once on each strand, which makes the result the same on either."""
    for array in _find_arrays(bases, starts, ends):
        copies, length = array.copies.tolist(), len(array.consensus)
        periods = [right - left for left, right in pairwise(copies)]
        period = statistics.median(periods)
        unevenness = statistics.fmean(abs(other - period) for other in periods)
        # True arrays have a duplicated spacer now and then, which the median ignores.
        identity = statistics.median(array.spacer_identities.tolist())
        evidence = {
            "few_copies": 1 / (len(copies) - 2 + _UNSEEN_COPIES * array.open_ends),
            "three_copies": float(len(copies) == _FEWEST_COPIES and not array.open_ends),
            "odd_repeat_length": math.log(length / _TYPICAL_REPEAT) ** 2,
            "odd_spacer_length": math.log(max(period - length, 1) / _TYPICAL_SPACER) ** 2,
            "uneven_spacers": math.log1p(unevenness),
            "in_frame": statistics.fmean(other % 3 == 0 for other in periods),  # as in a protein
            "differences": array.differences,
            "alike_spacers": max(identity - _UNRELATED_IDENTITY, 0),
        }
        # A base that matches is worth two bits, and one that differs costs about four.
        score = len(copies) * length * (2 - 6 * array.differences)
        end = copies[-1] + length
        yield Candidate("crispr", "CRISPR", evidence, score, copies[0], end, repeats=tuple(copies))


@kernel
def _find_arrays(bases: Bases, starts: Indices, ends: Indices) -> list[_Array]:
    found = []
    seeds, periods, first_seed = _find_recurring_words(bases, starts, ends)
    for number in range(2 * len(starts)):
        piece, piece_start, last = piece_on_strand(starts, ends, len(bases), number)
        first = piece_start  # no array reaches back into the one before it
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
            copies, consensus = _follow_repeat(bases, start, end, first, last)
            if len(copies) >= _FEWEST_COPIES:
                first = copies[-1] + len(consensus)
                if _SHORTEST_REPEAT <= len(consensus) <= _LONGEST_REPEAT:
                    found.append(_describe(bases, copies, consensus, piece_start, last))
    return found


@kernel
def _find_recurring_words(
    bases: Bases, starts: Indices, ends: Indices
) -> tuple[Indices, Indices, Indices]:
    """Where a word of the forward strand recurs after a period, and each piece's first such."""
    seeds, periods = np.empty(len(bases) // 2, np.int64), np.empty(len(bases) // 2, np.int64)
    first_seed = np.zeros(len(starts) + 1, np.int64)
    last_word, last_start = np.zeros(_SLOTS, np.uint32), np.zeros(_SLOTS, np.int64)
    count = 0
    for piece in range(len(starts)):
        word = np.uint32(0)  # holds exactly _SEED bases
        for position in range(starts[piece], ends[piece]):
            word = np.uint32(4 * word + (bases[np.uint64(position)] & 3))
            # The middle bases choose the slot, so the same words displace each other on
            # either strand.
            slot = np.uint64((word >> _SEED - _SLOT_BASES) & (_SLOTS - 1))
            start = position + 1 - _SEED
            if last_word[slot] == word and last_start[slot] >= starts[piece]:
                period = start - last_start[slot]
                if _SHORTEST_PERIOD <= period <= _LONGEST_PERIOD:
                    seeds[count], periods[count] = last_start[slot], period
                    count += 1
            last_word[slot], last_start[slot] = word, start
        first_seed[piece + 1] = count
    return seeds, periods, first_seed


@inline
def _shared_stretch(bases: Bases, seed: int, period: int, first: int, last: int) -> tuple[int, int]:
    """The longest stretch around a seed that recurs exactly after `period` bases."""
    start, end = seed, seed + _SEED
    while start > max(first, seed - period) and bases[start - 1] == bases[start - 1 + period]:
        start -= 1
    while end + period < last and bases[end] == bases[end + period]:
        end += 1
    return start, end


@kernel
def _follow_repeat(
    bases: Bases, start: int, end: int, first: int, last: int
) -> tuple[Indices, Bases]:
    """The copies of [start, end) within [first, last), and the whole repeat's consensus."""
    consensus = bases[start:end].copy()
    copies = np.full(1, start)
    for _ in range(2):  # the consensus finds copies that a single one, with its mutations, misses
        copies = _copies_around(bases, consensus, copies[len(copies) // 2], first, last)
        if len(copies) < _FEWEST_COPIES:
            break
        left, right = 0, len(consensus)
        while right - left <= _LONGEST_REPEAT and _is_conserved(bases, copies, left - 1):
            left -= 1
        while right - left <= _LONGEST_REPEAT and _is_conserved(bases, copies, right):
            right += 1
        while left < right and not _is_conserved(bases, copies, left):
            left += 1
        while left < right and not _is_conserved(bases, copies, right - 1):
            right -= 1
        left, right = max(left, first - copies[0]), min(right, last - copies[-1])
        if right - left < _SEED:
            return copies[:0], consensus
        consensus = np.empty(right - left, np.uint8)
        for offset in range(left, right):
            consensus[offset - left] = _commonest_base(bases, copies, offset)[0]
        for index in range(len(copies)):
            copies[index] += left
    return copies, consensus


@inline
def _commonest_base(bases: Bases, copies: Indices, offset: int) -> tuple[int, int]:
    """The base that most copies have at an offset, and how many have it."""
    best_base, best_count = UNKNOWN, 0
    for base in range(4):
        count = 0
        for copy in copies:
            count += bases[copy + offset] == base
        if count > best_count:
            best_base, best_count = base, count
    return best_base, best_count


@inline
def _is_conserved(bases: Bases, copies: Indices, offset: int) -> bool:
    return _commonest_base(bases, copies, offset)[1] > _LEAST_AGREEMENT * len(copies)


@kernel
def _copies_around(bases: Bases, repeat: Bases, known: int, first: int, last: int) -> Indices:
    """Step from a known copy back to the array's first, and from there to its last."""
    copy = known
    while copy >= 0:
        known, copy = copy, _next_copy(bases, repeat, copy, -1, first, last)
    copies = []
    while known >= 0:
        copies.append(known)
        known = _next_copy(bases, repeat, known, 1, first, last)
    return np.array(copies)


@inline
def _next_copy(bases: Bases, repeat: Bases, copy: int, step: int, first: int, last: int) -> int:
    """The start of the most alike stretch that is one spacer away, or -1 if there is none."""
    best, fewest = -1, int(_MOST_DIFFERENT * len(repeat)) + 1
    for spacer in range(_SHORTEST_SPACER, _LONGEST_SPACER + 1):
        start = copy + step * (len(repeat) + spacer)
        if start < first or start + len(repeat) > last or fewest == 0:
            break
        differences = _differences(bases[start:], repeat, len(repeat))
        if differences < fewest:
            best, fewest = start, differences
    return best


@inline
def _differences(one: Bases, other: Bases, length: int) -> int:
    count = 0
    for index in range(length):
        count += one[index] != other[index]
    return count


@kernel
def _describe(bases: Bases, copies: Indices, consensus: Bases, first: int, last: int) -> _Array:
    length, differences = len(consensus), 0
    for copy in copies:
        differences += _differences(bases[copy:], consensus, length)
    identities = np.empty(len(copies) - 2)
    for index in range(len(identities)):
        one, other = copies[index] + length, copies[index + 1] + length
        shorter = min(copies[index + 1] - one, copies[index + 2] - other)
        compared = fewest = max(shorter - _SPACER_SHIFTS, _SPACER_SHIFTS)
        for shift in range(_SPACER_SHIFTS + 1):
            fewest = min(fewest, _differences(bases[one + shift :], bases[other:], compared))
            fewest = min(fewest, _differences(bases[one:], bases[other + shift :], compared))
        identities[index] = 1 - fewest / compared
    share = differences / (length * len(copies))
    period = copies[1] - copies[0]
    open_ends = int(copies[0] - period < first) + int(copies[-1] + period + length > last)
    return _Array(copies, consensus, share, identities, open_ends)
