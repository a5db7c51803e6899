"""Candidate ends of exons: signals, each in a reading frame where an exon could use it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene._jit import inline, kernel
from hmmgene.eukaryote.content import REPEAT, UNIT, Sums
from hmmgene.eukaryote.grammar import SHORTEST_EXON, junctions
from hmmgene.eukaryote.model import Tables
from hmmgene.eukaryote.signals import ACCEPTOR, DONOR, START, STOP, find_signals, word_odds
from hmmgene.eukaryote.strands import Flags, Indices, Scores, Strands
from hmmgene.genetic_codes import genetic_code

CODING_WEIGHT = 0.5  # neighbouring hexamers are far from independent
REPEAT_PENALTY = 0.03  # for each soft-masked coding base
MOST_ENDS = 400  # in one open reading frame, because their pairs cost time
_WEAKEST_EXON = 3.5  # both signals and the content, before the cost of its length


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
    chosen, values = np.empty((3 * count, 4), np.int64), np.empty(3 * count)
    count = _select(strands, sums, *found, np.empty(count), np.empty(count), chosen, values)
    index, frame, orf_start, orf_end = np.ascontiguousarray(chosen[:count].T)
    position, signal = positions[index], signals[index]
    phase_scores = np.log(3 * tables.phases)[(position - frame) % 3] * (signal == DONOR)
    total = values[:count] + phase_scores
    return Ends(position, signal, frame, scores[index], total, orf_start, orf_end)


@inline
def _content(sums: Sums, at: int, origin: int, frame: int) -> float:
    coding = np.int32(sums[at, frame] - sums[origin, frame])
    repeats = np.int32(sums[at, REPEAT] - sums[origin, REPEAT])
    return (CODING_WEIGHT * coding - REPEAT_PENALTY * repeats) / UNIT


@inline
def _best_totals(signals: Indices, values: Scores, first: int, last: int, totals: Scores) -> None:
    """The score of the best exon that each signal of one open reading frame could bound."""
    best = -np.inf
    for index in range(first, last + 1):
        if signals[index] <= ACCEPTOR:
            best = max(best, values[index])
        else:
            totals[index] = values[index] + best
    best = -np.inf
    for index in range(last, first - 1, -1):
        if signals[index] <= ACCEPTOR:
            totals[index] = values[index] + best
        else:
            best = max(best, values[index])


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
    sums: Sums,
    positions: Indices,
    signals: Indices,
    scores: Scores,
    values: Scores,
    totals: Scores,
    chosen: Indices,
    chosen_values: Scores,
) -> int:
    count = 0
    for frame in range(3):
        piece, first, low = 0, 0, strands.starts[0]
        for last in range(len(positions)):
            high = positions[last]
            if high > strands.ends[piece]:
                piece += 1
                first, low = last, strands.starts[piece]
            stops = signals[last] == STOP and high % 3 == frame
            if not stops and not (high == strands.ends[piece] and signals[last] == DONOR):
                continue
            while positions[first] < low and first < last:
                first += 1
            for index in range(first, last + 1):
                at, signal = positions[index], signals[index]
                values[index] = -np.inf
                # The signals' own windows cover the three bases at each end.
                if signal == ACCEPTOR or (signal == START and at % 3 == frame):
                    if at + SHORTEST_EXON <= high:
                        values[index] = scores[index] - _content(sums, at + 3, low, frame)
                elif signal != START and at >= low + SHORTEST_EXON:
                    if signal == DONOR:
                        usable = not _completes_stop(positions, signals, index, frame)
                    else:
                        usable = index == last
                    if usable:
                        values[index] = scores[index] + _content(sums, at - 3, low, frame)
            _best_totals(signals, values, first, last, totals)
            if last - first >= MOST_ENDS:
                _thin_out(signals, scores, first, last, totals)
            for index in range(first, last + 1):
                if totals[index] > _WEAKEST_EXON:
                    chosen[count, 0], chosen[count, 1] = index, frame
                    chosen[count, 2], chosen[count, 3] = low, high
                    chosen_values[count] = values[index]
                    count += 1
            if stops:
                low = high - 2
    return count


@inline
def _completes_stop(positions: Indices, signals: Indices, donor: int, frame: int) -> bool:
    """Whether an exon that ended at this donor would end in a whole stop codon."""
    at, following = positions[donor], min(donor + 1, len(positions) - 1)
    return positions[following] == at and signals[following] == STOP and at % 3 == frame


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
