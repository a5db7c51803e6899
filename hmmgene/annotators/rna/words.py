"""The one pass over all bases that finds where an RNA gene could be.

Every tRNA and tmRNA has one of a few words in its T-loop, and every rRNA has many conserved
words. The costly models run only at the places that hold such a word.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, Bases

WORD = 10  # bases; one bit for each possible word takes 128 kB, which stays in the CPU's cache
WORDS = 4**WORD  # a word is a number in base 4, with its first base as the highest digit

WordSet = NDArray[np.uint64]  # (WORDS // 64,): one bit for each word


class Hits(NamedTuple):
    """Occurrences of words on both strands of a layout, in ascending order."""

    position: Indices  # (hits,): of the word's first base
    word: Indices  # (hits,)
    piece_start: Indices  # (hits,): the bounds of the gap-free piece that holds the word
    piece_end: Indices


_FIELDS = len(Hits._fields)


class Words(NamedTuple):
    t_loops: WordSet
    seeds: WordSet  # of the rRNAs
    either_strand: WordSet  # both sets and their reverse complements

    @classmethod
    def of(cls, t_loops: Indices, seeds: Indices) -> "Words":
        both = np.append(t_loops, seeds)
        last_base_first = (both[:, None] >> 2 * np.arange(WORD)) & 3
        reverse = (3 - last_base_first) @ 4 ** np.arange(WORD)[::-1]
        return cls(_word_set(t_loops), _word_set(seeds), _word_set(np.append(both, reverse)))


def _word_set(words: Indices) -> WordSet:
    present = np.zeros(WORDS, np.bool_)
    present[words] = True
    return np.packbits(present, bitorder="little").view("<u8")


@inline
def _holds(words: WordSet, word: int) -> Any:
    """1 or 0."""
    return np.int64(words[np.uint64(word >> 6)] >> np.uint64(word & 63)) & 1


def find_words(bases: Bases, starts: Indices, ends: Indices, words: Words) -> tuple[Hits, Hits]:
    """The T-loop words and the seeds in the forward pieces [starts, ends) and their mirrors."""
    t_loops, t_loop_count, seeds, seed_count = _scan(bases, starts, ends, words)
    return Hits(*t_loops[:, :t_loop_count]), Hits(*seeds[:, :seed_count])


@kernel
def _scan(
    bases: Bases, starts: Indices, ends: Indices, words: Words
) -> tuple[Indices, int, Indices, int]:
    """For each set, a table with a row for each field of `Hits`, and its used columns."""
    # Only the forward strand is read. Memory that is never written to costs nothing.
    positions, first_hit = np.empty(len(bases) // 2, np.int64), np.zeros(len(starts) + 1, np.int64)
    count = 0
    for piece in range(len(starts)):
        word = 0
        for position in range(starts[piece], ends[piece]):
            word = (4 * word + (bases[np.uint64(position)] & 3)) & (WORDS - 1)
            # Writing at every step is quicker than a branch that cannot be predicted.
            positions[np.uint64(count)] = position
            count += _holds(words.either_strand, word)
        first_hit[piece + 1] = count

    shape = _FIELDS, 2 * count + 1
    t_loops, seeds = np.empty(shape, np.int64), np.empty(shape, np.int64)
    t_loop_count = seed_count = 0
    for number in range(2 * len(starts)):
        piece, start, end = piece_on_strand(starts, ends, len(bases), number)
        first, last = first_hit[piece], first_hit[piece + 1]
        for index in range(last - first):
            if number == piece:
                position = positions[first + index] + 1 - WORD
            else:
                position = len(bases) - 1 - positions[last - 1 - index]
            word = seen = 0
            for offset in range(WORD):
                base = bases[np.uint64(position + offset)]
                word, seen = 4 * word + (base & 3), seen | base
            if seen < UNKNOWN:
                _note(t_loops, t_loop_count, position, word, start, end)
                _note(seeds, seed_count, position, word, start, end)
                t_loop_count += _holds(words.t_loops, word)
                seed_count += _holds(words.seeds, word)
    return t_loops, t_loop_count, seeds, seed_count


def every_word(bases: Bases, starts: Indices, ends: Indices) -> Hits:
    """A hit at each position, for a search that no word can guide."""
    nothing = np.zeros(WORDS // 64, np.uint64)
    return find_words(bases, starts, ends, Words(~nothing, nothing, ~nothing))[0]


@inline
def piece_on_strand(starts: Indices, ends: Indices, size: int, number: int) -> tuple[int, int, int]:
    """The forward piece and the bounds of a piece that is counted along both strands."""
    if number < len(starts):
        return number, starts[number], ends[number]
    piece = 2 * len(starts) - 1 - number
    return piece, size - ends[piece], size - starts[piece]


@inline
def _note(table: Indices, hit: int, position: int, word: int, start: int, end: int) -> None:
    table[0, hit], table[1, hit], table[2, hit], table[3, hit] = position, word, start, end
