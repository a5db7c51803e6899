"""A model from the genome alone, by calling genes and counting the tables from them in turn."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.learning import stored
from hmmgene.annotators.eukaryote.learning.counting import Prior, count, estimate, gc_bounds
from hmmgene.annotators.eukaryote.learning.examples import Example, leading
from hmmgene.annotators.eukaryote.learning.folds import fold_tables
from hmmgene.annotators.eukaryote.learning.health import Health
from hmmgene.annotators.eukaryote.learning.labelling import (
    GeneCaller,
    from_sequence_alone,
    labelled,
)
from hmmgene.annotators.eukaryote.learning.open_frames import detect_code, first_tables
from hmmgene.annotators.eukaryote.learning.sample import Sample
from hmmgene.annotators.eukaryote.learning.supervised import adapted_network, lessons_of
from hmmgene.annotators.eukaryote.model import GENERAL, Model, load_model
from hmmgene.errors import InputError

log = logging.getLogger("hmmgene")

SELF_TRAINED = "self-trained"
FEWEST_BASES = 100_000
# The bases that each round reads. Where genes are sparse it reads more, to see as many of them.
_TRIAL_ROUNDS = 600_000, 600_000
_ROUNDS = 1_000_000, 1_500_000, 3_000_000, 12_000_000
_USUAL_BASES_PER_GENE, _MOST_STRETCHING = 10_000, 4
_BASES_FOR_OPEN_FRAMES = 3_000_000
# These use any evidence, and also adapt the network: on so many bases, if there are enough.
_LATE_ROUNDS, _BASES_FOR_NETWORK, _FEWEST_EXAMPLES_FOR_NETWORK = 2, 3_000_000, 5


class Attempt(NamedTuple):
    model: Model
    health: Health  # of the last round's calls


def model_from_sequence(
    sample: Sample,
    code: int | None,
    start: tuple[Model, str] | None,
    threads: int,
    caller: GeneCaller = from_sequence_alone,
) -> tuple[Model, str]:
    """A model and its name: SELF_TRAINED, or that of a start that was best left as it is."""
    examples, bases = sample.examples, sum(example.size for example in sample.examples)
    model, name, is_same_species = (*start, False) if start else closest_start(examples)
    if code is None and bases >= FEWEST_BASES and model.genetic_code == 1:
        code = detect_code(examples)
    model = replace(sample.fitted(model), genetic_code=code or model.genetic_code)
    # A sample of a mammal has too few genes to improve on tables that were counted from real ones.
    if is_same_species and model.tables.is_sparse:
        log.info(
            "%s: the sequence is like that of the stored model %s; using it", sample.name, name
        )
        return model, name
    if bases < FEWEST_BASES:
        cause = f"{bases:,} bases are too few for self-training ({FEWEST_BASES:,} needed)"
        log.warning("%s: %s; using the stored model %s", sample.name, cause, name)
        return model, name

    log.info("%s: self-training", sample.name)
    faults = []
    for trial in trials(examples, model, threads):
        adapted, health = _rounds(
            examples, trial.model, model, _ROUNDS, threads, caller, trial.health
        )
        if health.fault is None:
            log.info("%s: self-training found %s", sample.name, health)
            return replace(
                adapted, origin={"method": SELF_TRAINED, **health.report()}
            ), SELF_TRAINED
        faults.append(f"{health.fault} ({health})")
    return _without_self_training(sample, model, name, faults[0], threads), name


def closest_start(examples: Sequence[Example]) -> tuple[Model, str, bool]:
    """The stored model to start from, its name, and whether it seems to be of this very species.

    Between species, composition says little about genes. The sparse genomes of vertebrates are
    the exception, and they gain most from a network that knows them.
    """
    for name, misfit in stored.similar_species(examples).items():
        model = load_model(name)
        is_same_species = misfit <= stored.tolerated_misfit(model.tables)
        if is_same_species or model.tables.is_sparse:
            return model, name, is_same_species
    return load_model(GENERAL), GENERAL, False


def trials(examples: Sequence[Example], start: Model, threads: int) -> list[Attempt]:
    """Short runs from the start's own tables and from the long open frames, the better first.

    The first can miss a genome of extreme composition, and the second one with short exons.
    """
    sample = leading(examples, _BASES_FOR_OPEN_FRAMES)
    tables = first_tables(sample, start.genetic_code, gc_bounds(sample), Prior.like(start.tables))
    attempts = [
        _rounds(examples, model, start, _TRIAL_ROUNDS, threads, None, None)
        for model in (start, replace(start, tables=tables))
    ]
    return sorted(attempts, key=lambda attempt: -attempt.health.sure_share)


def _rounds(
    examples: Sequence[Example],
    model: Model,
    start: Model,
    sizes: Sequence[int],
    threads: int,
    caller: GeneCaller | None,
    health: Health | None,
) -> Attempt:
    """Call and count in turn. A trial has no `caller`, and no `health` from a round before."""
    prior, rest = Prior.like(start.tables), list(examples)
    for number, size in enumerate(sizes):
        bases_per_gene = (
            health.bases / max(health.genes, 1) if health else start.tables.bases_per_gene
        )
        stretching = np.clip(bases_per_gene / _USUAL_BASES_PER_GENE, 1, _MOST_STRETCHING)
        sample = leading(rest, int(size * stretching))
        # Each round goes on where the last stopped, so that its mistakes cannot confirm themselves.
        rest = [*rest[len(sample) :], *sample]
        is_late = caller is not None and len(sizes) - number <= _LATE_ROUNDS
        own_caller = caller if caller and is_late else from_sequence_alone
        found, health = labelled(sample, model, threads, own_caller)
        if is_late and len(found) >= _FEWEST_EXAMPLES_FOR_NETWORK:
            tables, tables_without = fold_tables(found, gc_bounds(found), prior)
            taught = leading(found, int(_BASES_FOR_NETWORK * stretching))
            lessons = lessons_of(list(zip(taught, tables_without, strict=False)), model, threads)
            network = adapted_network(model.network, lessons, threads)
            model = replace(model, tables=tables, network=network)
        else:
            bounds = gc_bounds(found)
            model = replace(model, tables=estimate(count(found, bounds), bounds, prior))
    assert health is not None
    return Attempt(model, health)


def _without_self_training(
    sample: Sample, start: Model, name: str, fault: str, threads: int
) -> Model:
    """The start as it is, unless it too calls many doubtful genes. Calling few is no junk."""
    _, health = labelled(leading(sample.examples, _BASES_FOR_OPEN_FRAMES), start, threads)
    if health.is_junk:
        advice = "check --code and --mode, or train with --annotation or --hints"
        cause = f"self-training failed: {fault}; the stored model {name} does no better ({health})"
        raise InputError(sample.name, f"{cause}; {advice}")
    log.warning("%s: self-training failed: %s; using the stored model %s", sample.name, fault, name)
    return start
