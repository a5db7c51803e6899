"""Train the stored model of RNA genes and CRISPR arrays.

    python -m training.rna tRNA.sto FOLDER... --output hmmgene/models/rna/general.npz

tRNA.sto is Rfam's seed alignment RF00005, as in the examples of Debian's `infernal`. Each FOLDER
holds genomes (see rna_genomes.py); some must have annotated RNAs. A first model comes from the
seed and the annotated rRNAs. It labels all the genomes, and the next model learns from its labels.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmmgene.annotators.rna.model import RnaModel
from hmmgene.annotators.rna.rrna.genes import PROFILES
from hmmgene.annotators.rna.trna import cloverleaf, naming
from hmmgene.annotators.rna.trna.grammar import (
    ACCEPTOR_PAIRS,
    T_ARM,
    Grammar,
)
from hmmgene.annotators.rna.words import Words
from hmmgene.compute.arrays import Weights
from hmmgene.sequence.dna import UNKNOWN, Bases, decode
from training import rna_grammars as grammars
from training.rna_calibration import FIRST_CALIBRATION, calibrate, calibrate_mitochondrial
from training.rna_examples import Examples, annotated_rrnas, label
from training.rna_genomes import Genome, read_genomes
from training.rna_grammars import Seed
from training.rna_profiles import fit_profile, join_profiles

ROUNDS = 3  # of labelling the genomes and learning from the labels
LEAST_T_LOOP = 3.0  # bits, for a word to be looked for
BACTERIA_IN_PRIOR = slice(None, None, 4)  # about as many as the archaea and as the seed
MEAN_ISOTYPE_PRIOR, ISOTYPE_PRIOR = 5.0, 2.0  # genes' worth of counts


def fit(examples: Examples, seed: Seed) -> RnaModel:
    general = grammars.parse_all(seed, grammars.USUAL)
    trnas = [list(examples.trna[family].values()) for family in range(cloverleaf.GENERAL)]
    prior = [*general, *trnas[cloverleaf.ARCHAEAL], *trnas[cloverleaf.BACTERIAL][BACTERIA_IN_PRIOR]]
    trna = grammars.estimate(grammars.TRNA_FAMILIES, [*trnas, general], prior)
    tmrnas = [list(examples.tmrna[family].values()) for family in range(2)]
    tmrna = grammars.estimate(grammars.TMRNA_FAMILIES, tmrnas, prior)
    profiles = [fit_profile(list(examples.rrna[index].values())) for index in range(len(PROFILES))]
    rrna = join_profiles(profiles)
    t_loops = [grammars.t_loop_words(grammar, LEAST_T_LOOP) for grammar in (trna, tmrna)]
    return RnaModel(
        trna=trna,
        mitochondrial_trna=fit_mitochondrial(seed),
        tmrna=tmrna,
        rrna=rrna,
        words=Words.of(np.concatenate(t_loops), rrna.seed_words.astype(np.int64)),
        isotypes=fit_isotypes(examples),
        calibration=FIRST_CALIBRATION,
    )


def is_reduced(parts: Sequence[Bases]) -> bool:
    """The seed does not say which genes are mitochondrial. Those without the usual T-loop are."""
    return decode(parts[T_ARM][4:8]) != "GTTC"


def fit_mitochondrial(seed: Seed) -> Grammar:
    family = grammars.MITOCHONDRIAL
    reduced = grammars.parse_all(filter(is_reduced, seed), family)
    return grammars.estimate([family], [reduced], grammars.parse_all(seed, family))


def whole_gene(parts: Sequence[Bases]) -> Bases:
    """From the first base to the discriminator, without the place of CCA."""
    acceptor, *arms = parts
    return np.concatenate([acceptor[:ACCEPTOR_PAIRS], *arms, acceptor[ACCEPTOR_PAIRS:-3]])


def fit_isotypes(examples: Examples) -> Weights:
    counts = np.zeros((2, len(naming.PROFILED), naming.COLUMNS, UNKNOWN + 1))
    for (is_archaeon, isotype), genes in examples.isotypes.items():
        for columns in genes.values():
            counts[is_archaeon, naming.PROFILED.index(isotype), range(naming.COLUMNS), columns] += 1
    # Each isotype is smoothed towards the mean of all, so that a rare one is not penalised.
    mean = grammars.smoothed(
        counts.sum(axis=1, keepdims=True), np.ones(UNKNOWN + 1), MEAN_ISOTYPE_PRIOR
    )
    return np.log2(grammars.smoothed(counts, mean, ISOTYPE_PRIOR)).astype(np.float32)


def self_train(genomes: Sequence[Genome], seed: Seed, rounds: int) -> RnaModel:
    annotated = [genome for genome in genomes if genome.labels]
    model = fit(annotated_rrnas(annotated), seed)
    for done in range(rounds):
        # Until the families are trained, they cannot tell the domain of an unannotated genome.
        examples = label(genomes if done else annotated, model)
        model = fit(examples, seed)
    for kind, groups in vars(examples).items():
        print(kind, {group: len(genes) for group, genes in sorted(groups.items())})
    return model


def train(genomes: Sequence[Genome], seed_alignment: Path) -> RnaModel:
    seed = grammars.read_seed_alignment(seed_alignment)
    # A model flatters the genes that it has seen, so the calibration is fitted to the scores
    # that each half of the annotated genera gets from a model of the other half.
    annotated = [genome for genome in genomes if genome.labels]
    genera = sorted({(genome.is_archaeon, genome.genus) for genome in annotated})
    halves = [[g for g in annotated if (g.is_archaeon, g.genus) in genera[i::2]] for i in (0, 1)]
    tests = [(self_train(half, seed, 1), other) for half, other in (halves, halves[::-1])]
    calibration = calibrate(tests)
    model = self_train(genomes, seed, ROUNDS)
    mitochondrial_tests = [
        (
            model._replace(mitochondrial_trna=fit_mitochondrial(seed[half::2])),
            [whole_gene(parts) for parts in seed[1 - half :: 2] if is_reduced(parts)],
        )
        for half in (0, 1)
    ]
    rng = np.random.default_rng(0)
    calibration["mitochondrial tRNA"] = calibrate_mitochondrial(mitochondrial_tests, rng)
    return model._replace(calibration=calibration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path, help="Rfam's seed alignment of tRNA")
    parser.add_argument("folders", type=Path, nargs="+", help="of genomes, each with a manifest")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--leave-out", nargs="*", default=[], help="genera, in lower case")
    arguments = parser.parse_args()
    genomes = read_genomes(arguments.folders)
    kept = [genome for genome in genomes if genome.genus not in arguments.leave_out]
    arguments.output.write_bytes(train(kept, arguments.seed).to_bytes())


if __name__ == "__main__":
    main()
