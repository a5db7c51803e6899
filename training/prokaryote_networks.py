"""Train the networks that rescore genes and starts.

Annotations follow different habits: some list more short genes, some favour the longest start.
Each annotation gets a few weights of its own to absorb these, which are then thrown away.
"""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.rescoring.gene_inputs import GENE_INPUTS
from hmmgene.annotators.prokaryote.rescoring.start_inputs import START_INPUTS
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.descent import Adam, descend, minibatches
from hmmgene.compute.networks import BLOCK, InputScaling, NamedNetwork, Perceptron, logistic

# Each network is the mean of this many, from different seeds.
GENE_MEMBERS, START_MEMBERS = 4, 4
_GENE_STEPS, _GENE_BATCH = 2000, 512
_START_STEPS, _START_BATCHES = 400, 60
_TRANSFER = 0.85  # a part of what the start network learns holds only for the genomes that it saw
_LEAST_SPREAD = 0.005  # of an input; rates are this small
_MOST_NATS = 30


class GeneExamples(NamedTuple):
    inputs: Weights  # (ORFs, GENE_INPUTS)
    real: Flags
    weight: Floats  # how often to draw each
    gain: Floats  # what it then counts for
    habits: Weights  # (ORFs, habits): what an annotation may be biased towards
    source: Indices  # the annotation


class StartExamples(NamedTuple):
    inputs: Weights  # (starts, START_INPUTS)
    log_probability: Floats  # the lattice's
    right: Flags
    weight: Floats
    noise: Floats  # the chance that the label says nothing about the true start
    habits: Weights  # as for genes; zero for verified starts
    source: Indices
    gene: Indices  # rivals share this


def gene_gradients(
    network: Perceptron, habits: Floats, batch: GeneExamples
) -> list[Weights | Floats]:
    """Of the mean cross-entropy, at the network's weights and at `habits` (sources, habits)."""
    log_odds = network(batch.inputs) + (batch.habits * habits[batch.source]).sum(1)
    at_outputs = (logistic(log_odds) - batch.real) * batch.gain / len(log_odds)
    at_network, _ = network.gradients(batch.inputs, at_outputs.astype(np.float32))
    return [*at_network, _by_source(at_outputs, batch.habits, batch.source, len(habits))]


def _by_source(at_outputs: Floats, habits: Weights, source: Indices, sources: int) -> Floats:
    return np.stack([np.bincount(source, at_outputs * habit, sources) for habit in habits.T], 1)


def fit_genes(parts: Sequence[GeneExamples], is_standard: Flags) -> NamedNetwork:
    """The network follows the mean habits of the sources that are standard."""
    every = GeneExamples._make(map(np.concatenate, zip(*parts, strict=True)))
    scaling = InputScaling(every.inputs, least_spread=_LEAST_SPREAD)
    every = every._replace(inputs=scaling(every.inputs))
    standard = np.intersect1d(np.flatnonzero(is_standard), every.source)

    def member(rng: np.random.Generator) -> Perceptron:
        network = Perceptron.random(len(GENE_INPUTS), BLOCK, rng)
        habits = np.zeros((len(is_standard), every.habits.shape[1]))

        def gradients(rows: Indices) -> list[Weights | Floats]:
            habits[:] -= habits[standard].mean(0)
            return gene_gradients(network, habits, GeneExamples._make(c[rows] for c in every))

        batches = minibatches(len(every.real), _GENE_BATCH, rng, every.weight)
        descend([*network, habits], gradients, batches, steps=_GENE_STEPS, rate=0.01, decay=0.2)
        return network

    mean = Perceptron.mean([member(np.random.default_rng(seed)) for seed in range(GENE_MEMBERS)])
    return NamedNetwork(GENE_INPUTS.names, scaling.absorbed(mean))


def start_gradients(
    network: Perceptron, habits: Floats, batch: StartExamples
) -> tuple[Perceptron, Floats]:
    """Of the weighted mean of -log P(label), where a noisy label is any of its rivals at random."""
    gene = batch.gene
    bias = (batch.habits * habits[batch.source]).sum(1)
    odds = np.exp(np.minimum(batch.log_probability + network(batch.inputs) + bias, _MOST_NATS))
    share = odds / np.bincount(gene, odds)[gene]
    meant, by_chance = share * (1 - batch.noise), batch.noise / np.bincount(gene)[gene]
    belief = np.bincount(gene, batch.right * meant / (meant + by_chance))[gene]
    at_outputs = batch.weight * belief * (share - batch.right) / len(gene)
    at_network, _ = network.gradients(batch.inputs, at_outputs.astype(np.float32))
    return at_network, _by_source(at_outputs, batch.habits, batch.source, len(habits))


def fit_starts(parts: Sequence[StartExamples]) -> NamedNetwork:
    """Maximises the probability of each labelled start among its rivals."""
    every = StartExamples._make(map(np.concatenate, zip(*parts, strict=True)))
    scaling = InputScaling(every.inputs, least_spread=_LEAST_SPREAD)
    part = np.repeat(np.arange(len(parts)), [len(each.gene) for each in parts])
    genes = np.unique(every.gene * len(parts) + part, return_inverse=True)[1]
    every = every._replace(inputs=scaling(every.inputs), gene=genes)

    def batch_of(rows: Flags) -> StartExamples:
        batch = StartExamples._make(column[rows] for column in every)
        return batch._replace(gene=np.unique(batch.gene, return_inverse=True)[1])

    def member(rng: np.random.Generator) -> Perceptron:
        network = Perceptron.random(len(START_INPUTS), BLOCK, rng)
        # All annotations share some habits, which only the verified starts are free of.
        own = np.zeros((every.source.max() + 1, every.habits.shape[1]))
        shared = np.zeros(every.habits.shape[1])
        for_network = Adam(network, _START_STEPS, rate=0.005, decay=0.3)
        for_habits = Adam([own, shared], _START_STEPS, rate=0.005)
        dealt = rng.integers(_START_BATCHES, size=genes.max() + 1)[genes]
        batches = cycle(batch_of(dealt == number) for number in range(_START_BATCHES))
        for _ in range(_START_STEPS):
            at_network, at_habits = start_gradients(network, own + shared, next(batches))
            for_network.step(at_network)
            for_habits.step([at_habits, at_habits.sum(0)])
        return network

    mean = Perceptron.mean([member(np.random.default_rng(seed)) for seed in range(START_MEMBERS)])
    mean = mean._replace(output=_TRANSFER * mean.output, linear=_TRANSFER * mean.linear)
    return NamedNetwork(START_INPUTS.names, scaling.absorbed(mean))
