"""Windows of sequence on both strands, with the words and the GC content that tables look up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, C, Contigs, G
from hmmgene.sequence.strands import Strands, both_strands

PADDING = 40  # no signal's window is wider
WORD_LENGTH = 7
UNKNOWN_WORD = 4**WORD_LENGTH
HEXAMERS = 4**6
_HEXAMER_LENGTH = 6
_GC_REACH = 4000  # bases on each side that decide the local GC content


class Layout(NamedTuple):
    """The arrays for each base have the shape (size,), and are laid out as in `Strands`."""

    strands: Strands
    words: NDArray[np.uint16]  # the word that ends with each base
    gc: NDArray[np.uint8]  # percent, around each base
    masked: Flags  # in lower case
    pieces: Pieces  # on both strands; `contig` numbers the windows
    window_starts: Indices  # on both strands
    window_ends: Indices
    source_starts: Indices  # of the forward windows, in the batch that they came from

    @property
    def size(self) -> int:
        return self.strands.size

    @property
    def forward_pieces(self) -> Pieces:
        return Pieces._make(column[: len(column) // 2] for column in self.pieces)

    def window_limits(self, positions: Indices) -> tuple[Indices, Indices]:
        """The start and end of the window around each position, each as (positions, 1)."""
        window = np.searchsorted(self.window_starts, positions, side="right") - 1
        return self.window_starts[window, None], self.window_ends[window, None]

    def is_piece_edge(self, positions: Indices) -> Flags:
        piece = np.searchsorted(self.pieces.end, positions)
        return (positions == self.pieces.start[piece]) | (positions == self.pieces.end[piece])

    def shift_from_source(self, positions: Indices) -> Indices:
        """What turns positions of the batch into forward positions here."""
        window = np.maximum(np.searchsorted(self.source_starts, positions, side="right") - 1, 0)
        return self.strands.starts[window] - self.source_starts[window]

    def shift_to_source(self, positions: Indices) -> Indices:
        """What turns forward positions here into positions of the batch."""
        window = np.searchsorted(self.strands.starts, positions, side="right") - 1
        return self.source_starts[window] - self.strands.starts[window]


def lay_out(contigs: Contigs, pieces: Pieces) -> Layout:
    """One window for the pieces of each `pieces.contig`, with unknown bases between them."""
    starts, ends = pieces.contig_spans.T
    bases, first = contigs.bases[starts[0] : ends[-1]].copy(), starts[0]
    for gap_start, gap_end in zip(pieces.end[:-1] - first, pieces.start[1:] - first, strict=True):
        bases[gap_start:gap_end] = UNKNOWN
    strands = both_strands(bases, starts - first, ends - first, PADDING)
    size = strands.size

    window = np.cumsum(pieces.is_first) - 1
    shift = (strands.starts - starts)[window]
    piece_starts, piece_ends = pieces.start + shift, pieces.end + shift
    on_both_strands = Pieces(
        np.append(piece_starts, size - piece_ends[::-1]),
        np.append(piece_ends, size - piece_starts[::-1]),
        np.append(window, 2 * len(starts) - 1 - window[::-1]),
    )
    masked = np.zeros(size, np.bool_)
    if contigs.lower_case is not None:
        masked = strands.mirrored_values(contigs.lower_case, starts)
    layout = Layout(
        strands,
        np.full(size, UNKNOWN_WORD, np.uint16),
        np.zeros(size, np.uint8),
        masked,
        on_both_strands,
        *strands.bounds_on_both_strands(),
        np.ascontiguousarray(starts),
    )
    _read_words(layout)
    _measure_gc(layout)
    return layout


@kernel
def _read_words(layout: Layout) -> None:
    bases, words = layout.strands.bases, layout.words
    word = known = 0
    for at in range(len(bases)):
        known = known + 1 if bases[at] < UNKNOWN else 0
        word = (word * 4 + (bases[at] & 3)) & (UNKNOWN_WORD - 1)
        words[at] = word if known >= _HEXAMER_LENGTH else UNKNOWN_WORD


@kernel
def _measure_gc(layout: Layout) -> None:
    """Among the known bases, so that a gap nearby does not lower it."""
    size = len(layout.gc)
    for window in range(len(layout.strands.starts)):
        start, end = layout.strands.starts[window], layout.strands.ends[window]
        bases = layout.strands.bases[start:end]
        strong = known = 0
        for at in range(-_GC_REACH, len(bases)):
            if at + _GC_REACH < len(bases):
                entering = bases[np.uint64(at + _GC_REACH)]
                strong += (entering == C) | (entering == G)
                known += entering < UNKNOWN
            if at > _GC_REACH:
                leaving = bases[np.uint64(at - _GC_REACH - 1)]
                strong -= (leaving == C) | (leaving == G)
                known -= leaving < UNKNOWN
            if at >= 0:
                percent = np.uint8(np.float32(100 * strong) / np.float32(max(known, 1)))
                layout.gc[np.uint64(start + at)] = percent
                layout.gc[np.uint64(size - 1 - start - at)] = percent
