"""Candidate ends of exons: signals, each in a reading frame where an exon could use it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.content import REPEAT, UNIT, Sums
from hmmgene.annotators.eukaryote.grammar import SHORTEST_EXON, junctions
from hmmgene.annotators.eukaryote.model import Tables
from hmmgene.annotators.eukaryote.signals import ACCEPTOR, DONOR, STOP, find_signals, word_odds
from hmmgene.annotators.eukaryote.strands import Scores, Strands
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.genetic_codes import genetic_code

CODING_WEIGHT = 0.5  # neighbouring hexamers are far from independent
REPEAT_PENALTY = 0.02  # for each soft-masked coding base
MOST_ENDS = 400  # in one open reading frame, because their pairs cost time
_WEAKEST_EXON = 5.0  # both signals and the content, before the cost of its length
# Added in place of a test, because the processor cannot guess which signal comes next.
_ONLY_OPENING = np.array([0, 0, -np.inf, -np.inf])
_ONLY_CLOSING = _ONLY_OPENING[::-1].copy()


class Ends(NamedTuple):
    position: Indices  # on the end's own strand
    signal: Indices
    frame: Indices
    signal_score: Scores
    score: Scores  # with a prefix sum, so that an exon's two ends add up to its score
    orf_start: Indices  # the open reading frame around it, stop codon included
    orf_end: Indices


def find_ends(
    strands: Strands, sums: Sums, tables: Tables, code: int, hinted: NDArray[np.uint8]
) -> Ends:
    """Grouped by open reading frame, and in order within it. Untouched room costs no memory."""
    room = 3 * strands.size
    positions, signals, scores = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    branch = word_odds(tables.branch_motif), tables.branch_chances
    is_stop = genetic_code(code).is_stop
    count = find_signals(
        strands, is_stop, tables.signal_odds, *branch, hinted, positions, signals, scores
    )
    found = positions[:count], signals[:count], scores[:count]
    values, chosen = np.empty((3, count)), np.empty((4, 3 * count), np.int64)
    _score_frames(strands.ends, sums, *found, values)
    count = _select(strands, *found, values, np.empty(count), chosen)
    index, frame, orf_start, orf_end = chosen[:, :count]
    position, signal = positions[index], signals[index]
    phase_scores = np.log(3 * tables.phases)[(position - frame) % 3] * (signal == DONOR)
    total = values[frame, index] + phase_scores
    return Ends(position, signal, frame, scores[index], total, orf_start, orf_end)


@kernel
def _score_frames(
    window_ends: Indices,
    sums: Sums,
    positions: Indices,
    signals: Indices,
    scores: Scores,
    values: Scores,
) -> None:
    """Each signal's score with the content before it, in each frame; -inf where it cannot be."""
    window, origin = 0, 0
    for index in range(len(positions)):
        at, signal = positions[index], signals[index]
        if at > window_ends[window]:
            window, origin = window + 1, window_ends[window]
        sign = -1 if signal <= ACCEPTOR else 1
        inner = at - 3 * sign  # the signals' own windows cover the three bases at each end
        penalty = REPEAT_PENALTY * np.int32(sums[inner, REPEAT] - sums[origin, REPEAT])
        for frame in range(3):
            content = CODING_WEIGHT * np.int32(sums[inner, frame] - sums[origin, frame]) - penalty
            fits = (signal == ACCEPTOR) | (signal == DONOR) | (at % 3 == frame)
            values[frame, index] = scores[index] + sign * content / UNIT if fits else -np.inf
        if signal == STOP and positions[index - 1] == at and signals[index - 1] == DONOR:
            values[at % 3, index - 1] = -np.inf  # that exon would end in a whole stop codon


@inline
def _best_totals(signals: Indices, values: Scores, first: int, last: int, totals: Scores) -> None:
    """The score of the best exon that each signal of one open reading frame could bound."""
    best = -np.inf
    for index in range(np.uint64(first), np.uint64(last + 1)):
        best = max(best, values[index] + _ONLY_OPENING[np.uint64(signals[index])])
        totals[index] = best
    best = -np.inf
    for step in range(last - first + 1):
        at = np.uint64(last - step)
        signal = np.uint64(signals[at])
        best = max(best, values[at] + _ONLY_CLOSING[signal])
        opening, closing = best + _ONLY_OPENING[signal], totals[at] + _ONLY_CLOSING[signal]
        totals[at] = values[at] + max(opening, closing)


@inline
def _thin_out(signals: Indices, scores: Scores, first: int, last: int, totals: Scores) -> None:
    """In a crowded frame, keep the strongest signals and both ends of the best exon."""
    opening, closing = first, last
    for index in range(first, last + 1):
        if signals[index] <= ACCEPTOR and totals[index] > totals[opening]:
            opening = index
        if signals[index] > ACCEPTOR and totals[index] > totals[closing]:
            closing = index
    floor, count = -2.0, last - first + 1
    while count > MOST_ENDS:
        count = 0
        for index in range(first, last):
            if scores[index] < floor and index != opening and index != closing:
                totals[index] = -np.inf
            count += totals[index] > _WEAKEST_EXON
        floor += 0.5


@kernel
def _select(
    strands: Strands,
    positions: Indices,
    signals: Indices,
    scores: Scores,
    values: Scores,
    totals: Scores,
    chosen: Indices,
) -> int:
    count = 0
    for frame in range(3):
        piece, first, low, in_frame = 0, 0, strands.starts[0], values[frame]
        for last in range(len(positions)):
            high = positions[last]
            if high > strands.ends[piece]:
                piece += 1
                first, low = last, strands.starts[piece]
            stops = signals[last] == STOP
            runs_off = (high == strands.ends[piece]) & (signals[last] == DONOR)
            if not (stops | runs_off) & (in_frame[last] > -np.inf):
                continue
            while positions[first] < low and first < last:
                first += 1
            _best_totals(signals, in_frame, first, last, totals)
            if last - first >= MOST_ENDS:
                _thin_out(signals, scores, first, last, totals)
            for index in range(np.uint64(first), np.uint64(last + 1)):
                at = positions[index]
                if totals[index] > _WEAKEST_EXON:
                    room = high - at if signals[index] <= ACCEPTOR else at - low
                    chosen[0, count], chosen[1, count] = index, frame
                    chosen[2, count], chosen[3, count] = low, high
                    count += room >= SHORTEST_EXON
            if stops:
                low = high - 2
    return count


def outer_kinds(
    strands: Strands, code: int, position: Indices, signal: Indices, frame: Indices
) -> tuple[Indices, Flags, Indices]:
    """Each end's forward position, whether it is a left end, and the kind of segment beyond it."""
    reverse = position > strands.size // 2
    at = np.where(reverse, strands.size - position, position)
    is_left = (signal <= ACCEPTOR) != reverse
    split = np.where(reverse, frame - position, position - frame) % 3
    inner = np.where(is_left, at, at - 2)
    pair = strands.bases[inner] * 5 + strands.bases[inner + 1]
    known, strand = junctions(code), reverse.astype(np.int64)
    intron = np.where(is_left, known.closes[strand, split, pair], known.opens[strand, split, pair])
    return at, is_left, np.where(is_spliced(signal), intron, strand)


def is_spliced(signal: Indices) -> Flags:
    return (signal == ACCEPTOR) | (signal == DONOR)
