"""Stretches of sequence as the gene finder reads them: padded, on both strands, as words.

The second half mirrors the first: the span [a, b) on one strand is [size - b, size - a) on the
other. Every model therefore only ever reads from 5' to 3'.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, C, G, reverse_complement
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON

Scores = NDArray[np.float64]
Table = TypeVar("Table", bound=tuple[Any, ...])

PADDING = 40  # no signal's window is wider
WORD_LENGTH = 7
UNKNOWN_WORD = 4**WORD_LENGTH
HEXAMERS = 4**6
GC_REACH = 4000  # bases on each side that decide the local GC content


class Window(NamedTuple):
    bases: Bases
    repeats: Flags | None  # soft-masked bases


class Strands(NamedTuple):
    bases: Bases
    repeats: Flags
    codons: NDArray[np.uint8]  # the triplet that ends with each base
    words: NDArray[np.uint16]  # likewise
    gc: NDArray[np.uint8]  # percent, around each base
    starts: Indices  # of each window, then of their mirror images, ascending
    ends: Indices

    @property
    def size(self) -> int:
        return len(self.bases)

    @property
    def bounds(self) -> Indices:
        """The start and end of each window on the forward strand."""
        return np.column_stack([self.starts, self.ends])[: len(self.starts) // 2]

    def oriented(self, spans: Indices, reverse: Flags | bool) -> Indices:
        """Forward spans as spans on their own strand, or back."""
        return np.where(np.reshape(reverse, (-1, 1)), self.size - spans[:, ::-1], spans)


def both_strands(windows: Sequence[Window]) -> Strands:
    lengths = np.array([len(window.bases) for window in windows], np.int64)
    ends = np.cumsum(lengths + PADDING)
    starts, half = ends - lengths, ends[-1] + PADDING
    bases, repeats = np.full(2 * half, UNKNOWN, np.uint8), np.zeros(2 * half, np.bool_)
    for start, end, window in zip(starts.tolist(), ends.tolist(), windows, strict=True):
        bases[start:end] = window.bases
        if window.repeats is not None:
            repeats[start:end] = window.repeats
    bases[half:], repeats[half:] = reverse_complement(bases[:half]), repeats[:half][::-1]
    strands = Strands(
        bases,
        repeats,
        np.full(2 * half, UNKNOWN_CODON, np.uint8),
        np.full(2 * half, UNKNOWN_WORD, np.uint16),
        np.zeros(2 * half, np.uint8),
        np.append(starts, 2 * half - ends[::-1]),
        np.append(ends, 2 * half - starts[::-1]),
    )
    _read_words(strands)
    return strands


@kernel
def _read_words(strands: Strands) -> None:
    for piece in range(len(strands.starts)):
        start, end = strands.starts[piece], strands.ends[piece]
        bases, gc = strands.bases[start:end], strands.gc[start:end]
        codons, words = strands.codons[start:end], strands.words[start:end]
        word = known = 0
        for at in range(len(bases)):
            known = known + 1 if bases[at] < UNKNOWN else 0
            word = (word * 4 + (bases[at] & 3)) & (UNKNOWN_WORD - 1)
            codons[at] = word & 63 if known >= 3 else UNKNOWN_CODON
            words[at] = word if known >= 6 else UNKNOWN_WORD
        strong = width = 0
        for at in range(-GC_REACH, len(bases)):
            entering, leaving = at + GC_REACH, at - GC_REACH - 1
            if entering < len(bases):
                strong += (bases[entering] == C) | (bases[entering] == G)
                width += 1
            if leaving >= 0:
                strong -= (bases[leaving] == C) | (bases[leaving] == G)
                width -= 1
            if at >= 0:
                gc[at] = np.float32(100 * strong) / np.float32(width)


def take(table: Table, rows: NDArray[Any] | slice) -> Table:
    """The given rows of a named tuple of columns."""
    return type(table)(*(column[rows] for column in table))


def stack(tables: Sequence[Table]) -> Table:
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def as_spans(pairs: Sequence[Any]) -> Indices:
    """Two columns, even if there are no rows."""
    return np.array(pairs, np.int64).reshape(-1, 2)


def ranges(first: Indices, last: Indices) -> Indices:
    """All the ranges [first, last), one after another."""
    counts = last - first
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - last, counts)
