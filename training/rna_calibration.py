"""Turning each kind's evidence into probabilities, by logistic regression on annotated genomes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.finder import find_candidates, likely
from hmmgene.annotators.rna.model import INTERCEPT, RnaModel
from hmmgene.annotators.rna.placing import forward_span
from hmmgene.annotators.rna.trna.cloverleaf import BACTERIAL
from hmmgene.compute.networks import logistic
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs
from hmmgene.sequence.layout import lay_out
from hmmgene.sequence.pieces import SHORTEST_GAP
from training.rna_genomes import Genome, Label

# Rough weights. They serve while the model labels its own examples, and are the centre of the
# prior, which keeps the fit finite where the true and the false candidates do not overlap.
FIRST_CALIBRATION = {
    "tRNA": {INTERCEPT: -10.0, "score": 0.35},
    "mitochondrial tRNA": {INTERCEPT: -10.0, "score": 0.6},
    "tmRNA": {INTERCEPT: -16.0, "score": 0.4},
    "5S": {INTERCEPT: -12.0, "score": 0.4, "unaligned": -10.0},
    "rRNA": {INTERCEPT: -16.0, "score": 0.4, "unaligned": -10.0},
    "CRISPR": {
        INTERCEPT: 8.0,
        "few_copies": -4.0,
        "three_copies": -3.0,
        "odd_repeat_length": -8.0,
        "odd_spacer_length": -8.0,
        "uneven_spacers": -1.5,
        "in_frame": -1.0,
        "differences": -15.0,
        "alike_spacers": -25.0,
    },
}
PRIOR_SPREAD = 0.5  # of each weight, as a share of its rough value
ANNOTATED_SHARE = 0.97  # of true features; annotations miss some
PIECE = 1000  # bases; each genome is also read in pieces, as a metagenome would give it
MITOCHONDRIAL_TRNAS, MITOCHONDRIAL_SPACING = 22, 750  # in an animal: genes, and bases for each
NEWTON_STEPS = 60


def calibrate(tests: Iterable[tuple[RnaModel, Sequence[Genome]]]) -> dict[str, dict[str, float]]:
    """Each model comes with annotated genomes that it has not seen."""
    examples = defaultdict(list)
    for model, genomes in tests:
        for genome in genomes:
            for contigs in (genome.contigs, in_pieces(genome.contigs)):
                for candidate, is_true in judged(contigs, genome, model):
                    examples[candidate.model].append((candidate.evidence, is_true))
    return {
        name: regress(examples[name], rough) if examples[name] else rough
        for name, rough in FIRST_CALIBRATION.items()
    }


def calibrate_mitochondrial(
    tests: Iterable[tuple[RnaModel, Sequence[Bases]]], rng: np.random.Generator
) -> dict[str, float]:
    """Each model comes with mitochondrial tRNAs that it has not seen.

    They are set into shuffled copies of themselves, as densely as animals have them.
    """
    examples = []
    for model, genes in tests:
        for first in range(0, len(genes), MITOCHONDRIAL_TRNAS):
            group = genes[first : first + MITOCHONDRIAL_TRNAS]
            bases = rng.choice(np.concatenate(group), len(group) * MITOCHONDRIAL_SPACING)
            labels = []
            for index, gene in enumerate(group):
                start = index * MITOCHONDRIAL_SPACING
                bases[start : start + len(gene)] = gene
                labels.append(Label("trna", "simulated", start, start + len(gene), 1, ""))
            contigs = Contigs.from_arrays(["simulated"], [bases])
            genome = Genome("simulated", "", contigs, labels, False, False)
            examples += [
                (candidate.evidence, is_true)
                for candidate, is_true in judged(contigs, genome, model, mitochondrial=True)
                if candidate.model == "mitochondrial tRNA"
            ]
    return regress(examples, FIRST_CALIBRATION["mitochondrial tRNA"])


def in_pieces(contigs: Contigs) -> Contigs:
    """Gaps are written over the sequence, so that coordinates stay as they were."""
    in_gap = np.arange(len(contigs.bases)) % PIECE < SHORTEST_GAP
    bases = np.where(in_gap, np.uint8(UNKNOWN), contigs.bases)
    return Contigs.from_arrays(contigs.names, np.split(bases, contigs.offsets[1:-1]))


def judged(
    contigs: Contigs, genome: Genome, model: RnaModel, mitochondrial: bool = False
) -> Iterator[tuple[Candidate, bool]]:
    """A candidate is true if most of it lies in an annotated feature of its kind."""
    layout = lay_out(contigs)
    candidates = find_candidates(layout, model, mitochondrial)
    for candidate, _ in likely(candidates, layout, model, threshold=0):
        if candidate.kind in ("tmrna", "crispr") and not genome.lists_all_kinds:
            continue
        if candidate.model == "tRNA" and candidate.introns and candidate.fold.family == BACTERIAL:
            continue  # annotations never have the genes with self-splicing introns
        start, end = forward_span((candidate.start, candidate.end), layout)
        piece = layout.starts.searchsorted(start, side="right") - 1
        place = candidate.kind, contigs.names[layout.contig[piece]]
        middle = (start + end) // 2 + layout.shift[piece]
        yield (
            candidate,
            any(
                label[:2] == place and label.start <= middle < label.end for label in genome.labels
            ),
        )


def regress(
    examples: Sequence[tuple[Mapping[str, float], bool]], rough: Mapping[str, float]
) -> dict[str, float]:
    rows = [{INTERCEPT: 1.0, **evidence} for evidence, _ in examples]
    inputs = np.array([[row[name] for name in rough] for row in rows])
    is_annotated = np.array([is_true for _, is_true in examples])
    centre = np.array(list(rough.values()))
    precision = 1 / (PRIOR_SPREAD * centre) ** 2
    weights = centre.copy()
    for _ in range(NEWTON_STEPS):
        chance = logistic(inputs @ weights)
        # A candidate that is not annotated may be true all the same.
        overlooked = chance * (1 - ANNOTATED_SHARE) / (1 - chance * ANNOTATED_SHARE)
        errors = np.where(is_annotated, 1, overlooked) - chance
        gradient = errors @ inputs - precision * (weights - centre)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + np.diag(precision)
        weights += 0.5 * np.linalg.solve(curvature, gradient)  # half steps do not overshoot
    return dict(zip(rough, np.round(weights, 3).tolist(), strict=True))
