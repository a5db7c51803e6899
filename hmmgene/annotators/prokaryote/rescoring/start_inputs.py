"""What the start network sees of each rival start codon."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_START, Orfs, strand_bounds
from hmmgene.annotators.prokaryote.rescoring.input_rows import InputRow, Rows
from hmmgene.annotators.prokaryote.rescoring.neighbours import (
    NEIGHBOUR,
    describe_neighbour,
    genes_before,
)
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_marks import (
    MARKS,
    Tallies,
    describe_start,
    tallies_for,
)
from hmmgene.annotators.prokaryote.scoring.content import span_content
from hmmgene.annotators.prokaryote.scoring.starts import TERMS
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.genetic_codes import GeneticCode

# "The favourite" is the start of the same ORF that the lattice likes best.
START_INPUTS = InputRow(
    "log_share",  # of its ORF's probability
    "extra_content",  # beyond the favourite's
    "extra_spacing_score",  # what the neighbours add to its score, beyond the favourite's
    "extra_length",
    "length_ratio",
    "content_before",  # log-odds of coding in a window before the start
    "content_after",
    "content_later",
    "follows_rival",  # another start codon lies directly upstream
    "precedes_rival",
    "nearness_upstream",  # of the next rival on that side
    "nearness_downstream",
    "content_rate",  # of the favourite
    "gc",
    term=TERMS,
    upstream=NEIGHBOUR,
    marks=MARKS,
)

_LIKELY_GENE = (
    0.02  # if its start codons together are less likely, a gene keeps the lattice's start
)
_BEFORE, _AFTER, _LATER = (-33, 3), (0, 36), (30, 96)  # windows, in bases from the start
_MOST_SPACING = 8.0  # nats
_SMALL_CONTENT, _SMALL_LENGTH = 3, 30  # differences are compressed beyond these nats and bases


def start_inputs(shortlist: Shortlist, code: GeneticCode) -> tuple[Indices, Weights]:
    """The start codons of likely genes that have several, and (those starts, START_INPUTS)."""
    rivals = _rival_starts(shortlist.found.edges, shortlist.probability, shortlist.orfs)
    rows, matrix = START_INPUTS.zeros(len(rivals))
    if len(rivals):
        _describe(shortlist, rivals, tallies_for(code), rows)
    return rivals, matrix


@kernel
def _rival_starts(edges: NDArray[np.uint8], probability: Floats, orfs: Orfs) -> Indices:
    start_codons, together = np.zeros(len(orfs.total), np.int64), np.zeros(len(orfs.total))
    for index, orf in enumerate(orfs.number):
        if not edges[index] & OPEN_START:
            start_codons[orf] += 1
            together[orf] += probability[index]
    rivals, count = np.empty(len(edges), np.int64), 0
    for index in range(len(edges)):
        orf = orfs.number[index]
        is_contested = start_codons[orf] > 1 and together[orf] > _LIKELY_GENE
        rivals[count] = index
        count += is_contested and not edges[index] & OPEN_START
    return rivals[:count]


@kernel
def _describe(shortlist: Shortlist, rivals: Indices, tallies: Tallies, rows: Rows) -> None:
    layout, found, orfs, called = (
        shortlist.layout,
        shortlist.found,
        shortlist.orfs,
        shortlist.called,
    )
    content, score, probability = shortlist.content, shortlist.score, shortlist.probability
    table, priors, terms = shortlist.table, shortlist.priors, shortlist.start_terms
    codons = layout.codons
    for number, index in enumerate(rivals):
        row, orf = rows[number], orfs.number[index]
        start, end, piece = found.start[index], found.end[index], found.piece[index]
        favourite = orfs.best[orf]
        length, favourite_length = end - start, end - found.start[favourite]

        row.log_share = np.log(probability[index] / orfs.total[orf])
        row.extra_content = np.arcsinh((content[index] - content[favourite]) / _SMALL_CONTENT)
        spacing = np.log(probability[index] / probability[favourite])
        spacing -= score[index] - score[favourite]
        row.extra_spacing_score = min(max(spacing, -_MOST_SPACING), _MOST_SPACING)
        row.extra_length = np.arcsinh((length - favourite_length) / _SMALL_LENGTH)
        row.length_ratio = np.log(length / favourite_length)
        row.content_rate = content[favourite] / favourite_length
        row.gc = shortlist.gc[shortlist.group[index]]
        for term in range(terms.shape[1]):
            row.term[term] = terms[index, term]

        row.content_before, _ = span_content(
            codons, table, priors, piece, start + _BEFORE[0], start + _BEFORE[1]
        )
        row.content_after, _ = span_content(
            codons, table, priors, piece, start + _AFTER[0], min(start + _AFTER[1], end)
        )
        row.content_later, _ = span_content(
            codons, table, priors, piece, start + _LATER[0], min(start + _LATER[1], end)
        )

        if number + 1 < len(rivals) and found.end[rivals[number + 1]] == end:
            codons_apart = (start - found.start[rivals[number + 1]]) // 3
            row.follows_rival, row.nearness_upstream = codons_apart == 1, 1 / np.sqrt(codons_apart)
        if number > 0 and found.end[rivals[number - 1]] == end:
            codons_apart = (found.start[rivals[number - 1]] - start) // 3
            row.precedes_rival = codons_apart == 1
            row.nearness_downstream = 1 / np.sqrt(codons_apart)

        edge, _ = strand_bounds(layout, piece, start >= len(codons) // 2)
        gene = genes_before(called, start, end) - 1
        describe_neighbour(row.upstream, called, gene, -1, start, end, edge)
        describe_start(row.marks, layout.bases, codons, start, tallies)
