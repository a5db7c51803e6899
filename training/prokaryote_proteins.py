"""Train the protein network: stretches of real proteins against translations of other frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.rescoring.proteins import (
    LETTERS,
    LONGEST_READ,
    Peptides,
    ProteinNetwork,
    peptides,
    responses,
    tap_row,
)
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.networks import BLOCK, Adam, Perceptron
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout
from training.prokaryote_genomes import Genome

BATCH, STEPS, TAPS = 1024, 1500, 3


class Examples(NamedTuple):
    read: Peptides
    gc: Weights
    real: NDArray[np.bool_]
    weight: NDArray[np.float64]  # how often to draw each


def protein_examples(genome: Genome, layout: Layout, parse: Parse, gc: float) -> Examples:
    """Genomes without an annotation are model-labelled, where the lattice is sure."""
    totals = parse.found.best_of_frames(parse.probability)[1]
    best = parse.found.best_of_frames(parse.score + np.log(parse.probability + 1e-30))[0]
    found = parse.found.take(best)
    if genome.annotated:
        real = genome.genes.holding(genome.spans(layout, found)) >= 0
        usable = np.where(real, totals > 0.001, totals < 0.5)
    else:
        real, usable = totals > 0.5, (totals > 0.95) | (totals < 0.02)
    # Short proteins and tempting decoys are what the network will be asked about.
    tempting = np.exp(np.clip(parse.score[best] - 5, -6, 0) / 2) + 3 * (totals > 1e-3)
    weight = np.where(real, 1 + 2 * (found.end - found.start < 450), tempting)[usable]
    real = real[usable]
    weight *= real.sum() ** 0.7 / np.where(real, weight[real].sum(), weight[~real].sum())
    read = peptides(layout, found.take(np.flatnonzero(usable)), genetic_code(genome.code), 1000)
    return Examples(read, np.full(len(real), gc, np.float32), real, weight)


def _joined(parts: list[Examples]) -> Examples:
    reads, *columns = zip(*parts, strict=True)
    shifts = np.cumsum([0, *(len(read.residues) for read in reads)])
    moved = [(r.residues, r.starts + s, r.ends + s) for r, s in zip(reads, shifts, strict=False)]
    read = Peptides._make(map(np.concatenate, zip(*moved, strict=True)))
    return Examples(read, *map(np.concatenate, columns))


def fit_proteins(parts: list[Examples]) -> ProteinNetwork:
    examples = _joined(parts)
    rng = np.random.default_rng(0)
    # The filters are a sum of weights for pairs and for single residues, which learn faster.
    pairs = np.zeros((TAPS, LETTERS, LETTERS, BLOCK), np.float32)
    firsts, seconds = rng.normal(0, 0.15, (2, TAPS, LETTERS, BLOCK)).astype(np.float32)
    head = Perceptron.random(BLOCK + 2, BLOCK, rng)
    optimisers = Adam([pairs], STEPS, 0.005, 1.0), Adam([firsts, seconds, *head], STEPS, 0.01, 0.01)
    draws = [
        rng.choice(
            len(kind), (STEPS, BATCH // 2), p=examples.weight * kind / examples.weight[kind].sum()
        )
        for kind in (examples.real, ~examples.real)
    ]
    real = np.arange(BATCH) < BATCH // 2
    for batch in np.hstack(draws):
        filters = pairs + firsts[:, :, None] + seconds[:, None]
        network = ProteinNetwork(filters.reshape(TAPS, -1, BLOCK), head)
        read = _cropped(examples.read, batch, rng)
        inputs = network.inputs(read, examples.gc[batch])
        gradient = (1 / (1 + np.exp(-head(inputs).clip(-30, 30))) - real) / np.float32(BATCH)
        by_head, by_unit = head.gradients(inputs, gradient)
        by_pooled = by_unit @ head.hidden[:BLOCK].T + np.outer(gradient, head.linear[:BLOCK])
        by_pair = np.zeros_like(pairs)
        _back_propagate(read, network.filters, by_pooled, by_pair)
        optimisers[0].step([by_pair])
        optimisers[1].step([by_pair.sum(2), by_pair.sum(1), *by_head])
    return network


def _cropped(read: Peptides, batch: NDArray[np.int64], rng: np.random.Generator) -> Peptides:
    """Each real protein is cut to its decoy's length, at its start, at its end or in between."""
    starts, lengths = read.starts[batch], (read.ends - read.starts)[batch]
    wanted = np.tile(np.minimum(lengths.reshape(2, -1).min(0), LONGEST_READ), 2)
    starts = starts + ((lengths - wanted) * rng.uniform(-0.7, 1.2, BATCH).clip(0, 1)).astype(int)
    return Peptides(read.residues, starts, starts + wanted)


@kernel
def _back_propagate(
    read: Peptides, filters: Weights, by_pooled: Weights, by_filter: Weights
) -> None:
    residues, starts, ends = read
    for index in range(len(starts)):
        windows = ends[index] - starts[index] - 2 * len(filters) + 1
        for position in range(starts[index], starts[index] + windows):
            for part, response in enumerate(responses(residues, position, filters)):
                slope = _step(response) * lanes.load(by_pooled, 4 * index + part) * (4 / windows)
                for tap in range(len(filters)):
                    row = tap_row(residues, position, tap) + part
                    lanes.store(by_filter, row, lanes.load(by_filter, row) + slope)


@inline
def _step(values: lanes.Lanes) -> lanes.Lanes:
    return min(max(values * 1e20, 0), 1)
