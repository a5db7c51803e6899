"""Training the shared network, on the conditional likelihood of known genes.

Every table score that it learns from was counted without that stretch of sequence. Otherwise the
network would trust those scores more than they deserve on new sequence.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.decoding.intron_content import IntronContent
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.learning.examples import Example
from hmmgene.annotators.eukaryote.learning.lessons import (
    Labels,
    Parses,
    parse_loss,
    parses,
    truth_in,
)
from hmmgene.annotators.eukaryote.network.gradients import AtOutputs, backward
from hmmgene.annotators.eukaryote.network.inputs import NetworkInputs
from hmmgene.annotators.eukaryote.network.network import (
    Network,
    forward,
    output,
    signal_rows,
    standard_codons,
)
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.descent import descend
from hmmgene.compute.networks import logistic
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence.dna import UNKNOWN
from hmmgene.sequence.genetic_codes import genetic_code

_CLASSIFYING_WEIGHT = 0.25  # beside the conditional likelihood
_DROPOUT = {"end": 0.2, "exon": 0.08}
_MASK_BANK = 1 << 16  # a few random numbers that slide over the inputs do as well as fresh ones
_FIXED = "end_scaling", "exon_scaling", "bin_scaling"
# Some examples are broken up as a draft assembly is, so that partial genes are learned too.
_SHORTEST_FRAGMENT, _LONGEST_FRAGMENT, _GAP = 1500, 30_000, 100


class Lesson(NamedTuple):
    """One example's candidates, with what is known about them."""

    inputs: NetworkInputs  # with its tables as 16-bit floats
    parses: Parses
    end_labels: Labels
    exon_labels: Labels
    grammar: GeneGrammar
    screen_lengths: Floats
    genetic_code: int


def prepare_lesson(example: Example, finder: Finder, grammar: GeneGrammar) -> Lesson:
    layout, code = example.laid_out(), finder.model.genetic_code
    (exons, inputs), truth = finder.screened(layout), truth_in(layout, example, code)
    tables = {name: getattr(inputs, name) for name in inputs._fields if name.endswith("_table")}
    halved = {name: table.astype(np.float16) for name, table in tables.items()}
    return Lesson(
        inputs._replace(codons=inputs.codons.copy(), **halved),
        parses(layout, exons, truth),
        truth.end_labels(layout.size, inputs.end_position, inputs.end_signal, inputs.end_frame),
        truth.exon_labels(exons),
        grammar,
        finder.model.screen.lengths,
        code,
    )


def fragmented(example: Example, rng: np.random.Generator) -> Example:
    """Broken at random places, by a gap or by the end of a contig."""
    contigs = example.contigs
    spacing = np.exp(rng.uniform(np.log(_SHORTEST_FRAGMENT), np.log(_LONGEST_FRAGMENT)))
    cuts = rng.integers(1, example.size, int(example.size / spacing) + 1)
    bases = contigs.bases.copy()
    for start in cuts[::2]:
        bases[start : start + _GAP] = UNKNOWN
    offsets = np.union1d(contigs.offsets, cuts[1::2])
    blank, linear = [""] * (len(offsets) - 1), np.zeros(len(offsets) - 1, np.bool_)
    broken = replace(
        contigs, names=blank, descriptions=blank, bases=bases, offsets=offsets, circular=linear
    )
    return example._replace(contigs=broken, origins=np.zeros(len(blank), np.int64))


class Schedule(NamedTuple):
    steps: int
    lessons_in_step: int
    rate: float
    decay: float
    # The share of lessons whose codons are swapped for synonyms, which makes the codon motifs
    # learn proteins rather than one species' codon usage.
    recoded_share: float = 0.0


def fit_network(
    start: Network, lessons: Sequence[Lesson], schedule: Schedule, threads: int, seed: int = 0
) -> Network:
    """A lesson that is listed twice is seen twice as often."""
    network, rng = Network._make(part.copy() for part in start), np.random.default_rng(seed)
    trained = [name for name in Network._fields if name not in _FIXED]

    def lesson_gradient(draw: tuple[Lesson, int]) -> Network:
        lesson, own_rng = draw[0], np.random.default_rng(draw[1])
        meanings = standard_codons(lesson.genetic_code)
        if own_rng.random() < schedule.recoded_share:
            meanings = _random_synonyms(own_rng)[meanings]
        return loss_and_gradient(network, lesson, meanings, own_rng)[1]

    def gradients(batch: list[tuple[Lesson, int]]) -> list[Weights]:
        parts = list(ordered_map(lesson_gradient, batch, threads))
        return [sum(getattr(part, name) for part in parts) for name in trained]  # type: ignore[misc]

    def batches() -> Iterator[list[tuple[Lesson, int]]]:
        order = itertools.chain.from_iterable(
            rng.permutation(len(lessons)) for _ in itertools.count()
        )
        while True:
            chosen = itertools.islice(order, schedule.lessons_in_step)
            yield [(lessons[index], int(rng.integers(2**32))) for index in chosen]

    weights = [getattr(network, name) for name in trained]
    descend(
        weights,
        gradients,
        batches(),
        steps=schedule.steps,
        rate=schedule.rate,
        decay=schedule.decay,
    )
    return Network._make(part.astype(np.float16).astype(np.float32) for part in network)


def _random_synonyms(rng: np.random.Generator) -> Indices:
    """A permutation of the triplets that keeps each one's meaning."""
    residues = np.array(list(genetic_code(1).residues))
    synonyms = np.empty(len(residues), np.int64)
    synonyms[np.argsort(residues)] = np.lexsort([rng.random(len(residues)), residues])
    return synonyms


@functools.cache
def _mask_bank(part: str) -> Weights:
    kept = np.random.default_rng(0).random(_MASK_BANK) > _DROPOUT[part]
    return (kept / (1 - _DROPOUT[part])).astype(np.float32)


def loss_and_gradient(
    network: Network, lesson: Lesson, codon_meanings: Indices, rng: np.random.Generator
) -> tuple[float, Network]:
    """Of one lesson, under the dropout that `rng` draws."""
    inputs, known, code = lesson.inputs, lesson.parses, lesson.genetic_code
    masks: dict[str, Weights] = {}

    def dropout(part: str, values: Weights) -> None:
        windows = np.lib.stride_tricks.sliding_window_view(_mask_bank(part), values.shape[1])
        masks[part] = windows[rng.integers(len(windows), size=len(values))]
        values *= masks[part]

    seen = forward(network, inputs, codon_meanings, dropout)
    content = IntronContent.from_scores(inputs.bins, seen.bin_scores)
    changes = content.site_scores(known.sites, code)
    changes[known.places] += seen.exon_scores
    parse = parse_loss(known, changes, lesson.grammar, lesson.screen_lengths + network.lengths)

    by_signal = zip(signal_rows(inputs.end_signal), network.end_classifiers, strict=True)
    end_odds = np.concatenate([output(seen.end_units[rows], own) for rows, own in by_signal])
    end_loss, at_ends = _classifying_loss(end_odds, lesson.end_labels)
    exon_odds = output(seen.second_exon_units, network.exon_classifier)
    exon_loss, at_exons = _classifying_loss(exon_odds, lesson.exon_labels)

    at_scores = parse.at_sites[known.places].astype(np.float32)
    at_bins = content.gradient(known.sites, code, parse.at_sites)
    gradient = Network._make(np.zeros_like(part) for part in network)
    at_outputs = AtOutputs(at_scores, at_bins, at_ends, at_exons)
    backward(network, inputs, codon_meanings, seen, at_outputs, masks, gradient)
    gradient.lengths[:] = parse.at_length_weights
    return parse.loss + end_loss + exon_loss, gradient


def _classifying_loss(odds: Weights, labels: Labels) -> tuple[float, Weights]:
    """Cross-entropy, and its gradient at the log-odds."""
    weights = labels.is_known * np.float32(_CLASSIFYING_WEIGHT)
    losses = np.logaddexp(0, np.where(labels.is_real, -odds, odds))
    return float((weights * losses).sum(dtype=float)), weights * (logistic(odds) - labels.is_real)
