"""A rough, fast reading of the coding stretches in a window, and of how they sit together.

Prokaryotes pack whole genes tightly, behind ribosome-binding sites. Eukaryotes leave wide gaps,
and their exons begin and end without start and stop codons. That holds across species far better
than word frequencies do, and it needs no trained gene finder.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import A, Bases, G
from hmmgene.sequence.genetic_codes import CODONS, UNKNOWN_CODON
from hmmgene.sequence.strands import Strands

Codons = NDArray[np.uint8]

LONGEST_WINDOW = 5000
PADDING = 48  # room for the signals around a stretch at the window's edge

RESIDUE_CODES = 32  # the next power of two after the amino acids and a stop
PEPTIDES = RESIDUE_CODES**3
GC_CLASS_EDGES = np.arange(0.26, 0.72, 0.04)  # each class has its own scores of codons
LENGTH_EDGES = np.array([150, 300, 600, 1200, 2400])
# The first bins of a gap between genes on one strand hold the coupled stop and start, as in ATGA.
TANDEM_EDGES = np.array([-4, 0, 20, 45, 70, 120, 250, 500, 1000])
OPPOSED_EDGES = np.array([0, 100, 300, 700])
OVERRUN_EDGES = np.array([9, 30, 90])  # bases from the last coding-like codon to the next stop

_LEAST_SCORE = 7.0  # nats; random sequence reaches it about once in 10 kb
_MOST_STRETCHES = 256
_MOST_OVERLAP = 45
_START_REACH = 60  # bases on either side of where the coding-like codons begin
_NEITHER = 3  # the type of a codon that is no start, or no stop
_START_PRIORS = np.array([0.0, -1.5, -2.0])


def _types(*codons: str) -> Indices:
    types = np.full(UNKNOWN_CODON + 1, _NEITHER)
    types[[CODONS.index(codon) for codon in codons]] = range(len(codons))
    return types


_START_TYPE, _STOP_TYPE = _types("ATG", "GTG", "TTG"), _types("TAA", "TAG", "TGA")


def _hexamers(*choices: str) -> Flags:
    """For each pair of consecutive codons, whether each base is among that place's choices."""
    is_match = np.zeros((UNKNOWN_CODON + 1, UNKNOWN_CODON + 1), np.bool_)
    for word in map("".join, product(*choices)):
        is_match[CODONS.index(word[:3]), CODONS.index(word[3:])] = True
    return is_match


# Introns begin and branch at these words, just past one exon and just before the next.
_IS_DONOR = _hexamers("G", "T", "AG", "ACT", "G", "T")
_IS_BRANCH_POINT = _hexamers("AGT", "C", "T", "AG", "A", "CT")
_SIGNAL_REACH = 36  # bases from a stretch's end
_SHINE_DALGARNO = np.array([A, A, G, G, A, G, G], np.uint8)
_NEAREST_MOTIF, _FARTHEST_MOTIF = 11, 18  # from the motif's first base to the start codon

# Where each tally begins in a contig's row.
GENES, CODING_BASES, CODING_SCORE, PEPTIDE_SCORE, REPEATED_RESIDUES, ADENINE_AT_MINUS_3 = range(6)
DONORS, BRANCH_POINTS = 6, 7
LENGTHS = 8
START_TYPES = LENGTHS + len(LENGTH_EDGES) + 1  # ATG, GTG, TTG, none
MOTIF_LENGTHS = START_TYPES + 4  # the longest match to the Shine-Dalgarno sequence: 0 to 7
STOP_TYPES = MOTIF_LENGTHS + 8
OVERRUNS = STOP_TYPES + 3
TANDEM_GAPS = OVERRUNS + len(OVERRUN_EDGES) + 1
OPPOSED_GAPS = TANDEM_GAPS + len(TANDEM_EDGES) + 1
CODON_USAGE = OPPOSED_GAPS + len(OPPOSED_EDGES) + 1
TALLIES = CODON_USAGE + UNKNOWN_CODON + 1


@kernel
def tally_genes(
    strands: Strands,
    owners: Indices,
    gc_classes: Indices,
    codon_scores: Weights,
    peptide_scores: Weights,
    residues: Codons,
    tallies: Weights,
) -> None:
    """Add the genes of each window to the row `owners[window]` of `tallies`.

    Shapes: codon_scores (GC classes, 65), peptide_scores (PEPTIDES,), residues (65,),
    tallies (contigs, TALLIES).
    """
    size = len(strands.bases)
    spans = np.empty((_MOST_STRETCHES, 2), np.int64)  # on their own strand
    scores = np.empty(_MOST_STRETCHES, np.float32)
    genes = np.empty((_MOST_STRETCHES, 3), np.int64)  # forward start, forward end, is reverse
    for window in range(len(owners)):
        first, last = strands.starts[window], strands.ends[window]
        table, row = codon_scores[gc_classes[window]], tallies[owners[window]]
        count = _find_stretches(strands.codons, first, last, table, spans, scores, 0)
        count = _find_stretches(
            strands.codons, size - last, size - first, table, spans, scores, count
        )
        kept = 0
        for _ in range(count):
            best = _take_best(scores, count)
            start, end = spans[best, 0], spans[best, 1]
            is_reverse = start >= size // 2
            left, right = (size - end, size - start) if is_reverse else (start, end)
            if _is_free(genes, kept, left, right):
                _tally_content(strands.codons, start, end, table, peptide_scores, residues, row)
                _tally_splice_signals(strands.codons, start, end, row)
                start = _tally_start(strands.bases, strands.codons, start, end, table, row)
                end = _tally_stop(strands.codons, end, row)
                left, right = (size - end, size - start) if is_reverse else (start, end)
                _insert(genes, kept, left, right, is_reverse)
                kept += 1
        _tally_gaps(genes, kept, row)


@inline
def _find_stretches(
    codons: Codons,
    first: int,
    last: int,
    table: Weights,
    spans: Indices,
    scores: Weights,
    count: int,
) -> int:
    """Append the highest-scoring runs of codons in three frames, and return the new count."""
    zero = np.float32(0)
    for frame in range(3):
        total, best, best_end = zero, zero, first
        # The padding's unknown codons end the last run.
        for position in range(first + frame, last + 3, 3):
            total = max(total + table[codons[np.uint64(position)]], zero)
            best_end = position + 3 if total > best else best_end
            best = max(best, total)
            if (best >= _LEAST_SCORE) & (total == 0) and count < _MOST_STRETCHES:
                spans[count, 0] = _run_start(codons, best_end, table, best)
                spans[count, 1], scores[count] = best_end, best
                count += 1
            best = best if total > 0 else zero
    return count


@inline
def _run_start(codons: Codons, end: int, table: Weights, score: np.float32) -> int:
    """Walking back is cheaper than noting the start of every run that comes to nothing."""
    start, total = end, np.float32(0)
    while total < score - 0.01 and codons[start - 3] != UNKNOWN_CODON:
        start -= 3
        total += table[codons[np.uint64(start)]]
    return start


@inline
def _take_best(scores: Weights, count: int) -> int:
    best = 0
    for index in range(count):
        best = index if scores[index] > scores[best] else best
    scores[best] = -1
    return best


@inline
def _is_free(genes: Indices, count: int, left: int, right: int) -> bool:
    overlap = 0
    for gene in range(count):
        overlap = max(overlap, min(right, genes[gene, 1]) - max(left, genes[gene, 0]))
    return overlap <= min(_MOST_OVERLAP, (right - left) // 2)


@inline
def _insert(genes: Indices, count: int, left: int, right: int, is_reverse: bool) -> None:
    while count and genes[count - 1, 0] > left:
        for column in range(3):
            genes[count, column] = genes[count - 1, column]
        count -= 1
    genes[count, 0], genes[count, 1], genes[count, 2] = left, right, is_reverse


@inline
def _bin(edges: Indices, value: int) -> int:
    index = 0
    for edge in edges:
        index += value >= edge
    return index


@inline
def _tally_content(
    codons: Codons,
    start: int,
    end: int,
    table: Weights,
    peptide_scores: Weights,
    residues: Codons,
    row: Weights,
) -> None:
    score, peptide_score, repeats = np.float32(0), np.float32(0), 0
    peptide = PEPTIDES - 1  # the last three residues, of which none is read yet
    for position in range(start, end, 3):
        codon = codons[np.uint64(position)]
        row[np.uint64(CODON_USAGE + codon)] += 1
        score += table[codon]
        repeats += residues[codon] == peptide % RESIDUE_CODES
        peptide = (peptide * RESIDUE_CODES + residues[codon]) & (PEPTIDES - 1)
        peptide_score += peptide_scores[np.uint64(peptide)]
    row[PEPTIDE_SCORE] += peptide_score
    row[GENES] += 1
    row[CODING_BASES] += end - start
    row[CODING_SCORE] += score
    row[REPEATED_RESIDUES] += repeats
    row[LENGTHS + _bin(LENGTH_EDGES, end - start)] += 1


@inline
def _tally_splice_signals(codons: Codons, start: int, end: int, row: Weights) -> None:
    has_donor = has_branch_point = False
    for offset in range(-_SIGNAL_REACH, _SIGNAL_REACH // 2):
        has_donor |= _IS_DONOR[codons[end + offset], codons[end + offset + 3]]
        has_branch_point |= _IS_BRANCH_POINT[codons[start + offset], codons[start + offset + 3]]
    row[DONORS] += has_donor
    row[BRANCH_POINTS] += has_branch_point


@inline
def _motif_length(bases: Bases, start: int) -> int:
    longest = 0
    for origin in range(start - _FARTHEST_MOTIF, start - _NEAREST_MOTIF + 1):
        run = 0
        for offset in range(len(_SHINE_DALGARNO)):
            run = run + 1 if bases[origin + offset] == _SHINE_DALGARNO[offset] else 0
            longest = max(longest, run)
    return longest


@inline
def _tally_start(
    bases: Bases, codons: Codons, start: int, end: int, table: Weights, row: Weights
) -> int:
    """The likeliest start codon near the stretch's beginning, or else that beginning."""
    chosen, kind, motif = start, _NEITHER, 0
    best, content = -np.inf, 0.0
    position = min(start + _START_REACH, end - 3)
    while position >= start - 3 * _START_REACH:
        codon = codons[position]
        if codon == UNKNOWN_CODON and kind == _NEITHER:
            return start  # the gene runs off the window, so its start says nothing
        if codon == UNKNOWN_CODON or _STOP_TYPE[codon] != _NEITHER:
            break
        content += table[codon]
        index = _START_TYPE[codon]
        if index != _NEITHER:
            length = _motif_length(bases, position)
            score = content / 2 + _START_PRIORS[index] + 1.5 * max(length - 3, 0)
            if score > best:
                chosen, kind, motif, best = position, index, length, score
        position -= 3
    row[START_TYPES + kind] += 1
    if kind != _NEITHER:
        row[MOTIF_LENGTHS + motif] += 1
        row[ADENINE_AT_MINUS_3] += bases[chosen - 3] == A
    return chosen


@inline
def _tally_stop(codons: Codons, end: int, row: Weights) -> int:
    """The end of the next stop codon in frame, or else of the window."""
    position = end
    while codons[position] != UNKNOWN_CODON:
        kind = _STOP_TYPE[codons[position]]
        if kind != _NEITHER:
            row[STOP_TYPES + kind] += 1
            row[OVERRUNS + _bin(OVERRUN_EDGES, position - end)] += 1
            return position + 3
        position += 3
    return position


@inline
def _tally_gaps(genes: Indices, count: int, row: Weights) -> None:
    for gene in range(1, count):
        gap = genes[gene, 0] - genes[gene - 1, 1]
        if genes[gene, 2] == genes[gene - 1, 2]:
            row[TANDEM_GAPS + _bin(TANDEM_EDGES, gap)] += 1
        else:
            row[OPPOSED_GAPS + _bin(OPPOSED_EDGES, gap)] += 1
