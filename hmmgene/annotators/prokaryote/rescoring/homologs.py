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
_WORDS = 499_979  # a prime; the index files about six words under each number
_STRIDE = 2  # every second word of the library is indexed, and every word of a query looked up
_MOST_SHIFT = 12  # residues by which a word's distance to the C terminus may differ
_DROP = 14  # an extension ends when its score falls this far below its best
_ENOUGH = 110  # a score that no other match need beat
_MOST_PLACES = 32  # that are tried for a word; commoner words are of low complexity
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
def _word_at(residues: Letters, position: int) -> Any:
    word = 0
    for offset in _WORD_OFFSETS:
        word = word * _RADIX + _GROUP_OF[residues[np.uint64(position + offset)]]
    return np.uint32(word) % np.uint32(_WORDS)


@kernel
def _index_words(residues: Letters) -> tuple[Words, Words]:
    """A chain of entries for each word: its first, and for each place the next; 0 ends it.

    An entry holds a place, and the residues that remain from there in its protein.
    """
    firsts, nexts = np.zeros(_WORDS, np.uint32), np.empty(len(residues), np.uint32)
    remaining = 0
    for place in range(len(residues) - 1, -1, -1):
        remaining = 0 if residues[place] == END else remaining + 1
        if _WORD <= remaining < 1 << _REMAINING_BITS and (remaining - _WORD) % _STRIDE == 0:
            word = np.uint64(_word_at(residues, place))
            nexts[place], firsts[word] = firsts[word], place << _REMAINING_BITS | remaining
    return firsts, nexts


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
    nexts: Words,
    scores: Weights,
) -> None:
    residues = read.residues
    entries = np.empty(LONGEST_READ, np.int64)
    for query in queries:
        start, end = read.starts[query], read.ends[query]
        words = end - start - _WORD + 1
        # In a loop of their own, the reads of the index overlap, which hides their latency.
        for offset in range(words):
            entries[offset] = firsts[_word_at(residues, start + offset)]
        best = 0
        for offset in range(words):
            at, entry, tried = start + offset, entries[offset], 0
            while entry and tried < _MOST_PLACES and best < _ENOUGH:
                place, remaining = divmod(entry, 1 << _REMAINING_BITS)
                if abs(remaining - (end - at)) <= _MOST_SHIFT:
                    right = _extend(residues, at, end, library, place, substitutions)
                    left = _extend(residues, at - 1, start - 1, library, place - 1, substitutions)
                    best = max(best, left + right)
                entry, tried = np.int64(nexts[place]), tried + 1
        scores[query] = min(best, _ENOUGH)
