"""Repeated sequence, found as the words that a genome has many copies of.

A model keeps those words, so a contig's repeats depend on that contig and the model alone.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases
from hmmgene.sequence.intervals import Intervals, covered_lengths, merge_intervals, runs_of

Words = NDArray[np.uint64]  # two bits a base, on whichever strand gives the smaller number

WORD_LENGTH = 20  # long enough to be unique in 100 Mb of an AT-rich genome
MOST_WORDS = 200_000  # the commonest are kept; this bounds the size of a model
_SAMPLING_BITS = 2  # one word in four is looked at, chosen by its hash
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_FILTER_BITS = 21  # a table that fits the cache turns most words away before the search
_LEAST_COPIES = 2.5  # times as many as unique sequence has
_UNIQUE_QUANTILE = 0.25  # even in a repeat-rich genome, this share of the sequence is unique
_LONGEST_PERIOD, _PERIODIC_SHARE = 6, 0.75
_LONGEST_BRIDGE = 80  # bases between repeated words that still belong to one diverged copy


class RepeatWords(NamedTuple):
    words: Words  # ascending
    copies: NDArray[np.uint8]  # relative to unique sequence, and at most 255

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint8))

    def merged(self, other: "RepeatWords") -> "RepeatWords":
        """The commonest words of both. A word that both have keeps its copies here."""
        words, firsts = np.unique(np.append(self.words, other.words), return_index=True)
        return _commonest(words, np.append(self.copies, other.copies)[firsts].astype(float))


def count_repeats(stretches: Iterable[Bases]) -> RepeatWords:
    """Copies are relative to unique sequence, which has two in an assembly of both haplotypes."""
    seen = np.concatenate([np.zeros(0, np.uint64), *(_sampled_words(s)[1] for s in stretches)])
    seen.sort()
    runs = runs_of(seen[1:] == seen[:-1])
    counts = runs[:, 1] - runs[:, 0] + 1
    occurrences = np.bincount(counts, counts, minlength=2)  # by their word's number of copies
    occurrences[1] = len(seen) - counts.sum()
    unique = max(int(np.searchsorted(occurrences.cumsum(), _UNIQUE_QUANTILE * len(seen))), 1)

    repeated = counts >= _LEAST_COPIES * unique
    words, copies = seen[runs[repeated, 0]], counts[repeated] / unique
    # Microsatellites are no sign of a transposon, and some species' proteins are full of them.
    varied = ~_is_periodic(words)
    return _commonest(words[varied], copies[varied])


def _commonest(words: Words, copies: Floats) -> RepeatWords:
    """Ties are broken by the hash, so that no kind of word is favoured."""
    kept = np.sort(np.lexsort([words * _MIXER, -copies])[:MOST_WORDS])
    return RepeatWords(words[kept], np.minimum(np.rint(copies[kept]), 255).astype(np.uint8))


def _is_periodic(words: Words) -> Flags:
    shifts = np.arange(0, 2 * WORD_LENGTH, 2, dtype=np.uint64)
    bases = np.array([(words >> shift).astype(np.uint8) & 3 for shift in shifts])
    periods = range(1, _LONGEST_PERIOD + 1)
    alike = [(bases[period:] == bases[:-period]).mean(0) for period in periods]
    return np.max(alike, axis=0) >= _PERIODIC_SHARE


class RepeatHits(NamedTuple):
    """The repeated words in one layout."""

    size: int  # of the layout
    middles: Indices  # on the forward strand, ascending
    total_copies: Indices  # (hits + 1,): prefix sums of the bit lengths of the copy numbers
    spans: Intervals  # forward stretches that are repeated, or masked in lower case

    def densities(self, edges: Indices) -> Floats:
        """Between successive edges on either strand: the words' density, plain and by copies.

        Shapes: edges (rows, spans + 1); the result is (rows, 2 * spans).
        """
        hits = np.searchsorted(self.middles, np.minimum(edges, self.size - edges).T).T
        words = (np.diff(edges) + WORD_LENGTH) / 2**_SAMPLING_BITS
        plain, weighted = np.abs(np.diff(hits)), np.abs(np.diff(self.total_copies[hits]))
        return np.sqrt(np.hstack([plain / words, weighted / words]))

    def shares(self, start: Indices, end: Indices) -> Floats:
        """How much of each forward span lies in repeats."""
        return covered_lengths(np.column_stack([start, end]), self.spans) / (end - start)


class RepeatFinder:
    def __init__(self, repeats: RepeatWords) -> None:
        self._repeats = repeats
        self._may_be_repeat = np.zeros(2**_FILTER_BITS, np.bool_)
        self._may_be_repeat[_filter_slots(repeats.words)] = True

    def __call__(self, layout: Layout) -> RepeatHits:
        half = layout.size // 2
        ends, words = _sampled_words(layout.strands.bases[:half])
        likely = self._may_be_repeat[_filter_slots(words)]
        ends, words = ends[likely], words[likely]
        rows = np.minimum(np.searchsorted(self._repeats.words, words), len(self._repeats.words) - 1)
        found = self._repeats.words[rows] == words
        ends, bit_lengths = ends[found], np.frexp(self._repeats.copies[rows[found]])[1]
        copies = merge_intervals(np.column_stack([ends - WORD_LENGTH, ends]), gap=_LONGEST_BRIDGE)
        spans = np.concatenate([copies, runs_of(layout.masked[:half])])
        totals = np.append(0, np.cumsum(bit_lengths, dtype=np.int64))
        return RepeatHits(layout.size, ends - WORD_LENGTH // 2, totals, spans)


def _filter_slots(words: Words) -> Indices:
    """The hash's highest bits are zero in every sampled word, so the next ones are used."""
    return (words * _MIXER >> np.uint64(64 - _SAMPLING_BITS - _FILTER_BITS)).view(np.int64) % (
        2**_FILTER_BITS
    )


def _sampled_words(bases: Bases) -> tuple[Indices, Words]:
    """Where each sampled word ends, and the word."""
    ends, words = np.empty(len(bases) + 1, np.int64), np.empty(len(bases) + 1, np.uint64)
    count = _sample_words(bases, ends, words)
    return ends[:count], words[:count].copy()


@kernel
def _sample_words(bases: Bases, ends: Indices, words: Words) -> int:
    two, all_bits = np.uint64(2), np.uint64(4**WORD_LENGTH - 1)
    forward = reverse = count = np.uint64(0)
    known = 0
    for at in range(len(bases)):
        base = np.uint64(bases[at] & 3)
        known = known + 1 if bases[at] < UNKNOWN else 0
        forward = (forward << two | base) & all_bits
        reverse = reverse >> two | (np.uint64(3) - base) << np.uint64(2 * WORD_LENGTH - 2)
        word = min(forward, reverse)
        # Written whether or not it is kept, because the processor cannot guess a hash.
        ends[count], words[count] = at + 1, word
        sampled = word * _MIXER >> np.uint64(64 - _SAMPLING_BITS) == 0
        count += np.uint64(sampled & (known >= WORD_LENGTH))
    return int(np.int64(count))
