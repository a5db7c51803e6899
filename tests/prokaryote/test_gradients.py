"""Each hand-derived gradient of the training scripts, against finite differences of its loss."""

import numpy as np
import pytest

from hmmgene.annotators.prokaryote.rescoring.proteins import (
    FILTERS,
    HEAD_INPUTS,
    LETTERS,
    Peptides,
    ProteinNetwork,
)
from hmmgene.compute.networks import Perceptron
from training import prokaryote_networks as networks
from training import prokaryote_proteins as proteins

ROWS, INPUTS, SOURCES, HABITS = 24, 5, 3, 2


def check(loss, weights, gradients):
    """Along each array's own gradient, and along a random direction."""
    rng, step = np.random.default_rng(0), 3e-4  # the networks compute in float32
    for array, gradient in zip(weights, gradients, strict=True):
        size, original = float(np.linalg.norm(gradient)), array.copy()
        assert size > 1e-3
        for direction in gradient, gradient + size * rng.normal(size=array.shape) / array.size**0.5:
            direction = direction / np.linalg.norm(direction)
            losses = []
            for sign in 1, -1:
                array[:] = original + sign * step * direction
                losses.append(loss())
            array[:] = original
            expected = (losses[0] - losses[1]) / (2 * step)
            assert (gradient * direction).sum() == pytest.approx(expected, abs=0.02 * size)


def cross_entropy(log_odds, real):
    return np.logaddexp(0, np.where(real, -1.0, 1.0) * log_odds)


def random_network(inputs, rng):
    network = Perceptron.random(inputs, 16, rng)
    network.output[:] *= 10
    return network


def test_genes():
    rng = np.random.default_rng(1)
    network, habits = random_network(INPUTS, rng), rng.normal(size=(SOURCES, HABITS))
    batch = networks.GeneExamples(
        inputs=rng.normal(size=(ROWS, INPUTS)).astype(np.float32),
        real=rng.random(ROWS) < 0.5,
        weight=np.ones(ROWS),
        gain=rng.uniform(1, 3, ROWS),
        habits=rng.normal(size=(ROWS, HABITS)),
        source=rng.integers(SOURCES, size=ROWS),
    )

    def loss():
        log_odds = network(batch.inputs) + (batch.habits * habits[batch.source]).sum(1)
        return (batch.gain * cross_entropy(log_odds, batch.real)).mean()

    check(loss, [*network, habits], networks.gene_gradients(network, habits, batch))


def test_starts():
    rng, gene = np.random.default_rng(2), np.arange(ROWS) // 3
    network, habits = random_network(INPUTS, rng), rng.normal(size=(SOURCES, HABITS))
    batch = networks.StartExamples(
        inputs=rng.normal(size=(ROWS, INPUTS)).astype(np.float32),
        log_probability=rng.normal(size=ROWS),
        right=np.arange(ROWS) % 3 == 0,
        weight=rng.uniform(1, 3, ROWS)[gene],
        noise=rng.uniform(0, 0.4, ROWS)[gene],
        habits=rng.normal(size=(ROWS, HABITS)),
        source=gene % SOURCES,
        gene=gene,
    )

    def loss():
        bias = (batch.habits * habits[batch.source]).sum(1)
        odds = np.exp(batch.log_probability + network(batch.inputs) + bias)
        label = (1 - batch.noise) * odds / np.bincount(gene, odds)[gene] + batch.noise / 3
        return -(batch.right * batch.weight * np.log(label)).mean()

    at_network, at_habits = networks.start_gradients(network, habits, batch)
    check(loss, [*network, habits], [*at_network, at_habits])


def test_proteins():
    rng = np.random.default_rng(3)
    filters = rng.normal(0, 0.3, (proteins.TAPS, LETTERS**2, FILTERS)).astype(np.float32)
    network = ProteinNetwork(filters, random_network(HEAD_INPUTS, rng))
    starts = 30 * np.arange(ROWS)
    read = Peptides(
        rng.integers(0, 4, 30 * ROWS, np.uint8), starts, starts + rng.integers(3, 30, ROWS)
    )
    gc, real = rng.uniform(0.3, 0.7, ROWS), rng.random(ROWS) < 0.5
    at_filters, at_head = proteins.gradients(network, read, gc, real)
    check(
        lambda: cross_entropy(network(read, gc), real).mean(),
        [filters, *network.head],
        [at_filters, *at_head],
    )
