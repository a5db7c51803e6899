"""Fit the networks that say what evidence is worth.

    python -m training.evidence DATA --networks WORK/without_A.npz \\
        -o hmmgene/models/evidence/weights.npz

DATA is the folder of eukaryote parts. Only their training parts are read. WORK is that of
training/eukaryote.py, whose model without_A has not seen most of these species. A network that had
seen their genes would seem to need less help than it does on a new genome. Run this again whenever
the finder's design changes, because these networks correct its scores.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hmmgene.annotators.eukaryote.decoding.calibration import Calibration
from hmmgene.annotators.eukaryote.evidence.calibration import Stated, stated
from hmmgene.annotators.eukaryote.evidence.guided import Decoded, GuidedFinder
from hmmgene.annotators.eukaryote.evidence.inputs import log_odds
from hmmgene.annotators.eukaryote.evidence.isoforms import variant_inputs
from hmmgene.annotators.eukaryote.evidence.scoring import with_changes
from hmmgene.annotators.eukaryote.evidence.structures import structures_of
from hmmgene.annotators.eukaryote.evidence.variants import find_variants
from hmmgene.annotators.eukaryote.evidence.weights import Columns, Weights
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.model import GENERAL, load_model
from hmmgene.compute.arrays import Flags
from hmmgene.compute.arrays import Weights as Matrix
from hmmgene.compute.descent import descend, minibatches
from hmmgene.compute.networks import InputScaling, NamedNetwork, Perceptron, logistic, stack_inputs
from hmmgene.options import GeneOptions
from training.evidence_lessons import Lesson, Part, lessons, stretches
from training.evidence_simulation import Generator

PARTS = (
    # The first three have real junctions.
    Part("arabidopsis/train2", 12_000_000, 400_000, 4),
    Part("arabidopsis/train", 6_000_000, 400_000, 4),
    Part("drosophila/train2", 13_500_000, 750_000, 5),
    Part("mouse/train", 15_000_000, 3_000_000, 8),
    Part("human/train2", 6_000_000, 2_000_000, 6),
    Part("aspergillus/train", 2_100_000, 300_000, 4),
    Part("elegans/train", 2_500_000, 500_000, 4),
    Part("pombe/train", 1_000_000, 250_000, 3),
    Part("plasmodium/train", 1_200_000, 400_000, 3),
    Part("cerevisiae/train", 600_000, 200_000, 3),
)
_EPOCHS, _RATE, _DECAY = 6, 0.012, 0.2
_EXON_WIDTH, _INTRON_WIDTH, _SMALL_WIDTH = 48, 32, 16
_FIRST_BONUS = 2.0  # nats, for every intron, so that the first steps find them in use
_MATTERS = 1e-4  # a smaller gradient at an exon is not worth passing back
_BATCH, _CLASSIFIER_STEPS, _CLASSIFIER_RATE, _CLASSIFIER_DECAY = 256, 3000, 0.004, 0.3


class Learner:
    """A network on standardised inputs, whose output is taken as `weights.change` takes it."""

    def __init__(
        self, samples: Sequence[Columns], evidence: Sequence[str], width: int, rng: Generator
    ) -> None:
        """Without names of `evidence`, the output is the network's own."""
        self.names = tuple(samples[0])
        self._is_evidence = np.isin(self.names, evidence)
        self._scaling = InputScaling(np.concatenate([self.matrix(each)[::10] for each in samples]))
        self.perceptron = Perceptron.random(len(self.names), width, rng)

    def matrix(self, columns: Columns) -> Matrix:
        return stack_inputs(columns, self.names)

    def __call__(self, inputs: Matrix) -> Matrix:
        return sum(sign * self.perceptron(each) for sign, each in self._terms(inputs))  # type: ignore[return-value]

    def gradients(self, inputs: Matrix, at_outputs: np.ndarray) -> list[Matrix]:
        at_outputs = at_outputs.astype(np.float32)
        terms = [
            self.perceptron.gradients(x, sign * at_outputs)[0] for sign, x in self._terms(inputs)
        ]
        return [np.sum(parts, axis=0) for parts in zip(*terms, strict=True)]

    def _terms(self, inputs: Matrix) -> list[tuple[int, Matrix]]:
        terms = [(1, self._scaling(inputs))]
        if self._is_evidence.any():
            terms.append((-1, self._scaling(inputs * ~self._is_evidence)))
        return terms

    def network(self) -> NamedNetwork:
        return NamedNetwork(self.names, self._scaling.absorbed(self.perceptron))


def exon_columns(lesson: Lesson) -> Columns:
    return {**lesson.described.context, **lesson.described.evidence}


def loss_and_gradients(
    lesson: Lesson, exons: Learner, introns: Learner
) -> tuple[float, list[Matrix]]:
    """The loss is minus the logarithm of the probability of the annotated parses, plus a constant.

    Its gradient at a score is that site's posterior among all parses, less that among those.
    """
    described = lesson.described
    of_exons, of_introns = (
        exons.matrix(exon_columns(lesson)),
        introns.matrix(described.intron_inputs),
    )
    scored = with_changes(described.candidates, exons(of_exons) + lesson.hidden)
    seen = described.introns._replace(bonus=introns(of_introns).astype(np.float64))
    free = lesson.finder.posteriors(scored, seen)
    clamped = lesson.finder.posteriors(with_changes(scored, lesson.clamp), seen)
    errors = free.exons - clamped.exons
    matters = np.abs(errors) > _MATTERS
    gradients = exons.gradients(of_exons[matters], errors[matters])
    gradients += introns.gradients(of_introns, free.introns - clamped.introns)
    return float((free.log_totals - clamped.log_totals).sum()), gradients


def fit_scores(every: Sequence[Lesson], rng: Generator) -> tuple[NamedNetwork, NamedNetwork]:
    """The networks for exons and for introns, together."""
    evidence = list(every[0].described.evidence)
    exons = Learner([exon_columns(lesson) for lesson in every], evidence, _EXON_WIDTH, rng)
    introns = Learner([lesson.described.intron_inputs for lesson in every], [], _INTRON_WIDTH, rng)
    introns.perceptron.linear[-1] = _FIRST_BONUS
    order = np.concatenate([rng.permutation(len(every)) for _ in range(_EPOCHS)])
    descend(
        [*exons.perceptron, *introns.perceptron],
        lambda index: loss_and_gradients(every[index], exons, introns)[1],
        order,
        steps=len(order),
        rate=_RATE,
        decay=_DECAY,
    )
    return exons.network(), introns.network()


def fit_classifier(
    learner: Learner, samples: Sequence[Columns], offsets: np.ndarray, right: Flags, rng: Generator
) -> NamedNetwork:
    """So that the network's output, added to `offsets`, is the log-odds of being right."""
    inputs = np.concatenate([learner.matrix(each) for each in samples])

    def gradients(rows: np.ndarray) -> list[Matrix]:
        errors = logistic(offsets[rows] + learner(inputs[rows])) - right[rows]
        return learner.gradients(inputs[rows], errors)

    batches = minibatches(len(inputs), _BATCH, rng)
    settings = {"rate": _CLASSIFIER_RATE, "decay": _CLASSIFIER_DECAY}
    descend(learner.perceptron, gradients, batches, steps=_CLASSIFIER_STEPS, **settings)
    return learner.network()


def fit_calibration(parts: Sequence[Stated], right: list[bool], rng: Generator) -> NamedNetwork:
    samples = [{**part.context, **part.evidence} for part in parts]
    learner = Learner(samples, list(parts[0].evidence), _SMALL_WIDTH, rng)
    offsets = log_odds(np.concatenate([part.probability for part in parts]))
    return fit_classifier(learner, samples, offsets, np.array(right), rng)


def _varied(calibration: Calibration, rng: Generator) -> Calibration:
    """Models differ in their own calibration, and the correction must suit them all."""
    # Of the low, middle and high stretches of the curve, over the range of the stored models.
    steepness, shift = rng.uniform([0.85, 0.7, 0.9], [1.15, 1.2, 2.3]), rng.normal(0.15, 0.25)

    def curve(weights: tuple[float, ...]) -> tuple[float, ...]:
        return *(weights[:3] * steepness), weights[3] + shift, *weights[4:]

    return Calibration(curve(calibration.exons), curve(calibration.genes))


def fit_calibrations(
    every: Sequence[tuple[Lesson, Decoded]], rng: Generator
) -> tuple[NamedNetwork, NamedNetwork]:
    """For exons, and for whole transcripts."""
    parts, exon_is_right, gene_is_right = [], [], []
    for lesson, (described, parse) in every:
        exons, chains = described.candidates.exons, lesson.stretch.chains
        real = {(strand, span) for strand, *spans in chains for span in spans}
        # Calls at the stretch's ends are cut short, and so are wrong whatever the evidence.
        rows = [
            i for i, call in enumerate(parse.calls) if not (call.partial_left or call.partial_right)
        ]
        if not rows:
            continue
        parse = parse._replace(
            calls=[parse.calls[i] for i in rows], is_nested=parse.is_nested[rows]
        )
        parts.append(stated(parse, described, _varied(lesson.finder.model.calibration, rng)))
        for call in parse.calls:
            strand = -1 if exons.reverse[call.exons[0]] else 1
            spans = list(zip(*(column[call.exons].tolist() for column in exons[:2]), strict=True))
            exon_is_right += [(strand, span) in real for span in spans]
            gene_is_right.append((strand, *spans) in chains)
    of_exons, of_genes = zip(*parts, strict=True)
    return fit_calibration(of_exons, exon_is_right, rng), fit_calibration(
        of_genes, gene_is_right, rng
    )


def fit_isoforms(
    every: Sequence[tuple[Lesson, Decoded]], weights: Weights, rng: Generator
) -> NamedNetwork:
    samples, right = [], []
    for lesson, decoded in every:
        guided, contigs = (
            GuidedFinder(lesson.finder, lesson.evidence, weights),
            lesson.stretch.contigs,
        )
        placed, chains = guided.place(contigs), lesson.stretch.chains
        called = structures_of(guided.called_genes(contigs, decoded, GeneOptions()), placed.axis)
        if variants := find_variants(called, placed, decoded.candidates.pieces):
            finder_view = decoded.described.exons, decoded.parse.exon_posteriors
            samples.append(variant_inputs(variants, called, placed, *finder_view))
        for variant in variants:
            strand = called[variant.called].transcript.strand
            right.append((strand, *placed.axis.to_contig(0, variant.coding, strand)) in chains)
    learner = Learner(samples, [], _SMALL_WIDTH, rng)
    return fit_classifier(learner, samples, np.zeros(len(right)), np.array(right), rng)


def fit(every: Sequence[Lesson], rng: Generator) -> Weights:
    """Each stage learns from the results of those before it."""
    exons, introns = fit_scores(every, rng)
    weights = Weights(exons, introns, exons, exons, exons)  # the last three are not yet called
    decoded = [
        (each, GuidedFinder(each.finder, each.evidence, weights).decode_described(each.described))
        for each in every
    ]
    weights = Weights(exons, introns, *fit_calibrations(decoded, rng), exons)
    return weights._replace(isoforms=fit_isoforms(decoded, weights, rng))


def all_lessons(data: Path, finder_for: Callable[[Part], Finder], rng: Generator) -> list[Lesson]:
    every = []
    for part in PARTS:
        finder = finder_for(part)
        for stretch in stretches(data, part):
            every += lessons(stretch, finder, part.libraries, rng)
    return every


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the networks for evidence.")
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--networks", default=GENERAL, help="the model whose networks find exons")
    arguments = parser.parse_args()
    shared, rng = load_model(arguments.networks), np.random.default_rng(0)

    def finder_for(part: Part) -> Finder:
        """With the tables of the part's species, as self-training would nearly give them."""
        species = load_model(part.folder.split("/")[0])
        return Finder(
            replace(shared, tables=species.tables, repeats=species.repeats, soft_masked=True)
        )

    arguments.output.write_bytes(fit(all_lessons(arguments.data, finder_for, rng), rng).to_bytes())


if __name__ == "__main__":
    main()
