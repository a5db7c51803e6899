"""Every way to pair a start codon, or a piece's edge, with the next stop in its frame."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode
from hmmgene.sequence.layout import Layout

SHORTEST_PARTIAL = 60  # bases of a gene that must be present at a piece's edge
USUAL_MIN_LENGTH = 90  # annotations list few shorter genes, so models learn from none
OPEN_START, OPEN_END = 1, 2  # the gene runs off its piece at that end
START_CODON, STOP_CODON = 1, 2  # the roles of codons

_USUAL_STARTS = ("ATG", "GTG", "TTG")
# Bacteria that share one of these tables with mitochondria or ciliates still use all three.
_SHARED_TABLES = (4, 15, 25)
_BASES_PER_CANDIDATE = 8  # on average there are more, except in repeats


class GeneRules(NamedTuple):
    start_codons: tuple[str, ...] | None = None
    min_length: int = USUAL_MIN_LENGTH
    closed_ends: bool = False

    def starts(self, code: GeneticCode) -> list[int]:
        """The indices of the start codons."""
        usual = [c for c in _USUAL_STARTS if c in code.starts or code.number in _SHARED_TABLES]
        return [CODONS.index(codon) for codon in self.start_codons or usual]


class Candidates(NamedTuple):
    """Possible genes, in layout positions on their own strands.

    Those that share an end form an open reading frame (ORF). They are adjacent, shortest first.
    """

    start: Indices
    end: Indices  # past the stop codon
    piece: Indices
    edges: NDArray[np.uint8]  # OPEN_START and OPEN_END

    def take(self, index: NDArray[Any] | slice) -> "Candidates":
        return Candidates(self.start[index], self.end[index], self.piece[index], self.edges[index])

    def orfs(self, weights: NDArray[Any]) -> "Orfs":
        """Their ORFs, given a weight for each candidate, such as its probability."""
        return Orfs(*_group_by_end(self.end, weights))

    def forward_span(self, layout: Layout) -> tuple[Indices, Indices, Flags]:
        """Left and right ends on the forward strand, and whether the gene is on the reverse."""
        return _forward_spans(self.start, self.end, layout.size)


class Orfs(NamedTuple):
    number: Indices  # for each candidate: its ORF
    best: Indices  # for each ORF: its heaviest candidate
    total: Floats  # for each ORF: the summed weight of its candidates


def find_candidates(
    layout: Layout, code: GeneticCode, rules: GeneRules, pieces: Indices | None = None
) -> Candidates:
    """The candidates on both strands of `pieces`, or of all pieces."""
    pieces = np.arange(len(layout.starts)) if pieces is None else pieces
    roles = codon_roles(code, rules)
    shortest_partial = layout.size if rules.closed_ends else SHORTEST_PARTIAL
    count = layout.size // 2 // _BASES_PER_CANDIDATE
    while True:
        room = np.empty((3, count + 1), np.int64)
        found = Candidates(room[0], room[1], room[2], np.empty(count + 1, np.uint8))
        count = _scan(layout, pieces, roles, rules.min_length, shortest_partial, found)
        if count < len(found.start):
            return found.take(slice(count))


@functools.cache
def codon_roles(code: GeneticCode, rules: GeneRules) -> NDArray[np.uint8]:
    """For each codon: START_CODON, STOP_CODON or 0."""
    roles = np.zeros(len(code.is_stop), np.uint8)
    roles[rules.starts(code)] = START_CODON
    roles[code.is_stop] = STOP_CODON
    return roles


@inline
def strand_bounds(layout: Layout, piece: int, reverse: bool) -> tuple[int, int]:
    """Where a piece begins and ends on one of its strands."""
    if reverse:
        size = len(layout.codons)
        return size - layout.ends[piece], size - layout.starts[piece]
    return layout.starts[piece], layout.ends[piece]


@kernel
def _scan(
    layout: Layout,
    pieces: Indices,
    roles: NDArray[np.uint8],
    shortest: int,
    shortest_partial: int,
    found: Candidates,
) -> int:
    """The number of candidates. If `found` cannot hold them all, its last place is overwritten."""
    codons = layout.codons
    starts, ends, owners, open_edges = found
    longest = 0
    for piece in pieces:
        longest = max(longest, layout.ends[piece] - layout.starts[piece])
    signals = np.empty(longest // 3 + 2, np.int64)  # the start and stop codons of one frame
    count, spare = np.uint64(0), np.uint64(len(starts) - 1)
    for piece in pieces:
        for frame in range(6):
            first, last = strand_bounds(layout, piece, frame >= 3)
            first += frame % 3
            end = last - (last - first) % 3
            # Both loops store first and advance afterwards, which avoids hard-to-guess branches.
            listed = np.uint64(0)
            for position in range(end - 3, first - 1, -3):
                signals[listed] = position
                listed += np.uint64(roles[codons[np.uint64(position)]] != 0)
            edges, least = OPEN_END, shortest_partial
            for signal in range(listed):
                position = signals[signal]
                is_stop = roles[codons[np.uint64(position)]] == STOP_CODON
                at = min(count, spare)
                starts[at], ends[at] = position, end
                owners[at], open_edges[at] = piece, edges
                count += np.uint64((end - position >= least) & (not is_stop))
                end = position + 3 if is_stop else end
                edges = 0 if is_stop else edges
                least = shortest if is_stop else least
            if end - first >= shortest_partial:
                at = min(count, spare)
                starts[at], ends[at] = first, end
                owners[at], open_edges[at] = piece, edges | OPEN_START
                count += np.uint64(1)
    return int(count)


@kernel
def _group_by_end(ends: Indices, weights: Floats) -> tuple[Indices, Indices, Floats]:
    number, best = np.empty(len(ends), np.int64), np.empty(len(ends), np.int64)
    totals = np.empty(len(ends))
    orf = -1
    for index in range(len(ends)):
        if index == 0 or ends[index] != ends[index - 1]:
            orf += 1
            best[orf], totals[orf] = index, 0.0
        elif weights[index] > weights[best[orf]]:
            best[orf] = index
        number[index] = orf
        totals[orf] += weights[index]
    return number, best[: orf + 1], totals[: orf + 1]


@inline
def forward_span(start: int, end: int, size: int) -> tuple[int, int, bool]:
    """`Candidates.forward_span` for one candidate, in a kernel."""
    if start >= size // 2:
        return size - end, size - start, True
    return start, end, False


@kernel
def _forward_spans(starts: Indices, ends: Indices, size: int) -> tuple[Indices, Indices, Flags]:
    left, right = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    reverse = np.empty(len(starts), np.bool_)
    for index in range(len(starts)):
        left[index], right[index], reverse[index] = forward_span(starts[index], ends[index], size)
    return left, right, reverse


@kernel
def spell(
    source: NDArray[np.uint8],
    starts: Indices,
    lengths: Indices,
    step: int,
    letters: NDArray[np.uint8],
) -> tuple[NDArray[np.uint8], Indices]:
    """The letters for every `step`th symbol from each start, end to end, and their offsets."""
    offsets = np.empty(len(starts) + 1, np.int64)
    offsets[0] = 0
    for gene in range(len(starts)):
        offsets[gene + 1] = offsets[gene] + lengths[gene]
    text = np.empty(offsets[-1], np.uint8)
    for gene in range(len(starts)):
        position = np.uint64(starts[gene])
        for index in range(offsets[gene], offsets[gene + 1]):
            text[np.uint64(index)] = letters[source[position]]
            position += np.uint64(step)
    return text, offsets
