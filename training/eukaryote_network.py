"""Train the shared network across species, from random weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmgene.annotators.eukaryote.decoding.calibration import Calibration
from hmmgene.annotators.eukaryote.decoding.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.learning.counting import Prior
from hmmgene.annotators.eukaryote.learning.examples import leading
from hmmgene.annotators.eukaryote.learning.fitting import Lesson, fragmented, prepare_lesson
from hmmgene.annotators.eukaryote.learning.folds import split_off
from hmmgene.annotators.eukaryote.learning.open_frames import first_tables
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.annotators.eukaryote.network.motifs import TAPS
from hmmgene.annotators.eukaryote.network.network import Network, network_shapes
from hmmgene.annotators.eukaryote.screen.screen import ScreenWeights
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatWords
from hmmgene.compute.networks import InputScaling
from training.eukaryote_corpus import CODE, MAMMALS, Species

WIDTHS = {"end": 64, "exon": 128, "second": 64, "bin": 32}
# The network must also work on drafts, on unmasked sequence, without a list of repeats, and with
# the rough tables that self-training starts from. These are the shares of such lessons.
_FRAGMENTED, _UNMASKED, _NO_REPEATS, _ROUGH = 0.12, 0.6, 0.1, 0.1
_BASES_FOR_ROUGH_TABLES = 4_000_000
# A new motif's score has unit spread around this, so it responds to about one place in six.
_MOTIF_BIAS, _USUAL_MOTIF_SCORE = -1.0, 0.083
_RARE = -2.5  # the log-odds that a candidate is real


def species_lessons(species: Species, screen: ScreenWeights, prior: Prior) -> list[Lesson]:
    """Of the examples that are not set aside."""
    rng = np.random.default_rng(0)
    sample = leading(species.examples, _BASES_FOR_ROUGH_TABLES)
    rough = first_tables(sample, CODE, species.tables.gc_bounds, prior)
    grammars = {id(t): GeneGrammar(t, CODE) for t in [rough, *species.tables_without[:20]]}
    unused = random_network(rng)

    def lesson(index: int) -> Lesson:
        example, tables = species.examples[index], species.tables_without[index]
        repeats = species.repeats
        if rng.random() < _FRAGMENTED:
            example = fragmented(example, rng)
        if rng.random() < _UNMASKED:
            example = example._replace(contigs=replace(example.contigs, lower_case=None))
        if rng.random() < _NO_REPEATS:
            repeats = RepeatWords.none()
        if rng.random() < _ROUGH and species.name not in MAMMALS:
            tables = rough
        finder = Finder(Model(CODE, tables, screen, unused, Calibration(), repeats))
        return prepare_lesson(example, finder, grammars[id(tables)])

    return [lesson(index) for index in split_off(range(len(species.examples)))[0]]


def random_network(rng: np.random.Generator) -> Network:
    """One whose outputs are 0, so that it starts from the screen's scores."""
    parts = {name: np.zeros(shape, np.float32) for name, shape in network_shapes(**WIDTHS).items()}
    for name in "base_motifs", "codon_motifs":
        parts[name][:] = rng.normal(_MOTIF_BIAS / TAPS, TAPS**-0.5, parts[name].shape)
    for name in "end_layers", "exon_layer", "second_exon_layer", "bin_layer":
        parts[name][:] = rng.normal(0, parts[name].shape[-2] ** -0.5, parts[name].shape)
    parts["usual_codon_scores"][:] = _USUAL_MOTIF_SCORE
    parts["end_classifiers"][:, -1] = parts["exon_classifier"][-1] = _RARE
    return Network(**parts)


def starting_network(lessons: Sequence[Lesson]) -> Network:
    """Random, with its inputs standardised on the lessons."""
    network = random_network(np.random.default_rng(0))
    for part in "end", "exon", "bin":
        rows = [getattr(lesson.inputs, f"{part}_table")[::25] for lesson in lessons]
        scaling = InputScaling(np.concatenate(rows, dtype=np.float32))
        getattr(network, f"{part}_scaling")[:] = np.array([scaling.mean, scaling.scale], np.float16)
    return network
