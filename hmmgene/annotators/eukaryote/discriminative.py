"""Training the networks: the ends by classification, the rest on conditional likelihood.

Every score that a network learns from was made by a model that had not seen its stretch of
sequence. Otherwise the network would trust that score more than it deserves on new sequence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmmgene.annotators.eukaryote import exon_inputs
from hmmgene.annotators.eukaryote.candidates import Exons, FirstPass, exons_between
from hmmgene.annotators.eukaryote.examples import Example, KnownExons
from hmmgene.annotators.eukaryote.grammar import (
    LENGTH_WEIGHTS_SHAPE,
    GeneGrammar,
    lattice,
    length_basis,
)
from hmmgene.annotators.eukaryote.strands import Scores, stack, take
from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.networks import BLOCK, Adam, Perceptron
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import Sites

_REQUIRED = 60.0  # a bonus that no path can afford to miss
_BATCH = 256
_MOST_NEGATIVES = 60_000
_END_EPOCHS, _PATH_EPOCHS, _DECAY, _DROPOUT = 8, 6, 0.35, 0.15


@dataclass
class Lesson:
    """One example's candidates, with what is known about them."""

    bounds: Indices
    exons: Exons
    five: Indices
    three: Indices
    exon_evidence: Weights
    signal: Indices  # of each end
    end_evidence: Weights
    end_is_real: Flags
    end_is_known: Flags
    at_edge: Flags
    sites: Sites  # the candidates, and the annotated exons that are not among them
    places: Indices  # of the candidates
    clamp: Scores  # added to the sites' scores, it leaves the paths that fit the annotation


def _keys(exons: Exons) -> Indices:
    position = (exons.start << 26 | exons.end - exons.start) * 2 + exons.reverse
    return (position * 3 + exons.phase) * 4 + 2 * (exons.closes > 1) + (exons.opens > 1)


def overlapping(starts: Indices, ends: Indices, spans: Indices) -> Flags:
    begun = np.searchsorted(np.sort(spans[:, 0]), ends)
    return begun > np.searchsorted(np.sort(spans[:, 1]), starts, side="right")


def prepare_lesson(example: Example, first_pass: FirstPass) -> Lesson:
    strands, found = example.strands, first_pass(example.strands)

    def as_exons(known: KnownExons) -> Exons:
        return exons_between(strands, first_pass.code, *known, np.zeros(len(known.frame)))

    known, ends = example.all_exons(), found.ends
    real_ends = (known.spans * 4 + known.signals) * 3 + known.frame[:, None]
    end_is_real = np.isin((ends.position * 4 + ends.signal) * 3 + ends.frame, real_ends)
    at = np.minimum(ends.position, strands.size - ends.position)
    at_edge = exon_inputs.at_edge(strands, ends)
    end_is_known = end_is_real | ~(overlapping(at - 1, at + 1, example.unclear) | at_edge)

    annotated = as_exons(known)
    keys, firsts = np.unique(_keys(annotated), return_index=True)
    missed = take(annotated, firsts[~np.isin(keys, _keys(found.exons))])
    every = stack([found.exons, missed._replace(score=np.full(len(missed.start), -np.inf))])
    allowed = np.isin(_keys(every), keys) | overlapping(every.start, every.end, example.unclear)
    required = np.isin(_keys(every), _required(example, _keys(annotated)))
    sites, places = lattice(every.rows(), strands.bounds)
    clamp = np.zeros(len(sites.score))
    clamp[places] = np.where(allowed, _REQUIRED * required, -np.inf)
    return Lesson(
        strands.bounds,
        found.exons,
        found.five,
        found.three,
        exon_inputs.exon_evidence(strands, found),
        ends.signal,
        exon_inputs.end_evidence(strands, found),
        end_is_real,
        end_is_known,
        at_edge,
        sites,
        places[: len(found.five)],
        clamp,
    )


def _required(example: Example, keys: Indices) -> list[int]:
    """The exons that all of a gene's isoforms share or, if there are none, its longest's."""
    required: list[int] = []
    remaining = iter(keys.tolist())
    for gene in example.genes:
        isoforms = [{next(remaining) for _ in isoform} for isoform in gene.isoforms]
        required += set.intersection(*isoforms) or isoforms[0]
    return required


class _Scaling:
    """Networks learn on standardised inputs, and are then rewritten to take raw ones."""

    def __init__(self, inputs: Weights) -> None:
        self._mean, spread = inputs.sum(0) / max(len(inputs), 1), np.zeros(inputs.shape[1])
        if len(inputs):
            spread = inputs.std(0)
        # An input that never varied, such as masking in an unmasked genome, must have no effect.
        self._scale = np.where(spread > 1e-3, 1 / np.maximum(spread, 0.2), 0).astype(np.float32)

    def __call__(self, inputs: Weights) -> Weights:
        return (inputs - self._mean) * self._scale

    def absorbed(self, network: Perceptron) -> Perceptron:
        def rewritten(weights: Weights) -> Weights:
            scaled = (weights[:-1].T * self._scale).T
            return np.concatenate([scaled, [weights[-1] - self._mean @ scaled]])

        return Perceptron(rewritten(network.hidden), network.output, rewritten(network.linear))


def fit_end_network(lessons: Sequence[Lesson], signal: int, seed: int) -> Perceptron:
    rng = np.random.default_rng([seed, signal])
    rows = [(lesson.signal == signal) & lesson.end_is_known for lesson in lessons]
    share = _MOST_NEGATIVES / max(sum(map(np.count_nonzero, rows)), 1)
    pairs = [
        (lesson, row & (lesson.end_is_real | (rng.random(len(row)) < share)))
        for lesson, row in zip(lessons, rows, strict=True)
    ]
    inputs = np.concatenate([lesson.end_evidence[row] for lesson, row in pairs])
    real = np.concatenate([lesson.end_is_real[row] for lesson, row in pairs]).astype(np.float32)
    scaling = _Scaling(inputs)
    inputs, network = scaling(inputs), Perceptron.random(inputs.shape[1], BLOCK, rng)
    network.linear[-1] = np.log((real.sum() + 1) / (len(real) - real.sum() + 1))
    steps = _END_EPOCHS * len(real) // _BATCH
    optimiser = Adam(network, steps, 0.004, _DECAY)
    # Dropout; a few masks that slide over the batches do as well as fresh ones.
    kept = rng.random((2 * _BATCH, inputs.shape[1])) > _DROPOUT
    masks = (kept / (1 - _DROPOUT)).astype(np.float32)
    for _ in range(steps):
        batch, first = rng.integers(len(real), size=_BATCH), rng.integers(_BATCH)
        seen = inputs[batch] * masks[first : first + _BATCH]
        errors = 0.5 + 0.5 * np.tanh(network(seen) / 2) - real[batch]
        optimiser.step(network.gradients(seen, errors.astype(np.float32))[0])
    return scaling.absorbed(network)


def add_end_scores(lesson: Lesson, networks: Sequence[Perceptron]) -> None:
    scores = exon_inputs.end_scores(networks, lesson.signal, lesson.end_evidence)
    scores[lesson.at_edge] = 0
    lesson.exon_evidence = exon_inputs.with_end_scores(
        lesson.exon_evidence, scores[lesson.five], scores[lesson.three]
    )


def fit_whole_model(
    lessons: Sequence[Lesson], grammar: GeneGrammar, seed: int
) -> tuple[Perceptron, Scores]:
    """The exon network and the length weights that make the annotated paths most probable."""
    rng = np.random.default_rng(seed)
    scaling = _Scaling(np.concatenate([lesson.exon_evidence[::4] for lesson in lessons]))
    network = Perceptron.random(lessons[0].exon_evidence.shape[1], BLOCK, rng)
    length_weights = np.zeros(LENGTH_WEIGHTS_SHAPE)
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(_PATH_EPOCHS)])
    optimisers = (
        Adam(network, len(order), 0.018, _DECAY),
        Adam([length_weights], len(order), 0.03, 0.1),
    )
    for lesson in (lessons[index] for index in order):
        inputs, tables = scaling(lesson.exon_evidence), grammar.corrected(length_weights)
        links, scores = grammar.over_exons(tables), lesson.sites.score.copy()
        scores[lesson.places] += network(inputs)
        free = segment.posterior(lesson.sites._replace(score=scores), links)
        clamped_scores = np.where(scores > -np.inf, scores, 0) + lesson.clamp
        clamped = segment.posterior(lesson.sites._replace(score=clamped_scores), links)
        errors = (free.probability - clamped.probability)[lesson.places].astype(np.float32)
        matter = np.abs(errors) > 1e-4
        optimisers[0].step(network.gradients(inputs[matter], errors[matter])[0])
        slopes = []
        for table in tables:
            excess = free.length_counts(table) - clamped.length_counts(table)
            excess[-2] += excess[-1]  # the tail continues from the table's last score
            slopes.append(length_basis(table.shortest, grammar.reach) @ excess[:-1])
        optimisers[1].step([np.array(slopes)])
    return scaling.absorbed(network), length_weights
