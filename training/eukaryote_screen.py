"""Train the first pass's filter and the screen, one network after another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.decoding.grammar import LENGTH_WEIGHTS_SHAPE, GeneGrammar
from hmmgene.annotators.eukaryote.first_pass.candidates import (
    FirstPass,
    Proposal,
    filter_inputs,
    filtered,
)
from hmmgene.annotators.eukaryote.learning.examples import leading
from hmmgene.annotators.eukaryote.learning.fitting import fragmented
from hmmgene.annotators.eukaryote.learning.folds import split_off
from hmmgene.annotators.eukaryote.learning.lessons import (
    Labels,
    Parses,
    Truth,
    parse_loss,
    parses,
    truth_in,
)
from hmmgene.annotators.eukaryote.screen.inputs import end_inputs, exon_inputs, set_end_scores
from hmmgene.annotators.eukaryote.screen.screen import ScreenWeights, score_ends
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.tables.signals import SIGNAL_NAMES
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.descent import descend, minibatches
from hmmgene.compute.networks import BLOCK, InputScaling, Perceptron, logistic
from training.eukaryote_corpus import CODE, Species

# The filter learns only from species that are never left out, so one serves every model.
FILTER_BASES = {
    "human": 22_500_000,
    "mouse": 9_000_000,
    "daphnia": 2_500_000,
    "zymoseptoria": 1_500_000,
}
_SCREEN_BASES = {
    "human": 32_000_000,
    "mouse": 10_000_000,
    "daphnia": 1_500_000,
    "zymoseptoria": 1_000_000,
}
_USUAL_SCREEN_BASES = 2_500_000
_FRAGMENTED_SHARE, _UNMASKED_SHARE = 0.15, 0.5
# Of the false candidates, one in so many is kept.
_FILTER_THINNING, _END_THINNING = 20, 5
_BATCH, _CLASSIFYING_EPOCHS, _FEWEST_STEPS, _PARSING_EPOCHS = 512, 8, 800, 3
_DROPOUT = 0.15
_NEGLIGIBLE_GRADIENT = 1e-4


class _Sample(NamedTuple):
    layout: Layout
    first_pass: FirstPass
    grammar: GeneGrammar
    found: Proposal
    truth: Truth


class ScreenLesson(NamedTuple):
    """One example's candidates after the filter."""

    end_inputs: NDArray[np.float16]
    signal: Indices
    is_cut: Flags
    end_labels: Labels
    exon_inputs: NDArray[np.float16]
    pairs: Indices
    parses: Parses
    grammar: GeneGrammar


def _samples(species: Species, bases: int) -> Iterator[_Sample]:
    rng = np.random.default_rng(1)
    examples, tables = split_off(species.examples)[0], split_off(species.tables_without)[0]
    for example, own in zip(leading(examples, bases), tables, strict=False):
        if rng.random() < _UNMASKED_SHARE:
            example = example._replace(contigs=replace(example.contigs, lower_case=None))
        if rng.random() < _FRAGMENTED_SHARE:
            example = fragmented(example, rng)
        layout, first_pass = example.laid_out(), FirstPass(own, CODE)
        found, truth = first_pass.propose(layout), truth_in(layout, example, CODE)
        yield _Sample(layout, first_pass, GeneGrammar(own, CODE), found, truth)


def _thinned(labels: Labels, thinning: int, rng: np.random.Generator) -> Flags:
    drawn = rng.integers(thinning, size=len(labels.is_real)) == 0
    return labels.is_real | (labels.is_known & drawn)


def train_filter(corpus: Sequence[Species]) -> Perceptron:
    rng, inputs, is_real = np.random.default_rng(0), [], []
    for species in (species for species in corpus if species.name in FILTER_BASES):
        for layout, _, _, found, truth in _samples(species, FILTER_BASES[species.name]):
            labels = truth.exon_labels(found.exons(layout, CODE))
            rows = _thinned(labels, _FILTER_THINNING, rng)
            inputs.append(filter_inputs(found)[rows])
            is_real.append(labels.is_real[rows])
    return _classifier(np.concatenate(inputs), np.concatenate(is_real), _FILTER_THINNING, 0, rng)


def screen_lessons(species: Species, filter: Perceptron) -> list[ScreenLesson]:
    lessons, bases = [], _SCREEN_BASES.get(species.name, _USUAL_SCREEN_BASES)
    for layout, first_pass, grammar, proposed, truth in _samples(species, bases):
        found = filtered(layout, proposed, filter, species.tables.is_sparse)
        ends, gc_classes = found.ends, first_pass.content.classes
        lesson = ScreenLesson(
            end_inputs(layout, found, gc_classes).astype(np.float16),
            ends.signal,
            ends.is_cut(layout),
            truth.end_labels(layout.size, ends.position, ends.signal, ends.frame),
            exon_inputs(layout, found, gc_classes).astype(np.float16),
            found.pairs,
            parses(layout, found.exons(layout, CODE), truth),
            grammar,
        )
        lessons.append(lesson)
    return lessons


def train_screen(lessons: Sequence[ScreenLesson], filter: Perceptron) -> ScreenWeights:
    rng = np.random.default_rng(0)
    ends = tuple(_train_end(lessons, signal, rng) for signal in range(len(SIGNAL_NAMES)))
    return ScreenWeights(filter, ends, *_train_exons(lessons, ends, rng))


def _train_end(
    lessons: Sequence[ScreenLesson], signal: int, rng: np.random.Generator
) -> Perceptron:
    inputs, is_real = [], []
    for lesson in lessons:
        rows = _thinned(lesson.end_labels, _END_THINNING, rng)
        rows &= (lesson.signal == signal) & ~lesson.is_cut
        inputs.append(lesson.end_inputs[rows].astype(np.float32))
        is_real.append(lesson.end_labels.is_real[rows])
    return _classifier(
        np.concatenate(inputs), np.concatenate(is_real), _END_THINNING, _DROPOUT, rng
    )


def _classifier(
    inputs: Weights, is_real: Flags, thinning: int, dropout: float, rng: np.random.Generator
) -> Perceptron:
    """A network for the log-odds of being real, among all candidates before the thinning."""
    scaling = InputScaling(inputs)
    inputs, network = scaling(inputs), Perceptron.random(inputs.shape[1], BLOCK, rng)
    network.linear[-1] = np.log(is_real.sum() / (~is_real).sum())
    kept = rng.random((2 * _BATCH, inputs.shape[1])) >= dropout
    masks = (kept / (1 - dropout)).astype(np.float32)

    def gradients(rows: Indices) -> Perceptron:
        seen = inputs[rows] * masks[rng.integers(_BATCH) :][:_BATCH]
        return network.gradients(seen, logistic(network(seen)) - is_real[rows])[0]

    steps = max(_CLASSIFYING_EPOCHS * len(inputs) // _BATCH, _FEWEST_STEPS)
    batches = minibatches(len(inputs), _BATCH, rng)
    descend(network, gradients, batches, steps=steps, rate=0.004, decay=0.35 if dropout else 0.02)
    network.linear[-1] -= np.log(thinning)
    return scaling.absorbed(network)


def _train_exons(
    lessons: Sequence[ScreenLesson], ends: tuple[Perceptron, ...], rng: np.random.Generator
) -> tuple[Perceptron, Floats]:
    """The exon network and the length weights that make the annotated parses most probable."""
    every = [lesson.exon_inputs.astype(np.float32) for lesson in lessons]
    for lesson, inputs in zip(lessons, every, strict=True):
        of_ends = lesson.end_inputs.astype(np.float32)
        scores = score_ends(of_ends, lesson.signal, lesson.is_cut, ends)
        set_end_scores(inputs, lesson.signal[lesson.pairs], scores[lesson.pairs])
    scaling = InputScaling(np.concatenate([inputs[::16] for inputs in every]))
    network = Perceptron.random(every[0].shape[1], 2 * BLOCK, rng)
    length_weights = np.zeros(LENGTH_WEIGHTS_SHAPE)

    def gradients(index: int) -> list[NDArray[Any]]:
        known, inputs = lessons[index].parses, scaling(every[index])
        changes = np.zeros(len(known.clamp))
        changes[known.places] = network(inputs)
        loss = parse_loss(known, changes, lessons[index].grammar, length_weights)
        at_exons = loss.at_sites[known.places].astype(np.float32)
        rows = np.abs(at_exons) > _NEGLIGIBLE_GRADIENT
        return [*network.gradients(inputs[rows], at_exons[rows])[0], loss.at_length_weights]

    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(_PARSING_EPOCHS)])
    descend([*network, length_weights], gradients, order, steps=len(order), rate=0.01, decay=0.2)
    return scaling.absorbed(network), length_weights
