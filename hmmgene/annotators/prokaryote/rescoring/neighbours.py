"""How a candidate sits among the called genes around it, as inputs for the networks."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.annotators.prokaryote.rescoring.input_rows import InputRow, Row
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.layout import Layout

# The nearest other called gene on one side. Without one, the gap is that to the piece's edge.
NEIGHBOUR = InputRow("gap", "tandem", "opposed", "length", "overlap", "tandem_gap", "coupled")
# Whether the called genes around are short, packed and on this strand, as in a phage.
NEIGHBOURHOOD = InputRow("short_genes", "same_strand", "density")

_FAR = 2000  # bases; neighbours further away than this all look alike
_CLOSE = 15  # bases; gaps are measured linearly up to about here, and then by their logarithm
_USUAL_LENGTH, _SHORT_GENE = 600, 300  # bases
_REACH = 4000  # bases on each side that make up a neighbourhood
# A neighbourhood starts from two ordinary genes, so that a short piece says little.
_PRIOR_GENES, _PRIOR_BASES, _USUAL_DENSITY = 2, 2000, 0.85


class Neighbours(NamedTuple):
    """Each called gene twice, as each strand of the layout sees it, sorted by their centres."""

    first: Indices
    last: Indices
    is_sense: Flags  # whether the gene lies on the strand that sees it


def list_neighbours(layout: Layout, found: Candidates, called: Indices) -> Neighbours:
    left, right, reverse = found.take(called).forward_span(layout)
    order = (left + right).argsort(kind="stable")
    return Neighbours(*_on_both_strands(left, right, reverse, order, layout.size))


@kernel
def _on_both_strands(
    left: Indices, right: Indices, reverse: Flags, order: Indices, size: int
) -> tuple[Indices, Indices, Flags]:
    first, last = np.empty(2 * len(order), np.int64), np.empty(2 * len(order), np.int64)
    is_sense = np.empty(2 * len(order), np.bool_)
    for rank, gene in enumerate(order):
        mirror = len(first) - 1 - rank
        first[rank], last[rank] = left[gene], right[gene]
        first[mirror], last[mirror] = size - right[gene], size - left[gene]
        is_sense[rank], is_sense[mirror] = not reverse[gene], reverse[gene]
    return first, last, is_sense


@inline
def genes_before(called: Neighbours, start: int, end: int) -> int:
    """How many called genes have their centre before this span's."""
    low, high = 0, len(called.first)
    while low < high:
        middle = (low + high) // 2
        if called.first[middle] + called.last[middle] < start + end:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def describe_neighbour(
    row: Row, called: Neighbours, gene: int, step: int, start: int, end: int, edge: int
) -> None:
    """Fill a NEIGHBOUR. The search begins at `gene`, and `step` is -1 upstream or 1 downstream."""
    if 0 <= gene < len(called.first) and called.last[gene] == end and called.is_sense[gene]:
        gene += step  # the candidate's own ORF
    is_present = 0 <= gene < len(called.first) and step * (edge - called.first[gene]) >= 0
    if step < 0:
        gap = start - (called.last[gene] if is_present else edge)
    else:
        gap = (called.first[gene] if is_present else edge) - end
    is_tandem = is_present and called.is_sense[gene]
    row.gap = np.arcsinh(min(max(gap, -_FAR), _FAR) / _CLOSE)
    row.tandem = is_tandem
    row.opposed = is_present and not is_tandem
    if is_present:
        row.length = np.log((called.last[gene] - called.first[gene]) / _USUAL_LENGTH)
    row.overlap = min(max(-gap / (end - start), 0.0), 1.0)
    row.tandem_gap = is_tandem * row.gap
    row.coupled = is_tandem and (gap == -4 or gap == -1)  # ATGA and TAATG


@inline
def describe_neighbourhood(
    row: Row, called: Neighbours, gene: int, centre: int, first: int, last: int
) -> None:
    """Fill a NEIGHBOURHOOD. `gene` is near `centre`, in a piece from `first` to `last`."""
    first, last = max(centre - _REACH, first), min(centre + _REACH, last)
    while gene > 0 and called.first[gene - 1] + called.last[gene - 1] >= 2 * first:
        gene -= 1
    genes, short, sense, covered = _PRIOR_GENES, 0, 0, 0
    while gene < len(called.first) and called.first[gene] + called.last[gene] < 2 * last:
        length = called.last[gene] - called.first[gene]
        short += length < _SHORT_GENE
        sense += 1 if called.is_sense[gene] else -1
        genes, covered, gene = genes + 1, covered + length, gene + 1
    row.short_genes = short / genes
    row.same_strand = sense / genes
    row.density = (covered + _USUAL_DENSITY * _PRIOR_BASES) / (last - first + _PRIOR_BASES)
