"""`hmmgene train --mode eukaryote`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hmmgene.annotators.eukaryote.evidence.guided import gene_caller
from hmmgene.annotators.eukaryote.learning.labelling import GeneCaller, from_sequence_alone
from hmmgene.annotators.eukaryote.learning.reference import read_reference
from hmmgene.annotators.eukaryote.learning.sample import read_sample
from hmmgene.annotators.eukaryote.learning.self_training import closest_start, model_from_sequence
from hmmgene.annotators.eukaryote.learning.supervised import supervised_model
from hmmgene.annotators.eukaryote.model import load_model
from hmmgene.annotators.eukaryote.sequence.pieces import SHORTEST_PIECE
from hmmgene.errors import InputError
from hmmgene.features import Trained
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.evidence.sample import read_evidence
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions


def train(
    samples: Sequence[Sequences], annotation: Path | None, options: GeneOptions, threads: int
) -> Trained:
    """Starts from `options.model` alone if there is one, and else from the closest stored model."""
    mask = read_mask(options.mask, samples)
    caller: GeneCaller = from_sequence_alone
    if options.hints:
        caller = gene_caller(read_evidence(options.hints, samples))
    start = None
    if options.model:
        start = replace(load_model(options.model), soft_masked=None), options.model
    reference = read_reference(samples, annotation, options.code, mask) if annotation else None
    sample = read_sample(samples, mask)
    if not sample.examples:
        cause = f"no stretch of {SHORTEST_PIECE} known bases: nothing to train on"
        raise InputError(sample.name, cause)

    if reference is None:
        model, name = model_from_sequence(sample, options.code, start, threads, caller)
        report = {"model": name, "genetic_code": model.genetic_code, **model.origin}
        return Trained(model.to_bytes(), report)

    genes = reference.report["genes_kept"]
    model, name = start or closest_start(sample.examples)[:2]
    logging.getLogger("hmmgene").info("training on %d genes, starting from %s", genes, name)
    model = replace(
        sample.fitted(model),
        genetic_code=reference.genetic_code,
        origin={"method": "supervised", "genes": genes},
    )
    del sample  # up to 100 Mb, and no longer needed
    model, report = supervised_model(reference.examples, model, threads, caller)
    head = {"genetic_code": model.genetic_code, "started_from": name}
    return Trained(model.to_bytes(), head | reference.report | report)
