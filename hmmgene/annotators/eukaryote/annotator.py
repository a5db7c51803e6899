"""Spliced genes and coding tracks for a sample."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.genes import called_genes, coding_tracks
from hmmgene.annotators.eukaryote.learning.examples import is_soft_masked
from hmmgene.annotators.eukaryote.learning.model_check import warn_of_misfit
from hmmgene.annotators.eukaryote.learning.sample import read_sample
from hmmgene.annotators.eukaryote.learning.self_training import model_from_sequence
from hmmgene.annotators.eukaryote.model import GENERAL, Model, load_model
from hmmgene.features import Annotation, Annotator
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.pieces import Mask


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> Annotator:
    mask = read_mask(options.mask, [sequences])
    if options.model:
        model, name = (
            _named_model(options.model, sequences, options.code, mask, threads),
            options.model,
        )
    else:
        model, name = model_from_sequence(
            read_sample([sequences], mask), options.code, None, threads
        )
    if model.soft_masked is None:
        model = replace(model, soft_masked=is_soft_masked(sequences))
    return GeneFinder(Finder(model, mask, options.closed_ends), name, options)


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
    def __init__(self, finder: Finder, name: str, options: GeneOptions) -> None:
        self.finder, self.options, self._name = finder, options, name

    def model_bytes(self) -> bytes:
        return self.finder.model.to_bytes()

    def summary(self) -> dict[str, Any]:
        return {"model": self._name, "genetic_code": self.finder.model.genetic_code}

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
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
