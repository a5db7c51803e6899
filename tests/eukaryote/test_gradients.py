"""Every hand-derived gradient, against finite differences."""

import numpy as np
import pytest

from hmmgene.annotators.eukaryote.decoding.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.learning.examples import Example, KnownGene
from hmmgene.annotators.eukaryote.learning.fitting import (
    fragmented,
    loss_and_gradient,
    prepare_lesson,
)
from hmmgene.annotators.eukaryote.model import GENERAL, load_model
from hmmgene.annotators.eukaryote.network import gradients
from hmmgene.annotators.eukaryote.network.network import Network, standard_codons
from hmmgene.sequence.dna import Contigs, encode

TRAINED = [name for name in Network._fields if not name.endswith("_scaling")]


@pytest.fixture(scope="module")
def lesson(genome):
    """With gaps and contig ends, and with tables that fit so badly that every part has errors."""
    size, model = 25_000, load_model(GENERAL)
    genes = [KnownGene(s < 0, [np.array(e)]) for s, e in genome.genes if e[-1][1] < size]
    contigs = Contigs.from_arrays(["chr"], [encode(genome.bases[:size])])
    example = fragmented(Example(contigs, np.zeros(1), genes), np.random.default_rng(3))
    return prepare_lesson(example, Finder(model), GeneGrammar(model.tables, 1))


@pytest.mark.parametrize("name", TRAINED)
def test_the_loss_changes_as_its_gradient_says(lesson, name, monkeypatch):
    monkeypatch.setattr(gradients, "NEGLIGIBLE_GRADIENT", 0)
    network, meanings = load_model(GENERAL).network, standard_codons(6)

    def evaluate(change):
        changed = network._replace(**{name: getattr(network, name) + change})
        return loss_and_gradient(changed, lesson, meanings, np.random.default_rng(0))

    gradient = getattr(evaluate(np.float32(0))[1], name)
    # Random sizes test every entry; the gradient's signs keep the change above the rounding error.
    direction = np.sign(gradient) * np.random.default_rng(1).random(gradient.shape, np.float32)
    direction += (gradient == 0) * np.float32(0.5)
    change = direction * np.float32(0.05 / (direction * gradient).sum())
    assert evaluate(change)[0] - evaluate(-change)[0] == pytest.approx(0.1, rel=0.02)
