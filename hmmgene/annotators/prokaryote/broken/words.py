"""Conserved peptides, which tell how long a protein should be.

Codons alone cannot always tell one broken gene from two neighbours. But many short words lie at
nearly the same distances from the two ends of a protein in every genus that has it. A word before
a break may therefore expect the protein to go on, and a word after it that it began earlier.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.frames import Calls, Record, ScoredDna
from hmmgene.annotators.prokaryote.broken.joins import Joins, called_start
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel

# Words are spelt in groups of residues that often replace each other.
_GROUPS = ("A", "C", "D", "E", "FY", "G", "H", "ILMV", "KR", "N", "P", "Q", "S", "T", "W")
NO_GROUP = len(_GROUPS)  # a stop codon, or an unknown residue
# A word skips every third residue, so that neighbouring words are not all lost to one change.
WORD_SPAN = 11
_KEPT_LETTERS = 0xFF0FF0FF0FF  # four bits for each residue
_SCRAMBLE = 0x9E3779B97F4A7C15  # the multiplier of Fibonacci hashing
BUCKET_BITS = REMAINDER_BITS = 16

_HEAD, _TAIL = range(2)
_STEPS_PER_DOUBLING, _FINE_DISTANCE = 16, 16  # distances are stored on a logarithmic scale
_REACH = 1200  # bases on each side of a break whose words are looked up
# Homologs differ in length by about this many residues, plus this share.
_SLACK, _SLACK_SHARE = 6.0, 0.07

# Each word votes on the end of the protein that lies beyond the break. A vote counts as `placed`
# if the word is also at the expected distance from the other end, which chance matches seldom are.
VOTES = (
    "for_joined",
    "for_apart",
    "placed_for_joined",
    "placed_for_apart",
    "placed_only_for_joined",
    "placed_only_for_apart",
    "placed_beyond_apart",
    "placed_beyond_joined",
)


class Words(NamedTuple):
    """A hash table. The words of bucket b are those from `firsts[b]` up to `firsts[b + 1]`."""

    firsts: NDArray[np.uint32]
    remainders: NDArray[np.uint16]  # the rest of each word's hash
    before: NDArray[np.uint8]  # residues from the N terminus to the word, as `packed_distances`
    after: NDArray[np.uint8]  # from the word's first residue to the C terminus
    genera: NDArray[np.uint8]  # that have the word at those distances


def residue_groups(residues: str) -> NDArray[np.uint8]:
    """The group of each one-letter amino acid."""
    table = np.full(256, NO_GROUP, np.uint8)
    for index, group in enumerate(_GROUPS):
        table[list(group.encode())] = index
    return table[np.frombuffer(residues.encode(), np.uint8)]


def packed_distances(residues: NDArray[np.integer]) -> NDArray[np.uint8]:
    """One byte for each distance, to within about 2%."""
    return np.rint(_STEPS_PER_DOUBLING * np.log2(1 + residues / _FINE_DISTANCE)).astype(np.uint8)


@inline
def _unpacked(distance: int) -> float:
    return _FINE_DISTANCE * (2.0 ** (distance / _STEPS_PER_DOUBLING) - 1)


@inline
def word_hash(recent: np.uint64) -> np.uint64:
    """`recent` holds the latest residues' groups, with the last in its lowest four bits."""
    word = recent & np.uint64(_KEPT_LETTERS)
    return word * np.uint64(_SCRAMBLE) >> np.uint64(64 - BUCKET_BITS - REMAINDER_BITS)


@inline
def _entry(words: Words, hashed: np.uint64) -> int:
    """The word's place in the table, or -1."""
    bucket, remainder = hashed >> np.uint64(REMAINDER_BITS), np.uint16(hashed)
    found = -1
    first, last = words.firsts[bucket], words.firsts[bucket + np.uint64(1)]
    for entry in range(np.int64(first), np.int64(last)):
        if words.remainders[np.uint64(entry)] == remainder:
            found = entry
    return found


@inline
def _agreement(expected: float, seen: float) -> float:
    """1 for equal distances, falling towards 0 with a heavy tail."""
    error = (expected - seen) / (_SLACK + _SLACK_SHARE * max(expected, seen))
    return 1 / (1 + error * error / 2) ** 2


@inline
def _is_beyond(expected: float, seen: float) -> bool:
    return expected > 1.1 * seen + 4 * _SLACK


@inline
def _vote(
    votes: Weights, weight: float, placed: float, expected: float, apart: int, joined: int
) -> None:
    """`apart` and `joined` are the word's distances to the doubtful end, in each reading."""
    for_joined, for_apart = _agreement(expected, joined), _agreement(expected, apart)
    votes[0] += weight * for_joined
    votes[1] += weight * for_apart
    votes[2] += weight * placed * for_joined
    votes[3] += weight * placed * for_apart
    votes[4] += weight * (placed * max(for_joined - for_apart, 0)) ** 2
    votes[5] += weight * (placed * max(for_apart - for_joined, 0)) ** 2
    votes[6] += weight * placed * _is_beyond(expected, apart)
    votes[7] += weight * placed * _is_beyond(expected, joined)


@kernel
def count_votes(
    dna: ScoredDna, calls: Calls, joins: Joins, words: Words, groups: NDArray[np.uint8]
) -> Weights:
    """As (joins, 2, VOTES): of the words in the head, and of those in the tail.

    `groups` holds the group of each codon's residue.
    """
    votes = np.zeros((len(joins), 2, len(VOTES)), np.float32)
    for index in range(len(joins)):
        for side in (_HEAD, _TAIL):
            _count_side(dna, calls, joins[index], side, words, groups, votes[index, side])
    return votes


@inline
def _count_side(
    dna: ScoredDna,
    calls: Calls,
    join: Record,
    side: int,
    words: Words,
    groups: NDArray[np.uint8],
    votes: Weights,
) -> None:
    resumed = join.position + join.width
    length = (join.position - join.start + join.stop - resumed) // 3 + 1
    if side == _HEAD:
        first, last = max(join.start, join.position - _REACH), join.position
    else:
        first, last = resumed, min(join.stop, resumed + _REACH)
    recent = np.uint64(0)
    for position in range(first, last, 3):
        recent = recent << np.uint64(4) | np.uint64(groups[dna.codons[np.uint64(position)]])
        begins = position - 3 * (WORD_SPAN - 1)
        entry = _entry(words, word_hash(recent))
        if entry < 0 or begins < first:
            continue
        before, after = _unpacked(words.before[entry]), _unpacked(words.after[entry])
        if side == _HEAD:
            known = (begins - join.start) // 3
            placed, expected = _agreement(before, known), after
            apart = (join.upstream_stop - begins) // 3
        else:
            known = (join.stop - begins) // 3
            placed, expected = _agreement(after, known), before
            apart = max((begins - called_start(calls, join)) // 3, 0)
        weight = math.log(float(words.genera[entry]))
        _vote(votes, weight, placed, expected, apart, length - known)
