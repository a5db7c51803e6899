"""The finder, guided by evidence. This file shows the whole method, in order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.posteriors import Candidates
from hmmgene.annotators.eukaryote.evidence import isoforms
from hmmgene.annotators.eukaryote.evidence.calibration import stated
from hmmgene.annotators.eukaryote.evidence.nested import Parse, parse_with_nested_genes
from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.scoring import (
    Described,
    describe,
    favoured_sites,
    with_changes,
)
from hmmgene.annotators.eukaryote.evidence.structures import Structure, structures_of
from hmmgene.annotators.eukaryote.evidence.support import add_support, hint_counts
from hmmgene.annotators.eukaryote.evidence.utrs import add_utrs
from hmmgene.annotators.eukaryote.evidence.variants import find_variants
from hmmgene.annotators.eukaryote.evidence.weights import CALIBRATION_TRUST, Weights, stored_weights
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.genes import (
    build_transcript,
    coding_tracks,
    is_wanted,
    numbered,
    repeat_attributes,
)
from hmmgene.annotators.eukaryote.learning.labelling import EVERY_CALL, GeneCaller
from hmmgene.compute.arrays import Indices
from hmmgene.compute.networks import logistic
from hmmgene.features import Annotation, SplicedGene
from hmmgene.io.evidence.sample import Evidence
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs

NESTED_IN = "nested_in"  # the attribute that names the gene in whose intron a gene lies
# In nats. Self-training takes a gene that it misses for no gene, and so learns to miss more.
_TRAINING_BONUS = 1.5


class Decoded(NamedTuple):
    described: Described
    parse: Parse

    @property
    def candidates(self) -> Candidates:
        """Without the scores from evidence."""
        return self.described.candidates


class GuidedFinder:
    def __init__(self, finder: Finder, evidence: Evidence, weights: Weights | None = None) -> None:
        self._finder, self._evidence = finder, evidence
        self._weights = weights or stored_weights()

    def annotate(
        self, contigs: Contigs, options: GeneOptions, *, tracks: bool, threads: int
    ) -> Annotation:
        placed = self.place(contigs)
        if (decoded := self.decode(placed, threads)) is None:
            empty = coding_tracks(contigs, None, np.zeros(0)) if tracks else {}
            return Annotation(contigs, [], empty, counts=hint_counts([], placed))
        genes = self.called_genes(contigs, decoded, options)
        called = structures_of(genes, placed.axis)
        structures = called + self._isoforms(called, placed, decoded, options)
        add_utrs(structures, placed)
        add_support(structures, placed, self._evidence)
        exons, posteriors = decoded.candidates.exons, decoded.parse.exon_posteriors
        coding = coding_tracks(contigs, exons, posteriors) if tracks else {}
        genes = _finished(genes, structures)
        return Annotation(contigs, genes, coding, counts=hint_counts(structures, placed))

    def place(self, contigs: Contigs, origins: Indices | None = None) -> PlacedEvidence:
        """With `origins`, each contig is a slice that begins there in the contig of its name."""
        return PlacedEvidence(self._evidence, contigs, origins)

    def decode(
        self, placed: PlacedEvidence, threads: int = 1, gene_bonus: float = 0
    ) -> Decoded | None:
        """None if no contig could hold an exon. `gene_bonus` is added to each gene's score."""
        candidates = self._finder.candidates(placed.axis.contigs, threads, favoured_sites(placed))
        if candidates is None:
            return None
        described = describe(self._finder, candidates, placed, threads)
        favoured = with_changes(candidates, np.where(described.exons.has_start, gene_bonus, 0.0))
        return self.decode_described(replace(described, candidates=favoured), threads)

    def decode_described(self, described: Described, threads: int = 1) -> Decoded:
        parse = parse_with_nested_genes(self._finder, described, self._weights, threads)
        return Decoded(described, parse)

    def called_genes(
        self, contigs: Contigs, decoded: Decoded, options: GeneOptions
    ) -> list[SplicedGene]:
        """The calls that are likely enough and long enough, each with one transcript and no id."""
        calls, exons, model = decoded.parse.calls, decoded.candidates.exons, self._finder.model
        if not calls:
            return []
        stated_exons, stated_genes = stated(decoded.parse, decoded.described, model.calibration)
        # A model that was calibrated on its species' annotation already knows how often that
        # differs from a likely call, which simulated evidence cannot teach.
        trust = 0 if model.origin.get("method") == "supervised" else CALIBRATION_TRUST
        of_exons = stated_exons.corrected(self._weights.exon_calibration, trust)
        of_genes = stated_genes.corrected(self._weights.gene_calibration, trust).tolist()
        each_calls = np.split(of_exons, np.cumsum([len(call.exons) for call in calls])[:-1])
        genes = []
        for call, own, whole in zip(calls, each_calls, of_genes, strict=True):
            built = build_transcript(contigs, exons, call, own, whole, model.genetic_code, options)
            if is_wanted(built, options):
                genes.append(SplicedGene((built,), repeat_attributes(exons, call)))
        return genes

    def _isoforms(
        self,
        called: list[Structure],
        placed: PlacedEvidence,
        decoded: Decoded,
        options: GeneOptions,
    ) -> list[Structure]:
        if not (variants := find_variants(called, placed, decoded.candidates.pieces)):
            return []
        candidates, posteriors = decoded.described.exons, decoded.parse.exon_posteriors
        inputs = isoforms.variant_inputs(variants, called, placed, candidates, posteriors)
        probabilities = logistic(self._weights.isoforms(inputs)).tolist()
        likely = (
            isoforms.as_isoform(variant, probability, called[variant.called], placed, options)
            for variant, probability in zip(variants, probabilities, strict=True)
            if probability >= isoforms.LEAST_PROBABILITY
        )
        return [isoform for isoform in likely if is_wanted(isoform.transcript, options)]


def gene_caller(evidence: Evidence) -> GeneCaller:
    """For self-training, so that it learns from the genes that the evidence supports."""

    def call(
        finder: Finder, stretches: Contigs, origins: Sequence[tuple[str, int]]
    ) -> list[SplicedGene]:
        guided, (names, starts) = GuidedFinder(finder, evidence), zip(*origins, strict=True)
        placed = guided.place(replace(stretches, names=list(names)), np.array(starts))
        decoded = guided.decode(placed, gene_bonus=_TRAINING_BONUS)
        return guided.called_genes(stretches, decoded, EVERY_CALL) if decoded else []

    return call


def _finished(genes: list[SplicedGene], structures: Sequence[Structure]) -> list[SplicedGene]:
    """The genes with all their transcripts, the likeliest first, in order and named.

    `structures` begins with each gene's called transcript, from left to right.
    """
    host = {}
    outer = structures[0] if structures else None  # the last gene that lies in no other
    for each in structures[1 : len(genes)]:
        if outer and each.contig == outer.contig and each.transcript.start < outer.transcript.end:
            host[each.gene] = outer.gene
        else:
            outer = each

    for gene in genes:
        gene.transcripts = ()
    for each in sorted(structures, key=lambda each: -each.transcript.probability):
        genes[each.gene].transcripts += (each.transcript,)
        each.transcript.number = len(genes[each.gene].transcripts)
    order = sorted(range(len(genes)), key=lambda at: (structures[at].contig, genes[at].start))
    ordered = numbered(genes[index] for index in order)
    for inner, around in host.items():
        genes[inner].attributes[NESTED_IN] = genes[around].id
    return ordered
