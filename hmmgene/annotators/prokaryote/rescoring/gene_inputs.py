"""What the gene network sees of each ORF, from the start that the lattice likes best."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, strand_bounds
from hmmgene.annotators.prokaryote.rescoring.homologs import Library
from hmmgene.annotators.prokaryote.rescoring.input_rows import InputRow, Row, Rows
from hmmgene.annotators.prokaryote.rescoring.neighbours import (
    NEIGHBOUR,
    NEIGHBOURHOOD,
    describe_neighbour,
    describe_neighbourhood,
    genes_before,
)
from hmmgene.annotators.prokaryote.rescoring.proteins import (
    ALPHABET,
    LONGEST_READ,
    Peptides,
    ProteinNetwork,
    peptides,
)
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_marks import (
    MARKS,
    Tallies,
    describe_start,
    tallies_for,
)
from hmmgene.annotators.prokaryote.scoring.content import span_content
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.starts import TERMS
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import UNKNOWN, A, Bases, C, G, T
from hmmgene.sequence.genetic_codes import CODONS

_BASE_KINDS = ("gc1", "gc2", "gc3", "purine1", "purine2", "purine3", "t2", "known")

# Log-odds of coding for each base, over the ORF's first LONGEST_READ codons unless stated.
_RATES = InputRow(
    "whole",
    "own_frame",
    "own_class",  # without the classes for foreign genes
    "other_frames",  # the better of the two on this strand
    "antisense",  # the best of the three
    "upstream",  # the best frame before the start, which codes if this is a piece of a gene
    "downstream",
)
GENE_INPUTS = InputRow(
    "log_odds",  # the lattice's
    "clipped_log_odds",
    "score",
    "content",
    "protein",  # the protein network's log-odds
    "homolog",  # the score of the best match in the library of small proteins
    "strong_homolog",
    "membrane_helix",
    "log_length",
    "shortness",
    "start_share",  # of the ORF's probability
    "open_start",
    "open_end",
    "stop_taa",
    "stop_tag",
    "gc",  # of the piece's class
    "local_gc",  # less that
    "piece_length",
    "is_fragment",
    rate=_RATES,
    term=TERMS,
    share=_BASE_KINDS,
    upstream=NEIGHBOUR,
    downstream=NEIGHBOUR,
    around=NEIGHBOURHOOD,
    marks=MARKS,
)

_SURE, _SURE_ENOUGH = 1e-6, 4.0  # limits of the lattice's probability, and of its log-odds
_EVEN_SCORE, _SMALL_SCORE = 7.0, 5.0  # nats at which a lone gene has even odds; nats of noise
_SHORT_GENE = 150  # bases
_PLAINLY_CODING, _GLANCE = 60.0, 90  # with this content in nats, so many bases are read
_FLANK = 66  # bases before the start and after the stop, within the layout's padding
_LOCAL_REACH = 375  # bases on each side of the ORF's centre that give the local GC content
_LONG_PIECE = 20_000  # bases; longer pieces all look alike
_FRAGMENT = 10_000  # the network learned about shorter pieces from metagenomes only
_CHANCE_MATCH, _SURE_MATCH = 35, 70  # scores that unrelated peptides often reach, and seldom
_HELIX = 17  # residues that span a membrane
_IS_HYDROPHOBIC = np.isin(list(ALPHABET), list("AFILMVW")).astype(np.int64)
_TAA, _TAG = CODONS.index("TAA"), CODONS.index("TAG")


def _base_kinds() -> Weights:
    """(SYMBOLS, _BASE_KINDS): whether each triplet is of each kind."""
    bases = np.indices((4, 4, 4)).reshape(3, 64)
    kinds = [*np.isin(bases, (C, G)), *np.isin(bases, (A, G)), bases[1] == T, np.ones(64)]
    return np.pad(np.transpose(kinds), [(0, 1), (0, 0)]).astype(np.float32, order="C")


_IS_OF_KIND = _base_kinds()


def gene_inputs(
    shortlist: Shortlist, scorer: Scorer, proteins: ProteinNetwork, library: Library
) -> Weights:
    """(ORFs, GENE_INPUTS)."""
    best = shortlist.orfs.best
    genes = shortlist.found.take(best)
    read = peptides(shortlist.layout, genes, scorer.code, LONGEST_READ)
    protein_odds = proteins(read, scorer.gc[shortlist.group[best]])
    matches = library.best_scores(read, genes)
    rows, matrix = GENE_INPUTS.zeros(len(best))
    tallies = tallies_for(scorer.code)
    _describe(
        shortlist,
        read,
        protein_odds,
        matches,
        tallies,
        scorer.mixed,
        _IS_OF_KIND,
        rows,
    )
    return matrix


@inline
def _count_kinds(codons: NDArray[np.uint8], start: int, end: int, kinds: Weights) -> lanes.Lanes:
    total = lanes.spread(0.0)
    for position in range(start, end - 2, 3):
        total += lanes.load(kinds, codons[np.uint64(position)])
    return total


@inline
def _gc_content(bases: Bases, start: int, end: int, usual: float) -> float:
    strong = known = 0
    for position in range(start, end):
        base = bases[np.uint64(position)]
        strong += (base == C) | (base == G)
        known += base != UNKNOWN
    return (strong + usual) / (known + 1)


@inline
def _best_frame(shortlist: Shortlist, piece: int, start: int, length: int, shifts: tuple) -> float:
    """The highest rate among spans that begin at these shifts from `start`."""
    codons, table, priors = shortlist.layout.codons, shortlist.table, shortlist.priors
    best = -np.inf
    for shift in shifts:
        first = start + shift
        best = max(best, span_content(codons, table, priors, piece, first, first + length)[0])
    return best / length


@inline
def _describe_rates(row: Row, shortlist: Shortlist, index: int) -> None:
    codons, found = shortlist.layout.codons, shortlist.found
    start, end, piece = found.start[index], found.end[index], found.piece[index]
    is_plain = shortlist.content[index] > _PLAINLY_CODING
    read = min(end - start, _GLANCE if is_plain else 3 * LONGEST_READ)
    edges = found.edges[index]
    row.whole = shortlist.content[index] / (end - start)
    best, own = span_content(codons, shortlist.table, shortlist.priors, piece, start, start + read)
    row.own_frame, row.own_class = best / read, own / read
    row.other_frames = _best_frame(shortlist, piece, start, read, (-1, 1))
    row.antisense = _best_frame(shortlist, piece, len(codons) - start - read, read, (-1, 0, 1))
    if not edges & OPEN_START and not is_plain:
        row.upstream = _best_frame(shortlist, piece, start - _FLANK, _FLANK, (-1, 0, 1))
    if not edges & OPEN_END and not is_plain:
        row.downstream = _best_frame(shortlist, piece, end, _FLANK, (-1, 0, 1))


@inline
def _most_hydrophobic(read: Peptides, orf: int) -> int:
    """The most hydrophobic residues in any window that could span a membrane."""
    first = read.starts[orf]
    count = most = 0
    for position in range(first, read.ends[orf]):
        count += _IS_HYDROPHOBIC[read.residues[np.uint64(position)]]
        if position - _HELIX >= first:
            count -= _IS_HYDROPHOBIC[read.residues[np.uint64(position - _HELIX)]]
        most = max(most, count)
    return most


@kernel
def _describe(
    shortlist: Shortlist,
    read: Peptides,
    protein_odds: Weights,
    matches: Weights,
    tallies: Tallies,
    mixed: bool,
    kinds: Weights,
    rows: Rows,
) -> None:
    layout, found, orfs, called = (
        shortlist.layout,
        shortlist.found,
        shortlist.orfs,
        shortlist.called,
    )
    codons = layout.codons
    for orf, index in enumerate(orfs.best):
        row, total = rows[orf], orfs.total[orf]
        start, end, edges = found.start[index], found.end[index], found.edges[index]
        first, last = strand_bounds(layout, found.piece[index], start >= len(codons) // 2)
        centre = (start + end) // 2

        row.log_odds = np.log((total + _SURE) / (1 + _SURE - min(total, 1.0)))
        row.clipped_log_odds = min(max(row.log_odds, -_SURE_ENOUGH), _SURE_ENOUGH)
        row.score = np.arcsinh((shortlist.score[index] - _EVEN_SCORE) / _SMALL_SCORE)
        row.content = np.arcsinh(shortlist.content[index] / _SMALL_SCORE)
        _describe_rates(row.rate, shortlist, index)
        row.log_length, row.shortness = np.log(end - start), _SHORT_GENE / (end - start)
        row.start_share = shortlist.probability[index] / total

        row.protein = protein_odds[orf]
        row.homolog = min(max(matches[orf], _CHANCE_MATCH), _SURE_MATCH) - _CHANCE_MATCH
        row.strong_homolog = np.log(max(matches[orf] / _SURE_MATCH, 1.0))
        row.membrane_helix = _most_hydrophobic(read, orf)

        row.open_start, row.open_end = edges & OPEN_START != 0, edges & OPEN_END != 0
        if not edges & OPEN_START:
            describe_start(row.marks, layout.bases, codons, start, tallies)
            for term in range(len(row.term)):
                row.term[term] = shortlist.start_terms[index, term]
        row.stop_taa, row.stop_tag = codons[end - 3] == _TAA, codons[end - 3] == _TAG

        row.gc = shortlist.gc[shortlist.group[index]]
        low, high = max(centre - _LOCAL_REACH, first), min(centre + _LOCAL_REACH, last)
        row.local_gc = _gc_content(layout.bases, low, high, row.gc) - row.gc
        counts = _count_kinds(codons, start, min(end, start + 3 * LONGEST_READ), kinds)
        lanes.store(row.share, 0, counts / lanes.spread(lanes.largest(counts) + 1))
        for position in range(3):  # the first three kinds are GC contents
            row.share[position] -= row.gc

        row.piece_length = np.log(min(last - first, _LONG_PIECE))
        row.is_fragment = mixed or last - first < _FRAGMENT
        gene = genes_before(called, start, end)
        describe_neighbour(row.upstream, called, gene - 1, -1, start, end, first)
        describe_neighbour(row.downstream, called, gene, 1, start, end, last)
        describe_neighbourhood(row.around, called, gene, centre, first, last)
