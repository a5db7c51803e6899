"""Candidate ends of exons: signals, each in a reading frame where an exon could use it."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import SHORTEST_EXON
from hmmgene.annotators.eukaryote.first_pass.sites import Signals
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.annotators.eukaryote.tables.content import FRAMES, MASKED, UNIT, Sums
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, DONOR, STOP, is_spliced
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel

_CODING_WEIGHT = 0.5  # neighbouring hexamers are far from independent
_MASKED_PENALTY = 0.02  # for each soft-masked coding base
_MOST_ENDS = 400  # in one open reading frame, because their pairs cost time
_WEAKEST_EXON = 5.0  # both signals and the content, before the cost of its length
_FIRST_FLOOR, _FLOOR_STEP = -2.0, 0.5  # signal scores, for thinning out a crowded frame
# Added in place of a test, because the processor cannot guess which signal comes next.
_ONLY_FIVE_PRIME = np.array([0, 0, -np.inf, -np.inf])
_ONLY_THREE_PRIME = _ONLY_FIVE_PRIME[::-1].copy()


class Ends(NamedTuple):
    position: Indices  # on the end's own strand
    signal: Indices
    frame: Indices  # codons begin at the positions p with p % 3 == frame
    signal_score: Floats
    score: Floats  # with a prefix sum, so that an exon's two ends add up to its score
    bonus: Floats  # from evidence; not part of the score
    orf_start: Indices  # the open reading frame around it, stop codon included
    orf_end: Indices

    def is_cut(self, layout: Layout) -> Flags:
        """Whether each is no real signal, but where an exon runs off its piece."""
        return is_spliced(self.signal) & layout.is_piece_edge(self.position)


def find_ends(layout: Layout, sums: Sums, signals: Signals, phases: Floats) -> Ends:
    """Grouped by open reading frame, and in order within it."""
    count = len(signals.position)
    values, chosen = np.empty((FRAMES, count)), np.empty((4, FRAMES * count), np.int64)
    _score_frames(layout.pieces, sums, signals, values)
    count = _select(layout.pieces, signals, values, np.empty(count), chosen)
    index, frame, orf_start, orf_end = chosen[:, :count]
    position, signal, signal_score, bonus = (column[index] for column in signals)
    phase_score = np.log(3 * phases)[(position - frame) % 3] * (signal == DONOR)
    score = values[frame, index] - bonus + phase_score
    return Ends(position, signal, frame, signal_score, score, bonus, orf_start, orf_end)


@kernel
def _score_frames(pieces: Pieces, sums: Sums, signals: Signals, values: Floats) -> None:
    """Each signal's score with the content before it, in each frame; -inf where it cannot be."""
    piece, origin = 0, pieces.start[0]
    for index in range(len(signals.position)):
        at, signal = signals.position[index], signals.signal[index]
        if at > pieces.end[piece]:
            piece += 1
            origin = pieces.start[piece]
        sign = -1 if signal <= ACCEPTOR else 1
        inner = at - 3 * sign  # the signals' own windows cover the three bases at each end
        own = signals.score[index] + signals.bonus[index]
        penalty = _MASKED_PENALTY * np.int32(sums[inner, MASKED] - sums[origin, MASKED])
        for frame in range(FRAMES):
            content = _CODING_WEIGHT * np.int32(sums[inner, frame] - sums[origin, frame]) - penalty
            fits = (signal == ACCEPTOR) | (signal == DONOR) | (at % 3 == frame)
            values[frame, index] = own + sign * content / UNIT if fits else -np.inf
        follows_donor = signals.position[index - 1] == at and signals.signal[index - 1] == DONOR
        if signal == STOP and follows_donor:
            values[at % 3, index - 1] = -np.inf  # that exon would end in a whole stop codon


@inline
def _best_totals(signals: Indices, values: Floats, first: int, last: int, totals: Floats) -> None:
    """The score of the best exon that each signal of one open reading frame could bound."""
    best_five = -np.inf
    for index in range(np.uint64(first), np.uint64(last + 1)):
        best_five = max(best_five, values[index] + _ONLY_FIVE_PRIME[np.uint64(signals[index])])
        totals[index] = best_five
    best_three = -np.inf
    for step in range(last - first + 1):
        at = np.uint64(last - step)
        signal = np.uint64(signals[at])
        best_three = max(best_three, values[at] + _ONLY_THREE_PRIME[signal])
        as_five = best_three + _ONLY_FIVE_PRIME[signal]
        as_three = totals[at] + _ONLY_THREE_PRIME[signal]
        totals[at] = values[at] + max(as_five, as_three)


@inline
def _thin_out(signals: Signals, first: int, last: int, totals: Floats) -> None:
    """In a crowded frame, keep the strongest signals and both ends of the best exon."""
    best_five, best_three = first, last
    for index in range(first, last + 1):
        if signals.signal[index] <= ACCEPTOR and totals[index] > totals[best_five]:
            best_five = index
        if signals.signal[index] > ACCEPTOR and totals[index] > totals[best_three]:
            best_three = index
    floor, count = _FIRST_FLOOR, last - first + 1
    while count > _MOST_ENDS:
        count = 0
        for index in range(first, last):
            is_weak = signals.score[index] + signals.bonus[index] < floor
            if is_weak and index != best_five and index != best_three:
                totals[index] = -np.inf
            count += totals[index] > _WEAKEST_EXON
        floor += _FLOOR_STEP


@kernel
def _select(
    pieces: Pieces, signals: Signals, values: Floats, totals: Floats, chosen: Indices
) -> int:
    """Fill the columns of `chosen`: a signal, its frame, and its open reading frame's bounds."""
    count, positions, kinds = 0, signals.position, signals.signal
    for frame in range(FRAMES):
        piece, first, orf_start, in_frame = 0, 0, pieces.start[0], values[frame]
        for last in range(len(positions)):
            orf_end = positions[last]
            if orf_end > pieces.end[piece]:
                piece += 1
                first, orf_start = last, pieces.start[piece]
            stops = kinds[last] == STOP
            runs_off = (orf_end == pieces.end[piece]) & (kinds[last] == DONOR)
            if not (stops | runs_off) & (in_frame[last] > -np.inf):
                continue
            while positions[first] < orf_start and first < last:
                first += 1
            _best_totals(kinds, in_frame, first, last, totals)
            if last - first >= _MOST_ENDS:
                _thin_out(signals, first, last, totals)
            for index in range(np.uint64(first), np.uint64(last + 1)):
                if totals[index] > _WEAKEST_EXON:
                    at = positions[index]
                    room = orf_end - at if kinds[index] <= ACCEPTOR else at - orf_start
                    chosen[0, count], chosen[1, count] = index, frame
                    chosen[2, count], chosen[3, count] = orf_start, orf_end
                    count += room >= SHORTEST_EXON
            if stops:
                orf_start = orf_end - 2  # an exon may begin inside a stop codon
    return count
