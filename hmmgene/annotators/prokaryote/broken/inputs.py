"""What the networks see of a join. `joins` has a picture of its parts.

The OUTLINE costs no pass over the sequence, and serves to drop most joins. The rest get DETAILS.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.frames import (
    UNCALLED,
    Calls,
    Record,
    ScoredDna,
    codon_score,
    piece_bounds,
    role,
    span_score,
)
from hmmgene.annotators.prokaryote.broken.joins import (
    INSERTION,
    SHORTEST_SIDE,
    STOP,
    Joins,
    called_start,
)
from hmmgene.annotators.prokaryote.broken.words import VOTES, Words, count_votes
from hmmgene.annotators.prokaryote.candidates.orfs import STOP_CODON
from hmmgene.annotators.prokaryote.rescoring.input_rows import InputRow, Row, Rows
from hmmgene.annotators.prokaryote.scoring.parsing import CONTENT_WEIGHT
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, A, C, G
from hmmgene.sequence.genetic_codes import CODONS

OUTLINE = InputRow(
    *("is_stop", "is_insertion", "ends_in_tga", "ends_in_tag", "no_start", "no_stop"),
    *("upstream_called", "upstream_odds", "upstream_start_odds", "start_score"),
    *("downstream_called", "downstream_odds", "downstream_start_odds", "downstream_start_score"),
    *("gain", "length", "head_length", "tail_length"),
    # The part of each frame that the join leaves out, and the part before the called start.
    *("upstream_lost_length", "downstream_lost_length", "gained_length"),
    # From the upstream stop to the called start. In operons they often share bases.
    *("gap", "gap_is_atga", "gap_is_taatg", "gap_is_small"),
    # Other calls, on the same and on the opposite strand.
    *("overlap", "opposite_overlap", "overlap_share", "opposite_overlap_share"),
    *("room_before", "room_after", "opposite_room_before", "opposite_room_after"),
    *("coupled_before", "coupled_after"),
)
_RUNS = ("5", "6", "7", "8_or_more", "long_of_a", "long_of_g_or_c")
DETAILS = InputRow(
    *("head_score", "tail_score", "head_rate", "tail_rate", "gained_score", "gained_rate"),
    *("upstream_lost_score", "downstream_lost_score"),
    # The stretch that the join newly reads, in its own frame and in the other five.
    *("lead_on_strand", "lead_on_opposite", "gc_excess"),
    "places",  # how many places of the break are about as good as the best
    frame_rates=("own", "next", "previous", "opposite", "opposite_next", "opposite_previous"),
    runs=_RUNS,  # of one base, where polymerases and sequencers slip
)
NAMES = (*OUTLINE, *DETAILS, *(f"{side}.{vote}" for side in ("head", "tail") for vote in VOTES))

_OUTLINE_RECORD = OUTLINE.dtype
_TGA, _TAG = CODONS.index("TGA"), CODONS.index("TAG")
_ATGA, _TAATG, _SMALL_GAP = -4, -1, 20  # bases from the end of one gene to the start of the next
_FAR = 300  # bases; what lies farther from a break or a gene says little about it
_NEAR = 90  # bases on each side of the best place in which the break may also lie
_LEAST_DOUBT = 1e-3  # keeps log-odds finite
_SHORT_RUN, _LONG_RUN, _LONGEST_RUN = 4, 6, 9
_SLIPS_PER_BASE = 2.5  # by this factor, each base beyond a short run makes an indel likelier
_RARE = 100  # a share of 1 / _RARE of the break's places is worth noticing


class _Neighbours(NamedTuple):
    overlap: float  # in bases, weighted by the probabilities of the calls
    before: int  # bases to the nearest call; negative if it overlaps
    after: int


def all_inputs(
    dna: ScoredDna,
    calls: Calls,
    joins: Joins,
    outline: Weights,
    words: Words,
    groups: NDArray[np.uint8],
) -> Weights:
    """As (joins, NAMES). Each break is then moved to its likeliest place, given the runs."""
    rows, details = DETAILS.zeros(len(joins))
    votes = _fill_details(dna, calls, joins, words, groups, rows).reshape(-1, 2 * len(VOTES))
    return np.hstack([outline, details, np.log1p(votes)])


@inline
def _squashed(value: float) -> float:
    """Like a square root that keeps the sign, so that no large value drowns the others."""
    return math.copysign(math.sqrt(abs(value) + 1.0) - 1.0, value)


@inline
def _log_odds(probability: float) -> float:
    return math.log((probability + _LEAST_DOUBT) / (1 - probability + _LEAST_DOUBT))


@inline
def _rate(score: float, bases: int) -> float:
    """Score per base, shrunk towards 0 for a short stretch."""
    return score / (abs(bases) + SHORTEST_SIDE)


@kernel
def outline_rows(dna: ScoredDna, calls: Calls, joins: Joins) -> Rows:
    """A record of the OUTLINE for each join."""
    rows = np.zeros(len(joins), _OUTLINE_RECORD)
    for index, join in enumerate(joins):
        row = rows[index]
        first, last = piece_bounds(dna, calls[join.anchor].piece, join.position)
        row.is_stop, row.is_insertion = join.width == STOP, join.width == INSERTION
        row.ends_in_tga = dna.codons[join.upstream_stop] == _TGA
        row.ends_in_tag = dna.codons[join.upstream_stop] == _TAG
        row.no_start = join.start < first + 3
        row.no_stop = role(dna, join.stop) != STOP_CODON
        _fill_calls(calls, join, row)
        _fill_lengths(calls, join, row)
        _fill_neighbours(calls, join, len(dna.codons), first, last, row)
    return rows


@inline
def _fill_calls(calls: Calls, join: Record, row: Row) -> None:
    row.start_score, row.downstream_start_score = join.start_score, join.downstream_start_score
    if join.upstream != UNCALLED:
        row.upstream_called = 1
        row.upstream_odds = _log_odds(calls[join.upstream].probability)
        row.upstream_start_odds = _log_odds(calls[join.upstream].start_probability)
    if join.downstream != UNCALLED:
        row.downstream_called = 1
        row.downstream_odds = _log_odds(calls[join.downstream].probability)
        row.downstream_start_odds = _log_odds(calls[join.downstream].start_probability)
        gap = calls[join.downstream].start - (join.upstream_stop + 3)
        row.gap, row.gap_is_small = _squashed(gap), abs(gap) < _SMALL_GAP
        row.gap_is_atga, row.gap_is_taatg = gap == _ATGA, gap == _TAATG


@inline
def _fill_lengths(calls: Calls, join: Record, row: Row) -> None:
    resumed = join.position + join.width
    row.gain = _squashed(join.gain)
    row.length = math.log(join.stop - join.start)
    row.head_length = math.log(join.position - join.start)
    row.tail_length = math.log(join.stop - resumed)
    row.upstream_lost_length = _squashed(join.upstream_stop - join.position)
    row.downstream_lost_length = _squashed(min(resumed - join.downstream_first, _FAR))
    row.gained_length = _squashed(called_start(calls, join) - resumed)


@inline
def _fill_neighbours(
    calls: Calls, join: Record, size: int, first: int, last: int, row: Row
) -> None:
    """The layout has `size` positions, and the join's piece runs from `first` to `last`."""
    start, end = _newly_read(calls, join)
    same = _neighbours(calls, join, start, end).overlap
    opposite = _neighbours(calls, join, size - end, size - start).overlap
    row.overlap, row.overlap_share = _squashed(same), _rate(same, end - start)
    row.opposite_overlap = _squashed(opposite)
    row.opposite_overlap_share = _rate(opposite, end - start)

    start, end = join.start, min(join.stop + 3, last)
    room_before, room_after = min(start - first, _FAR), min(last - end, _FAR)
    _, before, after = _neighbours(calls, join, start, end)
    row.room_before = _squashed(min(before, room_before))
    row.room_after = _squashed(min(after, room_after))
    row.coupled_before = before in (_ATGA, _TAATG)
    row.coupled_after = after in (_ATGA, _TAATG)
    _, after, before = _neighbours(calls, join, size - end, size - start)
    row.opposite_room_before = _squashed(min(before, room_before))
    row.opposite_room_after = _squashed(min(after, room_after))


@inline
def _newly_read(calls: Calls, join: Record) -> tuple[int, int]:
    """The whole codons next to the break that neither call reads in the join's frame."""
    if join.upstream == UNCALLED:
        return max(join.start, join.position - 2 * _FAR), join.position
    resumed = join.position + join.width
    end = max(called_start(calls, join), resumed + SHORTEST_SIDE)
    return resumed, min(end, resumed + 2 * _FAR)


@inline
def _neighbours(calls: Calls, join: Record, start: int, end: int) -> _Neighbours:
    """The calls around a span, other than the join's own."""
    low, high = 0, len(calls)
    while low < high:
        middle = (low + high) // 2
        if calls[middle].stop + 3 < start - _FAR:
            low = middle + 1
        else:
            high = middle
    overlap, before, after = 0.0, _FAR, _FAR
    for index in range(low, len(calls)):
        if index == join.upstream or index == join.downstream:
            continue
        call_start, call_end = calls[index].start, calls[index].stop + 3
        shared = min(end, call_end) - max(start, call_start)
        overlap += max(shared, 0) * calls[index].probability
        if call_start < start:
            before = max(start - call_end, -_FAR)
        if call_end > end:
            after = max(min(after, call_start - end), -_FAR)
        if call_start >= end:
            break
    return _Neighbours(overlap, before, after)


@kernel
def _fill_details(
    dna: ScoredDna, calls: Calls, joins: Joins, words: Words, groups: NDArray[np.uint8], rows: Rows
) -> Weights:
    """Fill the rows of DETAILS in, and return the words' votes."""
    votes = count_votes(dna, calls, joins, words, groups)
    for index, join in enumerate(joins):
        row, composition = rows[index], calls[join.anchor].composition
        _fill_scores(dna, composition, join, called_start(calls, join), row)
        start, end = _newly_read(calls, join)
        _fill_frames(dna, composition, join, start, end, row)
        _place_break(dna, composition, join, row)
    return votes


@inline
def _fill_scores(dna: ScoredDna, composition: int, join: Record, called: int, row: Row) -> None:
    position, resumed = join.position, join.position + join.width
    start, end = max(join.start, position - _FAR), min(join.stop, resumed + _FAR)
    head = span_score(dna, composition, start, position)
    row.head_score, row.head_rate = _squashed(head), _rate(head, position - start)
    tail = span_score(dna, composition, resumed, end)
    row.tail_score, row.tail_rate = _squashed(tail), _rate(tail, end - resumed)
    gained = span_score(dna, composition, resumed, called)
    row.gained_score, row.gained_rate = _squashed(gained), _rate(gained, called - resumed)
    row.upstream_lost_score = _squashed(span_score(dna, composition, position, join.upstream_stop))
    first = max(join.downstream_first, resumed - _FAR)
    row.downstream_lost_score = _squashed(span_score(dna, composition, first, resumed))


@inline
def _fill_frames(
    dna: ScoredDna, composition: int, join: Record, start: int, end: int, row: Row
) -> None:
    """The shadow of a gene in another frame also looks like codons, but less so than that gene."""
    scores, size = row.frame_rates, len(dna.codons)
    for shift in range(3):
        scores[shift] = span_score(dna, composition, start + shift, end + shift)
        scores[3 + shift] = span_score(dna, composition, size - end + shift, size - start + shift)
    row.lead_on_strand = _squashed(scores[0] - max(scores[1], scores[2]))
    row.lead_on_opposite = _squashed(scores[0] - max(scores[3], scores[4], scores[5]))
    for frame in range(len(scores)):
        scores[frame] = _rate(scores[frame], end - start)
    around = max(join.start, start - _FAR), min(join.stop, end + _FAR)
    row.gc_excess = _gc_content(dna, start, end) - _gc_content(dna, *around)


@inline
def _gc_content(dna: ScoredDna, start: int, end: int) -> float:
    count = 0
    for position in range(start, end):
        base = dna.bases[np.uint64(position)]
        count += (base == C) | (base == G)
    return count / (end - start)


@inline
def _place_break(dna: ScoredDna, composition: int, join: Record, row: Row) -> None:
    """Sum over the places of the break, by the run of one base that each lies in."""
    best, width = join.position, join.width
    earliest = max(join.downstream_first - width, join.start + 3, best - _NEAR)
    latest = min(join.upstream_stop, join.stop - width - 3, best + _NEAR)
    score = span_score(dna, composition, best, earliest)
    score += span_score(dna, composition, earliest + width, best + width)
    total = heaviest = 0.0
    for position in range(earliest, latest + 1, 3):
        weight = math.exp(CONTENT_WEIGHT * min(score, 0.0))
        base, run = dna.bases[position + 1], _run_length(dna, position + 1)
        total += weight
        if run > _SHORT_RUN:
            row.runs[min(run - _SHORT_RUN - 1, 3)] += weight
            row.runs[4] += weight * (run >= _LONG_RUN and base == A)
            row.runs[5] += weight * (run >= _LONG_RUN and base in (G, C))
            weight *= _SLIPS_PER_BASE ** (run - _SHORT_RUN)
        if weight > heaviest:
            heaviest, join.position = weight, position
        score += codon_score(dna, composition, position)
        score -= codon_score(dna, composition, position + width)
    row.places = math.log(total)
    for kind in range(len(row.runs)):
        row.runs[kind] = math.log(1 + _RARE * row.runs[kind] / total)


@inline
def _run_length(dna: ScoredDna, position: int) -> int:
    base = dna.bases[position]
    start, end = position, position + 1
    while dna.bases[start - 1] == base and end - start < _LONGEST_RUN:
        start -= 1
    while dna.bases[end] == base and end - start < _LONGEST_RUN:
        end += 1
    return 0 if base == UNKNOWN else end - start
