"""Every way to pair a start codon, or a piece's edge, with the next stop in its frame."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode
from hmmgene.sequence.layout import Layout

SHORTEST_PARTIAL, USUAL_MIN_LENGTH = 60, 90
OPEN_START, OPEN_END = 1, 2
_START, _STOP = 1, 2


@dataclass(frozen=True)
class GeneRules:
    start_codons: tuple[str, ...] | None = None
    min_length: int = USUAL_MIN_LENGTH
    closed_ends: bool = False

    def starts(self, code: GeneticCode) -> list[int]:
        # Bacteria that share a table with mitochondria or ciliates still begin with all three.
        usual = [c for c in ("ATG", "GTG", "TTG") if c in code.starts or code.number in (4, 15, 25)]
        return [CODONS.index(codon) for codon in self.start_codons or usual]


class Candidates(NamedTuple):
    """Possible genes in layout positions. Those that share an end are adjacent, shortest first."""

    start: Indices
    end: Indices  # past the stop codon
    piece: Indices
    edges: NDArray[np.uint8]  # OPEN_START and OPEN_END

    def take(self, index: NDArray[Any]) -> "Candidates":
        return Candidates._make(column[index] for column in self)

    def frame_numbers(self) -> Indices:
        """The open reading frame of each candidate, counted from 0."""
        return np.cumsum(np.diff(self.end, prepend=self.end[:1]) != 0)

    def best_of_frames(self, weights: NDArray[np.float64]) -> tuple[Indices, NDArray[np.float64]]:
        """For each open reading frame: its heaviest candidate, and the weight of them all."""
        best, totals = np.empty(len(weights), np.int64), np.zeros(len(weights))
        count = _best_of_frames(self.end, weights, best, totals)
        return best[:count], totals[:count]

    def forward_span(self, layout: Layout) -> tuple[Indices, Indices, NDArray[np.bool_]]:
        """Left and right ends on the forward strand, and whether the gene is on the reverse."""
        reverse = self.start >= layout.size // 2
        left = np.where(reverse, layout.size - self.end, self.start)
        return left, left + (self.end - self.start), reverse


def find_candidates(
    layout: Layout, code: GeneticCode, rules: GeneRules, pieces: Indices | None = None
) -> Candidates:
    pieces = np.arange(len(layout.starts)) if pieces is None else pieces
    roles = np.zeros(len(code.is_stop), np.uint8)
    roles[rules.starts(code)] = _START
    roles[code.is_stop] = _STOP
    lengths = (layout.ends - layout.starts)[pieces]
    events = np.empty(lengths.max(initial=0) // 3 + 2, np.int64)
    limits = rules.min_length, layout.size if rules.closed_ends else SHORTEST_PARTIAL
    count = int(lengths.sum()) // 8 + 6 * len(pieces)  # enough for all but repeats
    while True:
        start, end, piece = np.empty((3, count + 1), np.int64)
        found = Candidates(start, end, piece, np.empty(count + 1, np.uint8))
        count = _scan(
            layout.codons, layout.starts, layout.ends, pieces, roles, limits, events, found
        )
        if count < len(start):
            return Candidates._make(column[:count] for column in found)


@kernel
def _scan(
    codons: NDArray[np.uint8],
    piece_starts: Indices,
    piece_ends: Indices,
    pieces: Indices,
    roles: NDArray[np.uint8],
    limits: tuple[int, int],
    events: Indices,
    found: Candidates,
) -> int:
    """The number of candidates. If `found` cannot hold them all, its last place is overwritten."""
    shortest, shortest_partial = limits
    starts, ends, owners, open_edges = found
    count, spare = np.uint64(0), np.uint64(len(starts) - 1)
    for piece in pieces:
        for frame in range(6):
            first, last = piece_starts[piece], piece_ends[piece]
            if frame >= 3:
                first, last = len(codons) - last, len(codons) - first
            first += frame % 3
            end = last - (last - first) % 3
            # Both loops store first and advance afterwards, which avoids hard-to-guess branches.
            listed = np.uint64(0)
            for position in range(end - 3, first - 1, -3):
                events[listed] = position
                listed += np.uint64(roles[codons[np.uint64(position)]] != 0)
            edges, least = OPEN_END, shortest_partial
            for event in range(listed):
                position = events[event]
                is_stop = roles[codons[np.uint64(position)]] == _STOP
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
def _best_of_frames(
    ends: Indices, weights: NDArray[np.float64], best: Indices, totals: NDArray[np.float64]
) -> int:
    frame = -1
    for index in range(len(ends)):
        if index == 0 or ends[index] != ends[index - 1]:
            frame += 1
            best[frame] = index
        elif weights[index] > weights[best[frame]]:
            best[frame] = index
        totals[frame] += weights[index]
    return frame + 1


def spell(
    source: NDArray[np.uint8],
    starts: Indices,
    lengths: Indices,
    step: int,
    letters: NDArray[np.uint8],
) -> tuple[NDArray[np.uint8], Indices]:
    """The letters for every `step`th symbol from each start, end to end, and their offsets."""
    offsets = np.cumsum(np.append(0, lengths))
    text = np.empty(offsets[-1], np.uint8)
    _spell(source, starts, offsets, step, letters, text)
    return text, offsets


@kernel
def _spell(
    source: NDArray[np.uint8],
    starts: Indices,
    offsets: Indices,
    step: int,
    letters: NDArray[np.uint8],
    text: NDArray[np.uint8],
) -> None:
    for gene in range(len(starts)):
        position = np.uint64(starts[gene])
        for index in range(offsets[gene], offsets[gene + 1]):
            text[np.uint64(index)] = letters[source[position]]
            position += np.uint64(step)
