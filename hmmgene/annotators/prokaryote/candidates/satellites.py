"""Tandem repeats, whose few codons can score well by chance and are then counted many times.

Each strand is read on its own, four codons at a time, so a repeat is found at its period or at
three times its period. A long run of unknown bases is found as a repeat too.
"""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import strand_bounds
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import Bases
from hmmgene.sequence.intervals import Intervals
from hmmgene.sequence.layout import Layout

_WORD_CODONS, _CODON_BITS = 4, 7  # twelve bases recur nearby by chance about once in 10,000
_WORD_MASK = (1 << _WORD_CODONS * _CODON_BITS) - 1
_SLOT_BITS = 11  # of the table of recent words
_MIXER = 0x9E3779B1  # 2**32 over the golden ratio, which scatters bits well
# Longer units may each hold a whole gene, as when one is amplified in tandem.
_LONGEST_UNIT = 200  # bases
_LEAST_IDENTITY = 0.6  # of neighbouring units
_LONGEST_PAUSE = 90  # bases without a recurring word that end a repeat
_LEAST_RECURRING = 0.3  # share of its words, which allows copies to differ by about a tenth
_SHORTEST = 72  # bases after the first copy
_LEAST_COPIES = 3


@inline
def _has_short_unit(bases: Bases, start: int, end: int, period: int) -> bool:
    if period <= _LONGEST_UNIT:
        return True
    same = 0
    for position in range(start, end):
        same += bases[position] == bases[position - period // 3]
    return same >= _LEAST_IDENTITY * (end - start)


@kernel
def find_satellites(layout: Layout) -> Intervals:
    """Sorted, disjoint spans in the layout, each on the strand where it was seen."""
    codons, pieces = layout.codons, len(layout.starts)
    spans = np.empty((len(codons) // _SHORTEST + 1, 2), np.int64)
    last_word = np.zeros(1 << _SLOT_BITS, np.int32)
    last_position = np.zeros(1 << _SLOT_BITS, np.int64)
    count = previous_end = 0
    for number in range(2 * pieces):
        reverse = number >= pieces
        first, last = strand_bounds(layout, 2 * pieces - 1 - number if reverse else number, reverse)
        word = recurring = period = begun = latest = 0
        position = first
        while position < last - 2:
            while position < last - 2:
                word = (word << _CODON_BITS | codons[np.uint64(position)]) & _WORD_MASK
                slot = np.uint64((word * _MIXER & 0xFFFFFFFF) >> 32 - _SLOT_BITS)
                seen_at = last_position[slot] if last_word[slot] == word else 0
                last_word[slot], last_position[slot] = word, position
                if seen_at >= max(first + 3 * _WORD_CODONS, position - 3 * _LONGEST_UNIT):
                    if not recurring:
                        begun, period = position, position - seen_at
                    period = min(period, position - seen_at)
                    recurring, latest = recurring + 1, position
                position += 3
                if recurring and position > latest + _LONGEST_PAUSE:
                    break
            extent = latest - begun + 3 * _WORD_CODONS
            is_long = extent >= max(_SHORTEST, (_LEAST_COPIES - 1) * period)
            is_dense = 3 * recurring >= _LEAST_RECURRING * extent
            if is_long and is_dense and _has_short_unit(layout.bases, begun, latest, period):
                end = latest + 3
                spans[count, 0] = max(end - extent - period, first, previous_end)
                spans[count, 1] = previous_end = end
                count += 1
            recurring = 0
    return spans[:count].copy()
