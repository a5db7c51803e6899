"""Profile HMMs of the rRNAs, and their alignment outwards from a seed word.

Scores are log-odds in bits. Gap costs belong to columns and to the boundaries between them, so
an alignment scores the same whichever way it is extended.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.rna.words import WORD, Hits
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import Bases

# Columns of `Profiles.gaps`. All but DELETE are for the boundary before a column.
INSERT_OPEN, INSERT_EXTEND, DELETE_EDGE, DELETE = range(4)
BUCKET_SHIFT = 6  # the words that differ only in their last three bases share a bucket

_UNGAPPED_REACH = 20  # columns on each side of a seed that are compared without gaps
# Bits that those columns must add. A long gene has many seeds, so each can be asked for more.
_LEAST_GAIN_IF_SHORT, _LEAST_GAIN_IF_LONG = 10.0, 14.0
SHORT_PROFILE = 200  # columns
# Bits for each column. With this much a gene is not of the other domain, whose profile is skipped.
_GOOD_FIT = 0.9
# An extension gives up this many bits below its best score. The allowance grows with the score,
# so that chance matches end soon and true genes cross their variable regions.
_LEAST_DROP, _MOST_DROP, _DROP_PER_BIT = 16.0, 36.0, 0.4
_END_BONUS = 6.0  # bits for reaching a profile's end, as nearly every true gene does
_WIDEST_BAND = 400  # bases; bounds the work in low-complexity sequence


class Profiles(NamedTuple):
    """Profiles laid end to end, each gene's two side by side, with the words that seed them."""

    bounds: Indices  # (profiles + 1,): the first column of each
    match: Weights  # (columns, 5): by base
    gaps: Weights  # (columns + 1, 4)
    seed_words: NDArray[np.int32]  # (seeds,): ascending
    seed_columns: Indices  # (seeds,): where the word begins
    first_seed: NDArray[np.int32]  # (buckets + 1,)


class Alignment(NamedTuple):
    """A stretch of sequence that matches a stretch of one profile."""

    profile: int
    start: int
    end: int
    first_column: int  # counted from the profile's own start
    end_column: int
    score: float
    piece_start: int
    piece_end: int


@kernel
def find_alignments(bases: Bases, hits: Hits, profiles: Profiles) -> list[Alignment]:
    """Local alignments around the seeds among `hits`, in the order of those seeds."""
    found = []
    bounds = profiles.bounds
    aligned_until = np.zeros(len(bounds) - 1, np.int64)
    rows = np.empty((2, _WIDEST_BAND + 2), np.float32)
    for hit in range(len(hits.position)):
        position, word = hits.position[hit], hits.word[hit]
        bucket = word >> BUCKET_SHIFT
        for seed in range(profiles.first_seed[bucket], profiles.first_seed[bucket + 1]):
            if profiles.seed_words[seed] != word:
                continue
            column, profile = profiles.seed_columns[seed], 0
            while column >= bounds[profile + 1]:
                profile += 1
            if position < aligned_until[profile]:
                continue
            before, after = column - bounds[profile], bounds[profile + 1] - column - WORD
            gain = _ungapped_gain(bases, position - 1, profiles, column - 1, before, -1)
            gain += _ungapped_gain(bases, position + WORD, profiles, column + WORD, after, 1)
            is_short = before + after < SHORT_PROFILE
            if gain < (_LEAST_GAIN_IF_SHORT if is_short else _LEAST_GAIN_IF_LONG):
                continue
            first, last = hits.piece_start[hit], hits.piece_end[hit]
            right_score, right_bases, right_columns = _extend(
                bases, position, last - position, profiles, column, after + WORD, 1, 0.0, rows
            )
            score, left_bases, left_columns = _extend(
                bases, position, position - first, profiles, column, before, -1, right_score, rows
            )
            start, end = position - left_bases, position + right_bases
            columns = before - left_columns, before + right_columns
            found.append(Alignment(profile, start, end, *columns, score, first, last))
            aligned_until[profile] = end
            if score >= _GOOD_FIT * max(left_columns + right_columns, SHORT_PROFILE):
                aligned_until[profile ^ 1] = end
    return found


@inline
def _ungapped_gain(
    bases: Bases, position: int, profiles: Profiles, column: int, columns: int, step: int
) -> float:
    best = total = np.float32(0)
    for index in range(min(columns, _UNGAPPED_REACH)):
        base = bases[np.uint64(position + step * index)]
        total += profiles.match[np.uint64(column + step * index), base]
        best = max(best, total)
    return float(best)


@kernel
def _extend(
    bases: Bases,
    position: int,
    room: int,
    profiles: Profiles,
    column: int,
    columns: int,
    step: int,
    score: float,
    rows: Weights,
) -> tuple[float, int, int]:
    """Viterbi's algorithm in one direction, within the band of cells that are near the best.

    It starts with `score` at the boundaries before `position` and `column`, and may use `room`
    bases and `columns` columns. Returns the best score, and the bases and columns that it takes.
    """
    impossible = np.float32(-np.inf)
    behind = 1 if step < 0 else 0  # going left, the next base or column is before the boundary
    # Cell i is for the paths that have taken `taken + i` bases: all, and those inside a deletion.
    any_path, deleting = rows[0], rows[1]
    any_path[0], deleting[0] = score, impossible
    taken, width, dropped = 0, 1, 0
    best, best_bases, best_columns = np.float32(score), 0, 0
    for done in range(1, columns + 1):
        boundary = column + step * done
        previous = boundary - step
        match = profiles.match[previous - behind]
        delete = profiles.gaps[previous - behind, DELETE]
        opening, closing = (
            profiles.gaps[previous, DELETE_EDGE],
            profiles.gaps[boundary, DELETE_EDGE],
        )
        insert_open = profiles.gaps[boundary, INSERT_OPEN]
        insert_extend = profiles.gaps[boundary, INSERT_EXTEND]
        least = best - np.float32(min(_LEAST_DROP + _DROP_PER_BIT * float(best), _MOST_DROP))
        diagonal = inserting = row_best = impossible
        cell = row_best_cell = 0
        while cell < _WIDEST_BAND and taken + cell <= room:
            above = deleted = impossible
            if cell < width:
                source = np.uint64(cell + dropped)
                above = any_path[source]
                deleted = max(above + opening, deleting[source]) + delete
            elif cell > width and inserting < least:
                break
            base = bases[np.uint64(position + step * (taken + cell - 1) - behind)]
            matched = diagonal + match[base]
            any_path[np.uint64(cell)] = max(matched, deleted + closing, inserting)
            deleting[np.uint64(cell)] = deleted
            inserting = max(matched + insert_open, inserting + insert_extend)
            if matched > row_best:
                row_best, row_best_cell = matched, cell
            diagonal = above
            cell += 1
        if row_best + (_END_BONUS if done == columns else 0) > best:
            best, best_bases, best_columns = row_best, taken + row_best_cell, done
        dropped = 0
        while dropped < cell and max(any_path[dropped], deleting[dropped]) < least:
            dropped += 1
        while cell > dropped and max(any_path[cell - 1], deleting[cell - 1]) < least:
            cell -= 1
        taken, width = taken + dropped, cell - dropped
        if width == 0:
            break
    return float(best), best_bases, best_columns
