"""Train the networks that rescore genes and starts.

Annotations follow different habits: some list more short genes, some favour the longest start.
Each annotation gets a few weights of its own to absorb these, which are then thrown away.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.rescoring.gene_inputs import gene_inputs
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_inputs import start_inputs
from hmmgene.annotators.prokaryote.scoring.content import Floats, normalised
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.networks import BLOCK, Adam, Perceptron
from training.prokaryote_genomes import Genome, Spans

_GENE_MEMBERS, _START_MEMBERS = 4, 8  # networks from different seeds, averaged
_GENE_STEPS, _START_STEPS = 2500, 300
_USUAL_GENE_ERRORS = 0.07
_VERIFIED_WEIGHT, _LEAST_NOISE = 12.0, 0.1
_ATG = 14
_TRANSFER = 0.8  # a part of what the start network learns holds only for the genomes that it saw


class GeneExamples(NamedTuple):
    inputs: Weights
    real: NDArray[np.bool_]
    lattice: Floats  # its probability
    weight: Floats


def gene_examples(
    genome: Genome, shortlist: Shortlist, proteins: ProteinNetwork, weight: float
) -> GeneExamples:
    spans = genome.spans(shortlist.layout, shortlist.parse.found.take(shortlist.best))
    real = genome.genes.holding(spans) >= 0
    clear = real | ~genome.unclear[(spans.left + spans.right) // 2]
    # An annotation that disagrees with the lattice far more than most do is trusted less.
    errors = (real != (shortlist.totals > 0.5))[clear].sum()
    trust = min(1, _USUAL_GENE_ERRORS * real.sum() / max(errors, 1)) ** 2
    columns = (
        gene_inputs(shortlist, proteins),
        real,
        shortlist.totals,
        np.full(len(real), weight * trust),
    )
    return GeneExamples._make(column[clear] for column in columns)


def fit_genes(genomes: list[list[GeneExamples]], phages: list[GeneExamples]) -> Perceptron:
    """Phages get no weight for habits: that they keep more short genes is what they teach."""
    genomes = [*genomes, phages]
    sources = [np.full(len(part.real), i) for i, parts in enumerate(genomes) for part in parts]
    source = np.concatenate(sources)
    columns = zip(*(part for parts in genomes for part in parts), strict=True)
    inputs, real, lattice, weight = map(np.concatenate, columns)
    trust = (np.bincount(source, weight) / np.bincount(source))[: len(genomes) - 1]
    # Doubtful genes are drawn more often, and count for less each time.
    interest = np.maximum(np.abs(4 * lattice * (1 - lattice)) ** 0.25, 0.1)

    def member(rng: np.random.Generator) -> Perceptron:
        network, habits = Perceptron.random(inputs.shape[1], BLOCK, rng), np.zeros(len(genomes))
        optimiser = Adam([*network, habits], _GENE_STEPS, 0.01, 0.2)
        for batch in rng.choice(len(real), (_GENE_STEPS, 512), p=normalised(weight * interest)):
            log_odds = (network(inputs[batch]) + habits[source[batch]]).clip(-30, 30)
            gradient = (1 / (1 + np.exp(-log_odds)) - real[batch]) / interest[batch] / len(batch)
            by_network, _ = network.gradients(inputs[batch], gradient.astype(np.float32))
            optimiser.step([*by_network, np.bincount(source[batch], gradient, len(habits))])
            habits -= np.average(habits[:-1], weights=trust)
            habits[-1] = 0
        return network

    return Perceptron.mean([member(np.random.default_rng(seed)) for seed in range(_GENE_MEMBERS)])


class StartExamples(NamedTuple):
    inputs: Weights
    log_probability: Floats  # the lattice's
    right: NDArray[np.bool_]
    frame: Indices
    habits: Weights  # what an annotation may be biased towards; zero for verified starts
    noise: Floats  # the chance that the label says nothing about the true start
    weight: Floats


def start_examples(
    genome: Genome, shortlist: Shortlist, labels: Spans, verified: bool
) -> StartExamples:
    rivals = shortlist.rival_starts()
    found, frame = shortlist.parse.found.take(rivals), shortlist.frame[rivals]
    right = labels.matching(genome.spans(shortlist.layout, found))
    leading = rivals == shortlist.best[frame]
    disagreement = 1 - (right & leading).sum() / right.sum()
    further = np.arcsinh((shortlist.parse.found.start[shortlist.best[frame]] - found.start) / 30)
    longest = np.diff(frame, append=-1) != 0
    before_another = np.diff(found.start, append=0) == -3
    habits = np.transpose(
        [further, longest, shortlist.layout.codons[found.start] == _ATG, before_another]
    )
    columns = (
        start_inputs(shortlist, rivals),
        np.log(shortlist.parse.probability[rivals]),
        right,
        frame,
        3 * habits * (not verified),
        np.full(len(right), 0.01 if verified else max(_LEAST_NOISE, disagreement - 0.05)),
        np.full(len(right), _VERIFIED_WEIGHT if verified else min(1, 0.15 / disagreement) ** 2),
    )
    labelled = np.bincount(frame, right)[frame] > 0
    return StartExamples._make(column[labelled] for column in columns)


def fit_starts(parts: list[StartExamples]) -> Perceptron:
    """Maximises the probability of each labelled start among its rivals."""
    source = np.concatenate([np.full(len(part.right), i) for i, part in enumerate(parts)])
    every = StartExamples._make(map(np.concatenate, zip(*parts, strict=True)))
    genes = np.unique(every.frame * len(parts) + source, return_inverse=True)[1]

    def member(rng: np.random.Generator) -> Perceptron:
        network = Perceptron.random(every.inputs.shape[1], BLOCK, rng)
        habits, shared = (
            np.zeros((len(parts), every.habits.shape[1])),
            np.zeros(every.habits.shape[1]),
        )
        optimisers = (
            Adam(network, _START_STEPS, 0.005, 0.3),
            Adam([habits, shared], _START_STEPS, 0.005),
        )
        dealt = rng.integers(0, 30, genes.max() + 1)[genes]
        batches = [np.flatnonzero(dealt == number) for number in range(30)]
        for step in range(_START_STEPS):
            rows = batches[step % len(batches)]
            batch, gene = StartExamples._make(column[rows] for column in every), genes[rows]
            bias = (batch.habits * (habits[source[rows]] + shared)).sum(1)
            odds = np.exp((batch.log_probability + network(batch.inputs) + bias).clip(-60, 30))
            share = odds / np.bincount(gene, odds)[gene]
            meant = share * (1 - batch.noise)
            belief = batch.right * meant / (meant + batch.noise / np.bincount(gene)[gene])
            gradient = (
                batch.weight * np.bincount(gene, belief)[gene] * (share - batch.right) / len(rows)
            )
            by_habit = np.zeros_like(habits)
            np.add.at(by_habit, source[rows], gradient[:, None] * batch.habits)
            optimisers[0].step(network.gradients(batch.inputs, gradient.astype(np.float32))[0])
            optimisers[1].step([by_habit, by_habit.sum(0)])
        return network

    mean = Perceptron.mean([member(np.random.default_rng(seed)) for seed in range(_START_MEMBERS)])
    return mean._replace(output=_TRANSFER * mean.output, linear=_TRANSFER * mean.linear)
