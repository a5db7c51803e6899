"""From weighed candidates to genes in contig coordinates."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.calling.placing import placed
from hmmgene.annotators.prokaryote.candidates.orfs import (
    OPEN_END,
    OPEN_START,
    Candidates,
    Orfs,
    spell,
)
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.rescoring.start_marks import SHINE_DALGARNO, match_shine_dalgarno
from hmmgene.annotators.prokaryote.scoring.parsing import CONTENT_WEIGHT
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.features import Gene, Start
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import CODONS, UNKNOWN_CODON, GeneticCode
from hmmgene.sequence.layout import Layout

# Probabilities are those of being listed by an annotation, and annotations leave real genes out,
# the smallest most of all. So by default a whole gene needs less than even odds.
PARTIAL_THRESHOLD, DEFAULT_THRESHOLD, SMALL_THRESHOLD = 0.5, 0.45, 0.26
SMALL_GENE = 153  # bases; a shorter gene's protein has under 50 residues
LEAST_LISTED = 0.01  # probability of an alternative start or gene

_SHORTEST_MATCH = 4  # bases of a ribosome-binding site
_LETTERS = np.frombuffer(b"ACGTN", np.uint8).copy()
_METHIONINE = ord("M")
_START_CODONS = np.array([*CODONS, None])
# By first letter and length
_MOTIFS = np.array([[SHINE_DALGARNO[i : i + n] or None for n in range(8)] for i in range(7)])


class Calls(NamedTuple):
    """The listed ORFs of one reading, with their copies in the flanks of circles."""

    best: Indices  # each one's likeliest candidate in the reading's parse
    found: Candidates  # those candidates
    contig: Indices
    probability: Floats
    genes: list[Gene | None]  # without IDs; None for a copy
    is_called: Flags  # False for those that are only listed as alternatives


def call_genes(contigs: Contigs, layout: Layout, reading: Reading, options: GeneOptions) -> Calls:
    """Genes above the threshold, and with `alternatives` also the uncalled ones worth listing."""
    parse, orfs = reading.parse, reading.parse.orfs()
    thresholds = PARTIAL_THRESHOLD, DEFAULT_THRESHOLD, SMALL_THRESHOLD
    if options.threshold is not None:
        thresholds = (float(options.threshold),) * 3
    best, is_called, probability, start_probability, coding_score, start_score = _listed(
        parse.found,
        parse.probability,
        parse.content,
        parse.start_terms,
        orfs,
        thresholds,
        options.alternatives,
        options.min_length,
    )
    found = parse.found.take(best)
    place = placed(contigs, layout, found)
    strand, partial_left, partial_right, codon, letter, matched, spacer = _ends(layout, found)
    genes: list[Gene | None] = list(
        map(
            Gene,
            [""] * len(best),
            [contigs.names[contig] for contig in place.contig.tolist()],
            place.start.tolist(),
            place.end.tolist(),
            strand.tolist(),
            probability.tolist(),
            start_probability.tolist(),
            partial_left.tolist(),
            partial_right.tolist(),
            _START_CODONS[codon].tolist(),
            _MOTIFS[letter, matched].tolist(),
            [bases or None for bases in spacer.tolist()],
            [reading.code] * len(best),
            coding_score.tolist(),
            start_score.tolist(),
            *_sequences(layout, found, reading.scorer.code, options.stop_symbol),
        )
    )
    for copy in (~place.valid).nonzero()[0].tolist():
        genes[copy] = None
    if options.alternatives:
        lengths = contigs.lengths[place.contig].tolist()
        for gene, chosen, called, length in zip(
            genes, best, is_called.tolist(), lengths, strict=True
        ):
            if gene:
                gene.called = called
                others = _other_starts(layout, reading, orfs, chosen, gene, length)
                gene.alternative_starts = tuple(sorted(others, key=lambda s: -s.probability))
    return Calls(best, found, place.contig, probability, genes, is_called)


def _other_starts(
    layout: Layout, reading: Reading, orfs: Orfs, chosen: int, gene: Gene, contig_length: int
) -> Iterable[Start]:
    found, orf = reading.parse.found, orfs.number[chosen]
    for index in range(*np.searchsorted(orfs.number, [orf, orf + 1])):
        share = float(reading.parse.probability[index]) / gene.probability
        if index != chosen and share >= LEAST_LISTED and not found.edges[index] & OPEN_START:
            length = int(found.end[index] - found.start[index])
            position = gene.end - length if gene.strand == 1 else gene.start + length
            position += contig_length if position < 0 else 0
            yield Start(position, CODONS[layout.codons[found.start[index]]], share)


def _sequences(
    layout: Layout, found: Candidates, code: GeneticCode, stop_symbol: bool
) -> tuple[list[str], list[str]]:
    """Each gene's bases, and its protein."""
    bases, base_bounds, residues, bounds, ends = _spell_genes(
        layout, found, _LETTERS, _residue_letters(code), stop_symbol
    )
    return _cut(bases, base_bounds, base_bounds[1:]), _cut(residues, bounds, ends)


def _cut(text: NDArray[np.uint8], starts: Indices, ends: Indices) -> list[str]:
    whole = str(text.data, "ascii")
    return [whole[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=False)]


@functools.cache
def _residue_letters(code: GeneticCode) -> NDArray[np.uint8]:
    return np.frombuffer(code.residues.encode(), np.uint8).copy()


@kernel
def _spell_genes(
    layout: Layout,
    found: Candidates,
    base_letters: NDArray[np.uint8],
    residue_letters: NDArray[np.uint8],
    stop_symbol: bool,
) -> tuple:
    """All bases and their offsets; all residues, their offsets, and where each protein ends."""
    count = len(found.end)
    lengths, codons, ends = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    for gene in range(count):
        lengths[gene] = found.end[gene] - found.start[gene]
        codons[gene] = lengths[gene] // 3
    bases, base_offsets = spell(layout.bases, found.start, lengths, 1, base_letters)
    residues, offsets = spell(layout.codons, found.start, codons, 3, residue_letters)
    for gene in range(count):
        if not found.edges[gene] & OPEN_START:
            residues[offsets[gene]] = _METHIONINE
        has_stop = not found.edges[gene] & OPEN_END
        ends[gene] = offsets[gene + 1] - (has_stop and not stop_symbol)
    return bases, base_offsets, residues, offsets, ends


@kernel
def _listed(
    found: Candidates,
    probability: Floats,
    content: Weights,
    start_terms: Weights,
    orfs: Orfs,
    thresholds: tuple[float, float, float],
    alternatives: bool,
    min_length: int,
) -> tuple[Indices, Flags, Floats, Floats, Floats, Floats]:
    """The best candidates of the ORFs to list, whether each is called, and Gene's two
    probabilities and two scores. `thresholds` are for partial, usual and small genes."""
    is_called = np.empty(len(orfs.best), np.bool_)
    listed, numbers, count = np.empty(len(orfs.best), np.int64), np.zeros((4, len(orfs.best))), 0
    for orf, best in enumerate(orfs.best):
        length, is_partial = found.end[best] - found.start[best], found.edges[best] != 0
        threshold = thresholds[0 if is_partial else 2 if length < SMALL_GENE else 1]
        is_called[count] = orfs.total[orf] > threshold
        is_listed = is_called[count] or (alternatives and orfs.total[orf] > LEAST_LISTED)
        if is_listed and (is_partial or length >= min_length):
            listed[count] = best
            numbers[0, count] = min(orfs.total[orf], 1.0)
            numbers[1, count] = probability[best] / orfs.total[orf]
            numbers[2, count] = CONTENT_WEIGHT * content[best]
            for term in start_terms[best]:
                numbers[3, count] += term
            count += 1
    return (
        listed[:count],
        is_called[:count],
        numbers[0, :count],
        numbers[1, :count],
        numbers[2, :count],
        numbers[3, :count],
    )


@kernel
def _ends(layout: Layout, found: Candidates) -> tuple:
    """Gene's strand, partial flags and start codon, and its `match_shine_dalgarno` or zeros."""
    count = len(found.end)
    strand, codon = np.empty(count, np.int64), np.empty(count, np.int64)
    partial, site = np.empty((2, count), np.bool_), np.zeros((3, count), np.int64)
    for gene, start in enumerate(found.start):
        reverse = int(start >= len(layout.codons) // 2)
        is_open = found.edges[gene] & OPEN_START != 0
        strand[gene] = -1 if reverse else 1
        partial[reverse, gene] = is_open
        partial[1 - reverse, gene] = found.edges[gene] & OPEN_END != 0
        codon[gene] = UNKNOWN_CODON if is_open else layout.codons[start]
        letter, length, spacer = match_shine_dalgarno(layout.bases, start)
        if length >= _SHORTEST_MATCH and not is_open:
            site[0, gene], site[1, gene], site[2, gene] = letter, length, spacer
    return strand, partial[0], partial[1], codon, site[0], site[1], site[2]
