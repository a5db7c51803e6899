"""`hmmgene train --mode cpg`: a model from known regions, or from the sequence alone."""

import logging
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hmmgene.annotators.cpg import choice
from hmmgene.annotators.cpg.calling import LEAST_CPGS
from hmmgene.annotators.cpg.composition import (
    SAMPLE_BASES,
    Composition,
    leading_batches,
    measure_composition,
    training_sample,
)
from hmmgene.annotators.cpg.fitting import fit_model
from hmmgene.annotators.cpg.model import HUMAN, IslandModel, load_model
from hmmgene.annotators.cpg.steps import Steps, find_steps
from hmmgene.compute.arrays import Weights
from hmmgene.errors import InputError
from hmmgene.features import Trained
from hmmgene.io.annotations.bed_rows import read_bed, require_shared_contigs
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import CpgOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.intervals import Intervals, covered_lengths, merge_intervals, runs_of

_LEAST_BASES = 100_000  # a user who asks for it may train on less than the choice of model would
_LABELLED_BASES = 150_000_000
_LONGEST_EMPTY_CONTIG = 1_000_000  # a longer one without regions was probably not surveyed
_LEAST_REGIONS = 5
_LEAST_OUTSIDE_STEPS = 200


def train(
    samples: list[Sequences], annotation: Path | None, options: CpgOptions, threads: int
) -> Trained:
    if annotation is None:
        model = _train_alone(samples, threads)
    else:
        model = _train_on_regions(samples, annotation, threads)
    if options.threshold is not None:
        model = model.replace(threshold=options.threshold)
    report = {**model.provenance, "threshold": model.threshold, "least_ratio": model.least_ratio}
    return Trained(model.to_bytes(), report)


def self_train(batches: list[Contigs], composition: Composition, threads: int) -> IslandModel:
    """If no islands stand out in the sequence, the model says that there are none."""
    from hmmgene.annotators.cpg.unsupervised import guess_labels

    sample = training_sample(batches)
    steps = find_steps(sample, threads)
    provenance = {"labels": "model-labelled", "bases": len(sample.bases)}
    if np.count_nonzero(steps.lengths) >= _LEAST_OUTSIDE_STEPS:
        labels = guess_labels(steps, composition.background_ratio, threads)
        if labels.sum() >= _LEAST_REGIONS * LEAST_CPGS and _has_outside(steps, labels):
            return _finish(fit_model(steps, labels, threads), composition, provenance)
    return _finish(load_model(HUMAN).replace(has_islands=False), composition, provenance)


def _train_alone(samples: list[Sequences], threads: int) -> IslandModel:
    share = SAMPLE_BASES // len(samples)
    batches = [batch for sample in samples for batch in leading_batches(sample.batches(), share)]
    composition = measure_composition(batches, {})
    if composition.bases < _LEAST_BASES:
        needed = f"{_LEAST_BASES:,}"
        cause = f"{composition.bases:,} known bases are too few to train on; give {needed} or more"
        raise InputError(samples[0].name, cause)
    model = self_train(batches, composition, threads)
    if not model.has_islands:
        raise InputError(samples[0].name, "no CpG-rich regions stand out to train on")
    if composition.background_ratio >= choice.UNDEPLETED:
        message = "%s has no CpG depletion: the model will find CpG-rich regions, not true islands"
        logging.getLogger("hmmgene").warning(message, samples[0].name)
    return model


def _train_on_regions(samples: list[Sequences], path: Path, threads: int) -> IslandModel:
    regions = {name: merge_intervals(rows) for name, rows in read_bed(path).items()}
    if not regions:
        raise InputError(path, "has no regions")
    batches = leading_batches(_surveyed(samples, regions, path), _LABELLED_BASES)
    composition = measure_composition(batches, {})
    contigs = Contigs.join(batches)
    intervals = np.concatenate(
        [
            regions[name] + offset
            for name, offset in zip(contigs.names, contigs.offsets, strict=False)
            if name in regions
        ]
    )
    steps = find_steps(contigs, threads)
    labels = covered_share(steps, intervals)
    usable = int((np.diff(np.searchsorted(steps.positions, intervals)) >= LEAST_CPGS).sum())
    if usable < _LEAST_REGIONS:
        cause = f"{usable} regions hold {LEAST_CPGS} CpGs or more; training needs {_LEAST_REGIONS}"
        raise InputError(path, cause)
    if not _has_outside(steps, labels):
        raise InputError(path, "the regions leave too little other sequence to learn from")
    provenance = {"labels": "known regions", "regions": len(intervals), "bases": len(contigs.bases)}
    return _finish(fit_model(steps, labels, threads), composition, provenance)


def _surveyed(
    samples: list[Sequences], regions: Mapping[str, Intervals], path: Path
) -> Iterator[Contigs]:
    """The contigs that have regions, and the short ones in the same batches."""
    strangers: list[str] = []
    matched = False
    for batch in chain.from_iterable(sample.batches() for sample in samples):
        is_kept = batch.lengths <= _LONGEST_EMPTY_CONTIG
        for index, (name, length) in enumerate(zip(batch.names, batch.lengths, strict=True)):
            if name in regions:
                if (end := regions[name][-1, 1]) > length:
                    cause = f"a region ends at {end:,}, but {name} has {length:,} bases"
                    raise InputError(path, cause)
                is_kept[index] = matched = True
        strangers = strangers or batch.names
        if not regions.keys().isdisjoint(batch.names):
            yield Contigs.join(batch.part(first, last) for first, last in runs_of(is_kept))
    if not matched:
        require_shared_contigs(path, regions, samples[0].name, strangers)


def covered_share(steps: Steps, intervals: Intervals) -> Weights:
    """How much of each step lies in the intervals."""
    spans = np.column_stack([steps.positions + 1, steps.positions + 1 + steps.lengths])
    return (covered_lengths(spans, intervals) / np.maximum(steps.lengths, 1)).astype(np.float32)


def _has_outside(steps: Steps, labels: Weights) -> bool:
    return int(np.sum((labels < 0.5) & (steps.lengths > 0))) >= _LEAST_OUTSIDE_STEPS


def _finish(
    model: IslandModel, composition: Composition, provenance: dict[str, Any]
) -> IslandModel:
    measured = composition.as_json()
    provenance |= {name: measured[name] for name in ("gc", "cpg_ratio", "background_ratio")}
    return model.replace(least_ratio=choice.least_ratio(composition), provenance=provenance)
