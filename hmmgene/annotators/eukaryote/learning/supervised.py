"""A model from known genes: its tables are counted, and its network is adapted."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.finder import MOST_CHUNKS_AT_ONCE, Finder
from hmmgene.annotators.eukaryote.learning.counting import Prior, count, estimate, gc_bounds
from hmmgene.annotators.eukaryote.learning.examples import Example, leading
from hmmgene.annotators.eukaryote.learning.fitting import (
    Lesson,
    Schedule,
    fit_network,
    fragmented,
    prepare_lesson,
)
from hmmgene.annotators.eukaryote.learning.folds import fold_tables, split_off
from hmmgene.annotators.eukaryote.learning.labelling import GeneCaller, labelled
from hmmgene.annotators.eukaryote.learning.outcomes import Outcomes
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.annotators.eukaryote.network.network import Network
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence.intervals import as_intervals, overlapping

log = logging.getLogger("hmmgene")

_COMPLETE = 0.8  # share of the obvious genes that a complete annotation has
_OBVIOUS_LENGTH, _BASES_FOR_COVERAGE = 900, 3_000_000
_FILLING_ROUNDS, _BASES_FOR_FILLING = 2, 12_000_000
_FRAGMENTED_SHARE = 0.1
_EPOCHS, _RATE, _DECAY = 2, 0.0006, 0.1


def supervised_model(
    examples: Sequence[Example], start: Model, threads: int, caller: GeneCaller
) -> tuple[Model, dict[str, Any]]:
    """`start` has the genetic code and the repeats already. `caller` fills a partial annotation."""
    prior, bounds = Prior.like(start.tables), gc_bounds(examples)
    tables, tables_without = fold_tables(examples, bounds, prior)
    coverage = _coverage(examples, replace(start, tables=tables), threads)
    if coverage < _COMPLETE:
        log.info(
            "the annotation has about %.0f%% of the genes; predicting the rest", 100 * coverage
        )
        sample = leading(examples, _BASES_FOR_FILLING)
        for _ in range(_FILLING_ROUNDS):
            filled, _ = labelled(sample, replace(start, tables=tables), threads, caller)
            tables = estimate(count(filled, bounds), bounds, prior)
        filled, _ = labelled(examples, replace(start, tables=tables), threads, caller)
        tables, tables_without = fold_tables(filled, bounds, prior)
        examples = [_with_guesses_unclear(*pair) for pair in zip(examples, filled, strict=True)]

    learned, set_aside = split_off(list(zip(examples, tables_without, strict=True)))
    network = adapted_network(start.network, lessons_of(learned, start, threads), threads)
    model, accuracy = calibrated(replace(start, tables=tables, network=network), set_aside, threads)
    report = {
        "share_of_genes_annotated": round(coverage, 2),
        "accuracy_on_genes_set_aside": accuracy,
    }
    return model, report


def lessons_of(
    examples: Sequence[tuple[Example, Tables]], model: Model, threads: int
) -> list[Lesson]:
    """Each example comes with the tables that were counted without it."""
    code, distinct = model.genetic_code, {id(tables): tables for _, tables in examples}
    finders = {key: Finder(replace(model, tables=tables)) for key, tables in distinct.items()}
    grammars = {key: GeneGrammar(tables, code) for key, tables in distinct.items()}

    def lesson(index: int) -> Lesson:
        (example, tables), rng = examples[index], np.random.default_rng(index)
        if rng.random() < _FRAGMENTED_SHARE:
            example = fragmented(example, rng)
        return prepare_lesson(example, finders[id(tables)], grammars[id(tables)])

    return list(ordered_map(lesson, range(len(examples)), min(threads, MOST_CHUNKS_AT_ONCE)))


def adapted_network(start: Network, lessons: Sequence[Lesson], threads: int) -> Network:
    """More lessons mean more steps, so few leave the network nearly as it was."""
    schedule = Schedule(_EPOCHS * len(lessons) // 2, 2, _RATE, _DECAY)
    return fit_network(start, lessons, schedule, threads)


def calibrated(
    model: Model, set_aside: Sequence[tuple[Example, Tables]], threads: int
) -> tuple[Model, dict[str, float]]:
    """The model with its calibration fitted to those examples, and its accuracy on them."""
    outcomes = Outcomes()
    for example, tables in set_aside:
        outcomes.add(example, Finder(replace(model, tables=tables)), threads)
    calibration = outcomes.calibration(model.calibration)
    return replace(model, calibration=calibration), outcomes.accuracy(calibration)


def _coverage(examples: Sequence[Example], model: Model, threads: int) -> float:
    """The share of long, confidently predicted genes that touch an annotated one."""
    sample = leading(examples, _BASES_FOR_COVERAGE)
    guesses, _ = labelled([example.unlabelled() for example in sample], model, threads)
    is_known: list[bool] = []
    for example, guess in zip(sample, guesses, strict=True):
        obvious = as_intervals([g.span for g in guess.genes if g.coding_length >= _OBVIOUS_LENGTH])
        annotated = np.concatenate([example.gene_spans, example.unclear])
        is_known += overlapping(obvious[:, 0], obvious[:, 1], annotated).tolist()
    return sum(is_known) / len(is_known) if is_known else 1.0


def _with_guesses_unclear(example: Example, filled: Example) -> Example:
    """Predicted genes add to the tables, but the network is neither taught nor blamed for them."""
    known = {gene.span for gene in example.genes}
    guessed = as_intervals([gene.span for gene in filled.genes if gene.span not in known])
    return example._replace(unclear=np.concatenate([filled.unclear, guessed]))
