"""Train the protein network: stretches of real proteins against translations of other frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.rescoring.proteins import (
    FILTERS,
    HEAD_INPUTS,
    LETTERS,
    LONGEST_READ,
    POOLING_GAIN,
    VECTORS,
    Peptides,
    ProteinNetwork,
    peptides,
    responses,
    tap_row,
)
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.descent import Adam, minibatches
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.networks import BLOCK, Perceptron, logistic
from hmmgene.sequence.layout import Layout
from training.prokaryote_genomes import Genome

BATCH, STEPS, TAPS = 1024, 1500, 3
_LONGEST_KEPT = 400  # residues of each example
_SHORT_GENE, _SHORT_WEIGHT = 450, 3  # bases; these are what the network will be asked about
# Without an annotation, the lattice's probability gives the label where it is this clear.
_SURELY_REAL, _SURELY_NOT = 0.95, 0.02
_POSSIBLE = 1e-3  # an annotated gene that is less likely than this is probably not real
_TEMPTING_SCORE, _POSSIBLE_DECOY_WEIGHT = 5.0, 3
_GENOME_SIZE_POWER = 0.7  # large genomes count for less than their size


class Examples(NamedTuple):
    read: Peptides
    gc: Floats
    real: Flags
    weight: Floats  # how often to draw each


def protein_examples(genome: Genome, layout: Layout, reading: Reading) -> Examples:
    """One for each ORF in the lattice. Genomes without an annotation are model-labelled."""
    parse = reading.parse
    total = parse.orfs().total
    best = parse.found.orfs(parse.score + np.log(parse.probability + 1e-30)).best
    found = parse.found.take(best)
    if genome.annotated:
        real = genome.genes.holding(genome.spans(layout, found)) >= 0
        usable = np.where(real, total > _POSSIBLE, total < 0.5)
    else:
        real, usable = total > 0.5, (total > _SURELY_REAL) | (total < _SURELY_NOT)
    as_protein = np.where(found.end - found.start < _SHORT_GENE, _SHORT_WEIGHT, 1)
    as_decoy = np.exp(np.minimum(parse.score[best] - _TEMPTING_SCORE, 0) / 2)
    as_decoy += _POSSIBLE_DECOY_WEIGHT * (total > _POSSIBLE)
    weight, real = np.where(real, as_protein, as_decoy)[usable], real[usable]
    kind_total = np.where(real, weight[real].sum(), weight[~real].sum())
    weight *= real.sum() ** _GENOME_SIZE_POWER / kind_total
    read = peptides(layout, found.take(usable), reading.scorer.code, _LONGEST_KEPT)
    return Examples(read, np.full(len(real), reading.scorer.gc[0]), real, weight)


def fit_proteins(parts: Sequence[Examples], steps: int = STEPS) -> ProteinNetwork:
    examples, rng = _joined(parts), np.random.default_rng(0)
    # The filters are a sum of weights for pairs and for single residues, which learn faster.
    pairs = np.zeros((TAPS, LETTERS, LETTERS, FILTERS), np.float32)
    firsts, seconds = rng.normal(0, 0.15, (2, TAPS, LETTERS, FILTERS)).astype(np.float32)
    head = Perceptron.random(HEAD_INPUTS, BLOCK, rng)
    for_pairs = Adam([pairs], steps, rate=0.005, decay=1.0)
    for_the_rest = Adam([firsts, seconds, *head], steps, rate=0.01, decay=0.01)
    proteins, decoys = (
        minibatches(len(kind), BATCH // 2, rng, examples.weight * kind)
        for kind in (examples.real, ~examples.real)
    )
    for _, *halves in zip(range(steps), proteins, decoys, strict=False):
        batch = np.concatenate(halves)
        filters = pairs + firsts[:, :, None] + seconds[:, None]
        network = ProteinNetwork(filters.reshape(TAPS, -1, FILTERS), head)
        read = _cropped(examples.read, batch, rng)
        at_filters, at_head = gradients(network, read, examples.gc[batch], examples.real[batch])
        at_pairs = at_filters.reshape(pairs.shape)
        for_pairs.step([at_pairs])
        for_the_rest.step([at_pairs.sum(2), at_pairs.sum(1), *at_head])
    return network


def gradients(network: ProteinNetwork, read: Peptides, gc: Floats, real: Flags) -> ProteinNetwork:
    """Of the mean cross-entropy, in the shape of the network."""
    head, inputs = network.head, network.inputs(read, gc)
    at_outputs = (logistic(head(inputs)) - real) / np.float32(len(real))
    at_head, at_units = head.gradients(inputs, at_outputs)
    at_pooled = at_units @ head.hidden[:FILTERS].T + np.outer(at_outputs, head.linear[:FILTERS])
    at_filters = np.zeros_like(network.filters)
    _back_propagate(read, network.filters, at_pooled, at_filters)
    return ProteinNetwork(at_filters, at_head)


def _joined(parts: Sequence[Examples]) -> Examples:
    reads, *columns = zip(*parts, strict=True)
    shifts = np.cumsum([0, *(len(read.residues) for read in reads)])
    moved = [(r.residues, r.starts + s, r.ends + s) for r, s in zip(reads, shifts, strict=False)]
    read = Peptides._make(map(np.concatenate, zip(*moved, strict=True)))
    return Examples(read, *map(np.concatenate, columns))


def _cropped(read: Peptides, batch: Indices, rng: np.random.Generator) -> Peptides:
    """Each real protein and its decoy are cut to one length, so that length tells nothing."""
    starts, lengths = read.starts[batch], (read.ends - read.starts)[batch]
    wanted = np.tile(np.minimum(lengths.reshape(2, -1).min(0), LONGEST_READ), 2)
    # Over a third are cut at their N terminus, and a tenth at their C terminus.
    place = rng.uniform(-0.7, 1.2, len(batch)).clip(0, 1)
    starts = starts + ((lengths - wanted) * place).astype(np.int64)
    return Peptides(read.residues, starts, starts + wanted)


@inline
def _is_positive(values: lanes.Lanes) -> lanes.Lanes:
    return min(max(values * 1e20, 0), 1)


@kernel
def _back_propagate(
    read: Peptides, filters: Weights, at_pooled: Weights, at_filters: Weights
) -> None:
    residues, starts, ends = read
    for index in range(len(starts)):
        windows = ends[index] - starts[index] - 2 * len(filters) + 1
        for position in range(starts[index], starts[index] + windows):
            for vector, response in enumerate(responses(residues, position, filters)):
                gradient = lanes.load(at_pooled, VECTORS * index + vector)
                gradient *= _is_positive(response) * (POOLING_GAIN / windows)
                for tap in range(len(filters)):
                    row = tap_row(residues, position, tap) + vector
                    lanes.store(at_filters, row, lanes.load(at_filters, row) + gradient)
