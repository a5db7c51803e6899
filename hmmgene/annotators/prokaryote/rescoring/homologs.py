"""Whether a short translation matches a known small protein.

A gene of fifty codons holds too little signal for any model of composition, but many belong to
families that are found across genera. As in BLAST, shared words point to places in a library,
and each is extended without gaps.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.annotators.prokaryote.rescoring.proteins import ALPHABET, LONGEST_READ, Peptides
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel

Letters = NDArray[np.uint8]
Words = NDArray[np.uint32]

END = ALPHABET.index("*")  # before and after each protein in the library
LONGEST_QUERY = 3 * (LONGEST_READ + 2)  # bases, with the start and stop codons

# Words are spelt in groups of residues that often replace each other.
_GROUPS = ("AST", "C", "DN", "EQ", "FY", "G", "H", "IV", "KR", "LM", "P", "W")
_GROUP_OF = np.array(
    [next((i for i, group in enumerate(_GROUPS) if letter in group), 0) for letter in ALPHABET]
)
# A word's letters lie at these offsets. With a hole, neighbouring words fail less often together.
_WORD_OFFSETS = (0, 1, 2, 4, 5, 6)
_WORD, _RADIX = _WORD_OFFSETS[-1] + 1, len(_GROUPS)
_WORDS = 999_983  # a prime; the index files about three words under each number
_MOST_SHIFT = 12  # residues by which a word's distance to the C terminus may differ
_DROP = 14  # an extension ends when its score falls this far below its best
_ENOUGH = 110  # a score that no other match need beat
_MOST_PLACES = 100  # commoner words are of low complexity, and are passed over
_REMAINING_BITS = 8  # of an index entry; the rest is the word's place in the library


@dataclass(frozen=True)
class Library:
    residues: Letters  # as positions in ALPHABET, without the first methionines
    substitutions: NDArray[np.int8]  # (LETTERS, LETTERS) log-odds in half bits

    def __post_init__(self) -> None:
        """Kernels check no bounds, so these must hold."""
        if not 0 < len(self.residues) < 1 << 32 - _REMAINING_BITS:
            raise ValueError("the library of proteins is empty or too large")
        if self.residues.max() > END or self.residues[0] != END or self.residues[-1] != END:
            raise ValueError("the library of proteins is not spelt in its alphabet")

    def best_scores(self, read: Peptides, genes: Candidates) -> Weights:
        """The score of each short, whole gene's best match; 0 for the other genes."""
        scores = np.zeros(len(genes.end), np.float32)
        is_query = (genes.end - genes.start <= LONGEST_QUERY) & (genes.edges == 0)
        if len(queries := is_query.nonzero()[0]):
            _search(read, queries, self.residues, self.substitutions, *self._index, scores)
        return scores

    @functools.cached_property
    def _index(self) -> tuple[Words, Words]:
        return _index_words(self.residues)


@inline
def _word_at(residues: Letters, position: int) -> int:
    word = 0
    for offset in _WORD_OFFSETS:
        word = word * _RADIX + _GROUP_OF[residues[np.uint64(position + offset)]]
    return word % _WORDS


@kernel
def _index_words(residues: Letters) -> tuple[Words, Words]:
    """Each word's first entry, and the entries: a place, and the residues that remain from it."""
    firsts = np.zeros(_WORDS + 1, np.uint32)
    entries = np.empty(len(residues), np.uint32)
    for is_filling in (False, True):
        remaining = 0
        for position in range(len(residues) - 1, -1, -1):
            remaining = 0 if residues[position] == END else remaining + 1
            if _WORD <= remaining < 1 << _REMAINING_BITS:
                word = _word_at(residues, position)
                if is_filling:
                    firsts[word] -= 1
                    entries[firsts[word]] = position << _REMAINING_BITS | remaining
                else:
                    firsts[word] += 1
        if not is_filling:
            for word in range(_WORDS):
                firsts[word + 1] += firsts[word]
    return firsts, entries


@inline
def _extend(
    query: Letters, at: int, limit: int, library: Letters, place: Any, scores: NDArray[np.int8]
) -> int:
    """The best score from `at` and `place` on towards `limit`, which is not included."""
    step = 1 if limit > at else -1
    score = best = 0
    while at != limit and library[place] != END and score > best - _DROP:
        score += scores[query[np.uint64(at)], library[np.uint64(place)]]
        best = max(best, score)
        at, place = at + step, place + step
    return best


@kernel
def _search(
    read: Peptides,
    queries: NDArray[np.int64],
    library: Letters,
    substitutions: NDArray[np.int8],
    firsts: Words,
    entries: Words,
    scores: Weights,
) -> None:
    residues = read.residues
    lows, highs = np.empty(LONGEST_READ, np.int64), np.empty(LONGEST_READ, np.int64)
    for query in queries:
        start, end = read.starts[query], read.ends[query]
        words = end - start - _WORD + 1
        # In a loop of their own, the reads of the index overlap, which hides their latency.
        for offset in range(words):
            word = _word_at(residues, start + offset)
            lows[offset], highs[offset] = firsts[word], firsts[word + 1]
        best = 0
        for offset in range(words):
            at = start + offset
            if highs[offset] - lows[offset] > _MOST_PLACES:
                continue
            for entry in range(lows[offset], highs[offset]):
                place, remaining = divmod(np.int64(entries[entry]), 1 << _REMAINING_BITS)
                if best < _ENOUGH and abs(remaining - (end - at)) <= _MOST_SHIFT:
                    right = _extend(residues, at, end, library, place, substitutions)
                    left = _extend(residues, at - 1, start - 1, library, place - 1, substitutions)
                    best = max(best, left + right)
        scores[query] = min(best, _ENOUGH)
