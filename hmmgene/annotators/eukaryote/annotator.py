"""Spliced genes and coding tracks for a sample."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from hmmgene.annotators.eukaryote.evidence.guided import GuidedFinder, gene_caller
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.genes import called_genes, coding_tracks
from hmmgene.annotators.eukaryote.learning.examples import is_soft_masked
from hmmgene.annotators.eukaryote.learning.labelling import from_sequence_alone
from hmmgene.annotators.eukaryote.learning.model_check import warn_of_misfit
from hmmgene.annotators.eukaryote.learning.sample import read_sample
from hmmgene.annotators.eukaryote.learning.self_training import model_from_sequence
from hmmgene.annotators.eukaryote.model import GENERAL, Model, load_model
from hmmgene.features import Annotation, Annotator
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.evidence.sample import Evidence, read_evidence
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.pieces import Mask


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> Annotator:
    mask = read_mask(options.mask, [sequences])
    evidence = read_evidence(options.hints, [sequences]) if options.hints else None
    if options.model:
        name = options.model
        model = _named_model(name, sequences, options.code, mask, threads)
    else:
        caller = gene_caller(evidence) if evidence else from_sequence_alone
        sample = read_sample([sequences], mask)
        model, name = model_from_sequence(sample, options.code, None, threads, caller)
    if model.soft_masked is None:
        model = replace(model, soft_masked=is_soft_masked(sequences))
    return GeneFinder(Finder(model, mask, options.closed_ends), name, options, evidence)


def _named_model(
    name: str, sequences: Sequences, code: int | None, mask: Mask | None, threads: int
) -> Model:
    model = load_model(name)
    if name != GENERAL and code not in (None, model.genetic_code):
        message = "%s was trained with genetic code %d, not %d"
        logging.getLogger("hmmgene").warning(message, name, model.genetic_code, code)
    model = replace(model, genetic_code=code or model.genetic_code)
    # A model that has settled the masking was prepared for this sample, and checked then.
    if name != GENERAL and model.soft_masked is None:
        warn_of_misfit(model, name, sequences, mask, threads)
    return model


class GeneFinder:
    def __init__(
        self, finder: Finder, name: str, options: GeneOptions, evidence: Evidence | None = None
    ) -> None:
        self.finder, self.options, self._name, self._evidence = finder, options, name, evidence

    def model_bytes(self) -> bytes:
        return self.finder.model.to_bytes()

    def summary(self) -> dict[str, Any]:
        summary = {"model": self._name, "genetic_code": self.finder.model.genetic_code}
        return summary | ({"evidence": {"files": self._evidence.files}} if self._evidence else {})

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        if self._evidence:
            guided = GuidedFinder(self.finder, self._evidence)
            return guided.annotate(contigs, self.options, tracks=tracks, threads=threads)
        model, candidates = self.finder.model, self.finder.candidates(contigs, threads)
        if candidates is None:
            return Annotation(
                contigs, [], coding_tracks(contigs, None, np.zeros(0)) if tracks else {}
            )
        exons, (calls, posteriors) = candidates.exons, self.finder.decode(candidates, None, threads)
        genes = called_genes(
            contigs, exons, calls, model.calibration, model.genetic_code, self.options
        )
        coding = coding_tracks(contigs, exons, posteriors.exons) if tracks else {}
        return Annotation(contigs, genes, coding)
