"""The called genes of a layout, and the open reading frames around them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import STOP_CODON
from hmmgene.annotators.prokaryote.scoring.content import CODING, INTERGENIC, SYMBOLS, Table
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline

Record = Any  # one element of a structured array, inside a kernel

UNCALLED = -1

# A frame is followed no farther than this, so that a satellite without stops costs little time.
_LONGEST_FRAME = 30_000

# A called gene in layout positions, in which both strands read from left to right.
CALL = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),  # where its stop codon begins, or would if the piece went on
        ("piece", np.int64),
        ("edges", np.int64),  # OPEN_START and OPEN_END
        ("listed", np.int64),  # its place in the finder's list
        ("composition", np.int64),  # the class that fits its codons best
        ("start_class", np.int64),  # the class that scored its start
        ("probability", np.float64),
        ("start_probability", np.float64),
    ]
)
Calls = NDArray[np.void]  # of CALL, sorted by `stop`


class ScoredDna(NamedTuple):
    """A layout and its coding model, as kernels read them."""

    bases: NDArray[np.uint8]
    codons: NDArray[np.uint8]
    piece_starts: Indices
    piece_ends: Indices
    roles: NDArray[np.uint8]  # for each codon: START_CODON, STOP_CODON or 0
    content: Table  # as `Scorer.content`, but flat


@inline
def piece_bounds(dna: ScoredDna, piece: int, position: int) -> tuple[int, int]:
    """Where a piece begins and ends, on the strand that `position` lies on."""
    size = len(dna.codons)
    first, last = dna.piece_starts[piece], dna.piece_ends[piece]
    return (first, last) if position < size // 2 else (size - last, size - first)


@inline
def role(dna: ScoredDna, position: int) -> int:
    return dna.roles[dna.codons[np.uint64(position)]]


@inline
def frame_stop(dna: ScoredDna, position: int, last: int) -> int:
    """The next stop codon from `position` on, or else the end of the piece's last whole codon."""
    limit = min(last - 2, position + _LONGEST_FRAME)
    while position < limit and role(dna, position) != STOP_CODON:
        position += 3
    return position


@inline
def frame_first(dna: ScoredDna, position: int, first: int) -> int:
    """The codon after the last stop before `position`, or else the piece's first whole codon."""
    limit = max(first + 3, position - _LONGEST_FRAME)
    while position >= limit and role(dna, position - 3) != STOP_CODON:
        position -= 3
    return position


@inline
def call_at(calls: Calls, stop: int, near: int) -> int:
    """The call with this `stop`, or UNCALLED. The search begins at the call `near`."""
    while near > 0 and calls[near].stop > stop:
        near -= 1
    while near < len(calls) - 1 and calls[near].stop < stop:
        near += 1
    return near if calls[near].stop == stop else UNCALLED


@inline
def codon_score(dna: ScoredDna, composition: int, position: int) -> float:
    """Log-odds that the triplet at `position` is a codon, given the one before it."""
    block, lane = composition // lanes.WIDTH, composition % lanes.WIDTH
    before = dna.codons[np.uint64(position - 3)]
    pair = (block * SYMBOLS + before) * SYMBOLS + dna.codons[np.uint64(position)]
    coding = dna.content[np.uint64((2 * pair + CODING) * lanes.WIDTH + lane)]
    return coding - dna.content[np.uint64((2 * pair + INTERGENIC) * lanes.WIDTH + lane)]


@inline
def span_score(dna: ScoredDna, composition: int, start: int, end: int) -> float:
    """The summed scores of the codons from `start` to `end`; negated if `end` comes first."""
    total = 0.0
    for position in range(min(start, end), max(start, end), 3):
        total += codon_score(dna, composition, position)
    return total if start <= end else -total
