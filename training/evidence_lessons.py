"""Annotated stretches, each with several libraries of evidence, as the networks learn from them."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import stack
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.scoring import Described, describe, favoured_sites
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.genes import mean_probability
from hmmgene.annotators.eukaryote.learning.labelling import from_sequence_alone
from hmmgene.compute.arrays import Floats
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.evidence.hints import DEPTH_STEP, HINT, MOST_DEPTH, Coverage, Hints, Kind
from hmmgene.io.evidence.sample import Evidence, read_evidence
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.intervals import as_intervals, covered_lengths, overlapping
from training import evidence_simulation as simulation
from training.evidence_simulation import Gene, Generator, Spans, Strand

_DECISIVE = 100.0  # a score that no parse can afford to ignore
_FEWEST_FILTERED = 3  # reads that an assembler, or a user's filter, asks for
_PROTHINT_TRIM = 15  # bases that ProtHint takes off each end of a protein's exon


class Part(NamedTuple):
    folder: str
    bases: int  # to learn from
    stretch: int  # bases that one step of training sees: about a hundred genes
    libraries: int  # for each stretch


class Mistake(NamedTuple):
    gene: Gene
    confidence: float  # the mean probability of its exons


@dataclass
class Stretch:
    contigs: Contigs  # one contig
    genes: list[Gene]  # wholly inside it
    unclear: Spans  # genes that are cut short or faulty
    junctions: Hints | None  # real ones

    @functools.cached_property
    def chains(self) -> set[tuple[object, ...]]:
        return {(gene.strand, *isoform) for gene in self.genes for isoform in gene.isoforms}


@dataclass
class Lesson:
    stretch: Stretch
    finder: Finder
    evidence: Evidence
    described: Described
    # Added to the candidates' scores, `hidden` takes out genes that overlap a longer one, and
    # `clamp` then leaves only the parses that agree with the annotation.
    hidden: Floats
    clamp: Floats


def stretches(data: Path, part: Part) -> Iterator[Stretch]:
    folder = data / part.folder
    sequences = open_sequences(folder / "genome.fa.gz")
    real = folder / "SJ.out.tab"
    junctions = read_evidence([real], [sequences]).hints if real.exists() else {}
    isoforms = defaultdict(list)
    for transcript in read_annotation(folder / "reference.gff3.gz").transcripts:
        isoforms[transcript.contig, transcript.gene_id].append(transcript)
    whole = Contigs.join(sequences.batches(lower_case=True))
    places = [
        (index, start)
        for index, length in enumerate(whole.lengths.tolist())
        for start in range(0, length - part.stretch + 1, part.stretch)
    ]
    chosen = np.linspace(0, len(places) - 1, min(part.bases // part.stretch, len(places)))
    for index, start in (places[round(place)] for place in chosen):
        name, end = whole.names[index], start + part.stretch
        span = slice(whole.offsets[index] + start, whole.offsets[index] + end)
        lower_case = None if whole.lower_case is None else whole.lower_case[span].copy()
        contigs = Contigs.from_arrays([name], [whole.bases[span]])
        stretch = Stretch(replace(contigs, lower_case=lower_case), [], [], None)
        for (contig, _), own in isoforms.items():
            low, high = min(each.start for each in own), max(each.end for each in own)
            if contig != name or high <= start or low >= end:
                continue
            is_faulty = any(each.partial_left or each.partial_right or each.pseudo for each in own)
            if is_faulty or low < start or high > end:
                stretch.unclear.append((low - start, high - start))
            else:
                chains = {tuple((e.start - start, e.end - start) for e in t.exons) for t in own}
                stretch.genes.append(Gene(own[0].strand, [list(each) for each in sorted(chains)]))
        if name in junctions:
            hints = junctions[name]
            stretch.junctions = hints[(hints["start"] >= start) & (hints["end"] <= end)]
            stretch.junctions["start"] -= start
            stretch.junctions["end"] -= start
        if stretch.genes:
            yield stretch


def lessons(stretch: Stretch, finder: Finder, libraries: int, rng: Generator) -> list[Lesson]:
    """The finder runs once, favouring the sites of all the libraries."""
    strands = {strand: Strand(stretch.contigs.bases, strand) for strand in (1, -1)}
    mistakes = _mistakes(stretch, finder)
    expressed = _with_mistakes(stretch.genes, mistakes, rng.uniform(0.05, 0.45), rng)
    rnas = simulation.transcriptome(expressed, strands, stretch.junctions, rng)
    evidence = [_library(stretch, strands, rnas, mistakes, rng) for _ in range(libraries)]
    placed = [PlacedEvidence(each, stretch.contigs) for each in evidence]
    candidates = finder.candidates(stretch.contigs, 1, stack(list(map(favoured_sites, placed))))
    if candidates is None:
        return []
    described = [describe(finder, candidates, each) for each in placed]
    return [
        Lesson(stretch, finder, library, each, *_constraints(stretch, each.candidates.exons))
        for library, each in zip(evidence, described, strict=True)
    ]


def _mistakes(stretch: Stretch, finder: Finder) -> list[Mistake]:
    """The finder's whole genes that the annotation lacks."""
    found = []
    for gene in from_sequence_alone(finder, stretch.contigs, []):
        call = gene.transcripts[0]
        exons = [exon[:2] for exon in call.exons]
        if not (call.partial_left or call.partial_right or (call.strand, *exons) in stretch.chains):
            found.append(Mistake(Gene(call.strand, [exons]), mean_probability(call)))
    return found


def _with_mistakes(
    genes: Sequence[Gene], mistakes: Sequence[Mistake], share: float, rng: Generator
) -> list[Gene]:
    """Real evidence shares some of the finder's mistakes, as aligners follow the same signals.

    It shares confident ones most, as many of those are the annotation's. Each takes the place of
    the genes that it overlaps.
    """
    chosen = [gene for gene, confidence in mistakes if rng.random() < share * confidence]
    spans = as_intervals([_span(gene) for gene in genes])
    is_lost = overlapping(spans[:, 0], spans[:, 1], as_intervals([_span(gene) for gene in chosen]))
    return [gene for gene, lost in zip(genes, is_lost, strict=True) if not lost] + chosen


def _library(
    stretch: Stretch,
    strands: dict[int, Strand],
    rnas: Sequence[simulation.Rna],
    mistakes: Sequence[Mistake],
    rng: Generator,
) -> Evidence:
    """A random mixture of the kinds, depths and qualities of evidence that users bring."""
    name, parts, coverage = stretch.contigs.names[0], [np.zeros(0, HINT)], {}
    has_rna, is_junk = rng.random() < 0.82, rng.random() < 0.12
    if has_rna:
        junctions, depth = _rna_library(stretch, strands, rnas, rng)
        parts.append(junctions)
        coverage = {} if depth is None else {name: depth}
    if rng.random() < (0.35 if has_rna else 0.3 if is_junk else 1):
        conserved = _with_mistakes(stretch.genes, mistakes, rng.uniform(0.25, 0.95), rng)
        parts.append(_protein_library(conserved, strands, rng))
    if is_junk:
        exons = sum(len(gene.isoforms[0]) for gene in stretch.genes)
        parts.append(simulation.junk_junctions(strands, int(exons * rng.lognormal(0.7, 1)), rng))
    return Evidence({name: np.concatenate(parts)}, coverage)


def _rna_library(
    stretch: Stretch, strands: dict[int, Strand], rnas: Sequence[simulation.Rna], rng: Generator
) -> tuple[Hints, Coverage | None]:
    share = 1.0 if rng.random() < 0.5 else 10 ** rng.uniform(-2.5, 0)
    has_depth = rng.random() < (0.35 if stretch.junctions is not None else 0.6)
    junctions, depth = simulation.sequenced(rnas, strands, share, rng)
    if stretch.junctions is not None:
        junctions = stretch.junctions.copy()
        junctions["count"] = rng.binomial(junctions["count"].astype(np.int64), share)
        junctions = junctions[junctions["count"] > 0]
        _cover_anchors(depth, junctions)
    leak = 1 if rng.random() < 0.5 else rng.uniform(0, 0.04)  # the reads of the other strand
    scale = rng.uniform(2, 20) if rng.random() < 0.12 else 1  # many libraries together
    depth = np.minimum(scale * (depth + np.rint(leak * depth[::-1])), MOST_DEPTH).astype(np.uint16)
    junctions["count"] = np.rint(junctions["count"] * scale)
    if rng.random() < 0.15:
        junctions = junctions[junctions["count"] >= _FEWEST_FILTERED]
        depth[depth < _FEWEST_FILTERED] = 0
    if rng.random() < 0.08:  # a file without counts
        junctions["count"] = 1
    if has_depth and rng.random() < 0.05:  # an aligner that does not splice
        junctions = junctions[:0]
    return junctions, depth if has_depth else None


def _cover_anchors(depth: Coverage, junctions: Hints) -> None:
    """The reads across real junctions lie on the bases beside them, whatever was simulated."""
    reads, side = np.minimum(junctions["count"], MOST_DEPTH), (junctions["strand"] < 0).astype(int)
    for step in range(5):
        before, after = (
            junctions["start"] // DEPTH_STEP - step,
            junctions["end"] // DEPTH_STEP + 1 + step,
        )
        for points in (before, after):
            at = side, np.clip(points, 0, depth.shape[1] - 1)
            np.maximum.at(depth, at, np.ceil(reads * (1 - step / 5)).astype(np.uint16))


def _protein_library(genes: Sequence[Gene], strands: dict[int, Strand], rng: Generator) -> Hints:
    hints = simulation.aligned_proteins(genes, strands, rng)
    if rng.random() < 0.2:  # as ProtHint writes them
        hints = hints[hints["identity"] > 0.4]
        hints["identity"] = 0.6
        is_exon = hints["kind"] == Kind.PROTEIN_EXON
        hints["start"][is_exon] += _PROTHINT_TRIM
        hints["end"][is_exon] -= _PROTHINT_TRIM
        hints = hints[(hints["start"] < hints["end"]) & (~is_exon | (rng.random() < 0.6))]
    return hints


def _constraints(stretch: Stretch, exons: Exons) -> tuple[Floats, Floats]:
    """Any isoform will do. A gene that no parse can have exactly may be parsed in any way."""
    ends = exons.reverse, exons.phase, exons.left_is_spliced, exons.right_is_spliced
    keys = zip(*(column.tolist() for column in (exons.start, exons.end, *ends)), strict=True)
    row_of = {key: row for row, key in enumerate(keys)}
    spans = as_intervals([_span(gene) for gene in stretch.genes])
    sizes = spans[:, 1] - spans[:, 0]
    clashes = (spans[:, :1] < spans[:, 1]) & (spans[:, 1:] > spans[:, 0]) & (sizes[:, None] < sizes)
    is_hidden = np.count_nonzero(clashes, axis=1) > 0

    is_right, required = np.zeros((2, len(exons.start)), np.bool_)
    unclear = list(stretch.unclear)
    for gene in (gene for gene, hidden in zip(stretch.genes, is_hidden, strict=True) if not hidden):
        isoforms = [{row_of.get(key, -1) for key in _keys(c, gene.strand)} for c in gene.isoforms]
        if not (possible := [rows for rows in isoforms if -1 not in rows]):
            unclear.append(_span(gene))
            continue
        longest = max(possible, key=len)
        is_right[list(set.union(*possible))] = True
        required[list(set.intersection(*possible) or longest)] = True
    bounds = np.column_stack([exons.start, exons.end])
    in_hidden = 2 * covered_lengths(bounds, spans[is_hidden]) > exons.end - exons.start
    is_allowed = is_right | overlapping(exons.start, exons.end, as_intervals(unclear))
    hidden = np.where(in_hidden & ~is_right, -np.inf, 0)
    return hidden, np.where(is_allowed, _DECISIVE * required, -np.inf)


def _span(gene: Gene) -> tuple[int, int]:
    return min(each[0][0] for each in gene.isoforms), max(each[-1][1] for each in gene.isoforms)


def _keys(coding: Spans, strand: int) -> Iterator[tuple[object, ...]]:
    phase = 0
    for index in range(len(coding))[::strand]:
        start, end = coding[index]
        yield start, end, strand < 0, phase, index > 0, index < len(coding) - 1
        phase = (phase - (end - start)) % 3
