"""Each way to continue a called gene in another open reading frame, across one break.

                       start        position    upstream stop
    upstream frame     |===== head =====X------------|
    downstream frame          |---------X=======|==== tail ====|
                       downstream first    called start        stop

A join reads codons in the upstream frame, then one damaged codon X, then codons in the downstream
frame. X has two bases after a deletion, four after an insertion, and three if it is a stop. At
least one of the two frames is a called gene. The other may be too short, or lack a start codon.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.frames import (
    UNCALLED,
    Calls,
    Record,
    ScoredDna,
    call_at,
    codon_score,
    frame_first,
    frame_stop,
    piece_bounds,
    role,
    span_score,
)
from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, START_CODON
from hmmgene.annotators.prokaryote.scoring.parsing import CONTENT_WEIGHT
from hmmgene.annotators.prokaryote.scoring.starts import TERM_WEIGHTS, StartTables, score_start
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel

DELETION, STOP, INSERTION = 2, 3, 4  # the bases of the damaged codon

SHORTEST_SIDE = 30  # bases on each side of a break; fewer hold no evidence
_DEEPEST = 180  # bases by which a gene in the wrong frame may outrun the true stop codon
_MOST_JOINS = 16  # for one call; only repeats come near it
# A join is kept if it raises the coding score by this many nats. Two called genes already cover
# nearly all of their join, so it needs no gain.
_LEAST_GAIN, _LEAST_GAIN_OF_TWO_CALLS = 3.5, -6.0
# In an uncalled frame, this many start codons are tried, from a little before the first good codon.
_RIVAL_STARTS, _START_REACH = 4, 150

JOIN = np.dtype(
    [
        ("start", np.int64),
        ("position", np.int64),
        ("width", np.int64),  # DELETION, STOP or INSERTION
        ("stop", np.int64),
        ("upstream_stop", np.int64),
        ("downstream_first", np.int64),
        ("upstream", np.int64),  # the call in that frame, or UNCALLED
        ("downstream", np.int64),
        ("anchor", np.int64),  # one of those two that is called, whose classes score the join
        ("gain", np.float64),  # in coding score, over the calls as they are
        ("start_score", np.float64),
        ("start_probability", np.float64),  # among the rivals, in an uncalled frame
        ("downstream_start_score", np.float64),
    ]
)
Joins = NDArray[np.void]  # of JOIN


class Frame(NamedTuple):
    """The codons between two stops."""

    call: int
    first: int
    stop: int


@kernel
def find_joins(dna: ScoredDna, calls: Calls) -> Joins:
    """The joins that the coding model supports, each with the best place for its break."""
    joins, count = np.empty(len(calls), JOIN), 0
    for anchor in range(len(calls)):
        most = count + _MOST_JOINS
        if most > len(joins):
            larger = np.empty(2 * most, JOIN)
            for index in range(count):
                larger[index] = joins[index]
            joins = larger
        room = joins[:most]
        for width in (DELETION, STOP, INSERTION):
            if not calls[anchor].edges & OPEN_END:
                count = _join_downstream(dna, calls, anchor, width, room, count)
            if not calls[anchor].edges & OPEN_START:
                count = _join_upstream(dna, calls, anchor, width, room, count)
    return joins[:count]


@inline
def _join_downstream(
    dna: ScoredDna, calls: Calls, anchor: int, width: int, joins: Joins, count: int
) -> int:
    """Try the frame that passes the gene's stop, and then those that end inside the gene."""
    gene = calls[anchor]
    _, last = piece_bounds(dna, gene.piece, gene.start)
    own = Frame(anchor, gene.start, gene.stop)
    stop = frame_stop(dna, gene.stop + width, last)
    while stop > max(gene.start, gene.stop - _DEEPEST) and count < len(joins):
        first = frame_first(dna, min(stop, gene.stop + width), gene.start)
        other = Frame(call_at(calls, stop, anchor), first, stop)
        count += _try_join(dna, calls, own, other, width, joins[count])
        if width == STOP:
            break
        stop = first - 3
    return count


@inline
def _join_upstream(
    dna: ScoredDna, calls: Calls, anchor: int, width: int, joins: Joins, count: int
) -> int:
    """Try the uncalled frames that reach the gene's own and begin before its start codon."""
    gene = calls[anchor]
    piece_first, last = piece_bounds(dna, gene.piece, gene.start)
    own = Frame(anchor, frame_first(dna, gene.start, piece_first), gene.stop)
    position = own.first - width
    if position < piece_first:
        position += 3 * ((piece_first - position + 2) // 3)
    first = frame_first(dna, position, piece_first)
    while first < gene.start and count < len(joins):
        stop = frame_stop(dna, max(first, position), last)
        if call_at(calls, stop, anchor) == UNCALLED:
            count += _try_join(dna, calls, Frame(UNCALLED, first, stop), own, width, joins[count])
        if width == STOP:
            break
        first = stop + 3
    return count


@inline
def _try_join(
    dna: ScoredDna, calls: Calls, upstream: Frame, downstream: Frame, width: int, join: Record
) -> bool:
    """Fill `join` in, and say whether it is worth keeping."""
    start = upstream.first
    earliest = max(downstream.first - width, start + SHORTEST_SIDE)
    latest = min(upstream.stop, downstream.stop - width - SHORTEST_SIDE)
    if earliest > latest:
        return False
    describe(join, upstream, downstream, width)
    gene, needs_start = calls[join.anchor], upstream.call == UNCALLED

    # What each frame adds to the calls' score, if the break lies at `earliest`.
    if needs_start:
        piece_first, _ = piece_bounds(dna, gene.piece, start)
        head = 0.0 if start < piece_first + 3 else -np.inf  # it may begin outside the piece
        for position in range(upstream.first, earliest, 3):
            if head < 0 and role(dna, position) == START_CODON:
                head, start = 0.0, position
            head += codon_score(dna, gene.composition, position)
    else:
        head = span_score(dna, gene.composition, upstream.stop, earliest)
    tail = span_score(dna, gene.composition, earliest + width, called_start(calls, join))

    best, best_start, best_position = -np.inf, start, earliest
    for position in range(earliest, latest + 1, 3):
        if head + tail > best and position - start >= SHORTEST_SIDE:
            best, best_start, best_position = head + tail, start, position
        if needs_start and head < 0 and role(dna, position) == START_CODON:
            head, start = 0.0, position
        head += codon_score(dna, gene.composition, position)
        tail -= codon_score(dna, gene.composition, position + width)
    join.gain, join.start, join.position = best, best_start, best_position
    both_called = not needs_start and downstream.call != UNCALLED
    return best > (_LEAST_GAIN_OF_TWO_CALLS if both_called else _LEAST_GAIN)


@inline
def describe(join: Record, upstream: Frame, downstream: Frame, width: int) -> None:
    """Fill in what follows from the two frames alone."""
    join.upstream, join.upstream_stop = upstream.call, upstream.stop
    join.downstream, join.downstream_first = downstream.call, downstream.first
    join.stop, join.width = downstream.stop, width
    join.anchor = downstream.call if upstream.call == UNCALLED else upstream.call


@inline
def called_start(calls: Calls, join: Record) -> int:
    """From where the downstream frame is already called; its stop, if it is not."""
    return join.stop if join.downstream == UNCALLED else calls[join.downstream].start


@kernel
def score_starts(dna: ScoredDna, calls: Calls, tables: StartTables, joins: Joins) -> None:
    """Score each join's start codons, and give an uncalled upstream frame its best one."""
    terms = np.empty(len(TERM_WEIGHTS), np.float32)
    for join in joins:
        gene = calls[join.anchor]
        join.start_score = join.downstream_start_score = 0.0
        join.start_probability = 1.0
        if join.downstream != UNCALLED:
            start = calls[join.downstream].start
            score = score_start(dna.codons, start, gene.start_class, tables, terms)
            join.downstream_start_score = score
        if role(dna, join.start) == START_CODON:  # or else the gene begins outside the piece
            _choose_start(dna, gene, tables, terms, join)


@inline
def _choose_start(
    dna: ScoredDna, gene: Record, tables: StartTables, terms: Weights, join: Record
) -> None:
    first = last = given = join.start
    if join.upstream == UNCALLED:
        piece_first, _ = piece_bounds(dna, gene.piece, given)
        first = frame_first(dna, given, max(piece_first, given - _START_REACH))
        last = max(given, join.position - SHORTEST_SIDE)
    best, total, tried, gain = -np.inf, -np.inf, 0, join.gain
    for start in range(first, last + 1, 3):
        if role(dna, start) == START_CODON and tried < _RIVAL_STARTS:
            tried += 1
            start_score = score_start(dna.codons, start, gene.start_class, tables, terms)
            change = span_score(dna, gene.composition, start, given)
            score = start_score + CONTENT_WEIGHT * change
            total = np.logaddexp(total, score)
            if score > best:
                best = score
                join.start, join.start_score, join.gain = start, start_score, gain + change
    join.start_probability = np.exp(best - total)
