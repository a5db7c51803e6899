"""Every place where an exon could begin or end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.tables.signals import (
    ACCEPTOR,
    DONOR,
    START,
    STOP,
    branch_score,
    window_score,
    word_odds,
)
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import reducing_kernel
from hmmgene.sequence.genetic_codes import CODONS, genetic_code

EDGE_SCORE = 6.0  # of an exon that runs off its piece; about that of a usual splice site
_WEAKEST = -1.5  # log-odds that a candidate needs; under 1% of real signals score less
_BEST_BRANCH = 4.0  # a branch point seldom adds more, so weaker acceptors are not searched for one
_MOST_SIGNALS = 3  # at one position: a stop, an acceptor, and a start or a donor

_ATG = CODONS.index("ATG")
_AG, _GT, _GC = (CODONS.index("A" + pair) for pair in ("AG", "GT", "GC"))
_SPLICE_BITS = 1 << ACCEPTOR | 1 << DONOR


class FavouredSites(NamedTuple):
    """Sites that evidence points to, in the forward coordinates of a batch.

    Each is a candidate however weak it is, though a start or a stop needs its codon. An exon is
    kept if the bonuses of its ends could make it likely enough. Its score does not change.
    """

    position: Indices  # the exon's boundary
    reverse: Flags
    signal: Indices
    bonus: Floats  # log-odds

    def in_layout(self, layout: Layout) -> "FavouredSites":
        """Those inside its windows, at their positions on their own strands."""
        forward = self.position + layout.shift_from_source(self.position)
        window = np.searchsorted(layout.source_starts, self.position, side="right") - 1
        inside = (window >= 0) & (forward < layout.strands.ends[window])
        position = np.where(self.reverse, layout.size - forward, forward)
        return FavouredSites._make(column[inside] for column in (position, *self[1:]))


class Signals(NamedTuple):
    """In order. A piece begins with an acceptor and ends with a donor, for exons that run off."""

    position: Indices
    signal: Indices
    score: Floats
    bonus: Floats


def find_signals(
    layout: Layout, tables: Tables, code: int, favoured: FavouredSites | None
) -> Signals:
    """Every stop codon, and every other signal that is plausible or favoured."""
    favoured_bits = np.zeros(layout.size, np.uint8)
    if favoured is not None:
        np.bitwise_or.at(favoured_bits, favoured.position, (1 << favoured.signal).astype(np.uint8))
    room = _MOST_SIGNALS * layout.size  # untouched room costs no memory
    position, signal, score = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    count = _scan(
        layout,
        genetic_code(code).is_stop,
        tables.signal_odds,
        word_odds(tables.branch_motif),
        tables.branch_chances,
        favoured_bits,
        position,
        signal,
        score,
    )
    found = Signals(position[:count], signal[:count], score[:count], np.zeros(count))
    if favoured is not None:
        keys, wanted = found.position * 4 + found.signal, favoured.position * 4 + favoured.signal
        rows = np.minimum(np.searchsorted(keys, wanted), count - 1)
        exists = keys[rows] == wanted
        np.maximum.at(found.bonus, rows[exists], favoured.bonus[exists])
    return found


@reducing_kernel
def _scan(
    layout: Layout,
    is_stop: Flags,
    odds: Floats,
    branch_odds: Floats,
    branch_chances: Floats,
    favoured_bits: NDArray[np.uint8],
    positions: Indices,
    signals: Indices,
    scores: Floats,
) -> int:
    count, codons = 0, layout.strands.codons
    for piece in range(len(layout.pieces.start)):
        start, end = layout.pieces.start[piece], layout.pieces.end[piece]
        for at in range(start, end + 1):
            before, after = codons[np.uint64(at - 3)], codons[np.uint64(at)]
            favoured = favoured_bits[np.uint64(at)]
            present = (after == _ATG) << START | is_stop[before] << STOP | favoured & _SPLICE_BITS
            present |= ((before % 16 == _AG) | (at == start)) << ACCEPTOR
            present |= ((after // 4 == _GT) | (after // 4 == _GC) | (at == end)) << DONOR
            if not present:
                continue
            for signal in range(4):
                if not present >> signal & 1:
                    continue
                score = window_score(layout, odds, signal, at)
                if signal == ACCEPTOR and score > _WEAKEST - _BEST_BRANCH:
                    score += branch_score(layout, branch_odds, branch_chances, at, start - 1)
                if (signal == ACCEPTOR and at == start) or (signal == DONOR and at == end):
                    score = EDGE_SCORE
                elif favoured >> signal & 1 and signal != STOP:
                    score = max(score, _WEAKEST)
                if score >= _WEAKEST or signal == STOP:
                    positions[count], signals[count], scores[count] = at, signal, score
                    count += 1
    return count
