"""Train the stored model of RNA genes and CRISPR arrays.

    python -m training.rna tRNA.sto FOLDER... --output hmmgene/models/rna/general.npz

tRNA.sto is Rfam's seed alignment RF00005, as in the examples of Debian's `infernal`. Each FOLDER
holds genomes (see rna_genomes.py); some must have annotated RNAs. A first model comes from the
seed and the annotated rRNAs. It labels all the genomes, and the next model learns from its labels.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.finder import find_candidates, likely
from hmmgene.annotators.rna.model import RnaModel
from hmmgene.annotators.rna.placing import place
from hmmgene.annotators.rna.rrna.genes import PROFILES
from hmmgene.annotators.rna.trna import cloverleaf, naming
from hmmgene.annotators.rna.trna.grammar import (
    ACCEPTOR,
    ACCEPTOR_PAIRS,
    ACCEPTOR_TAIL,
    ANTICODON_ARM,
    ARM_LENGTH,
    T_ARM,
    VARIABLE_LOOP,
    Grammar,
)
from hmmgene.annotators.rna.trna.mature import mature_trna
from hmmgene.annotators.rna.words import Words
from hmmgene.compute.arrays import Weights
from hmmgene.sequence.dna import UNKNOWN, Bases, decode
from hmmgene.sequence.layout import Layout, lay_out
from training import rna_grammars as grammars
from training.rna_calibration import FIRST_CALIBRATION, calibrate, calibrate_mitochondrial
from training.rna_genomes import Genome, read_genomes
from training.rna_grammars import Parse, Seed
from training.rna_profiles import fit_profile, join_profiles

ROUNDS = 3  # of labelling the genomes and learning from the labels
LEAST_T_LOOP = 3.0  # bits, for a word to be looked for
LEAST_SCORE = {"trna": 40.0, "tmrna": 42.0, "rrna": 35.0}  # bits, to learn from a call
LEAST_RARE_SCORE = 26.0  # for the families that start without any example
RRNA_LENGTHS = {"5S": (100, 135), "16S": (1380, 1700), "23S": (2650, 3250)}  # without introns


@dataclass
class Examples:
    """Each is keyed by its genus and sequence, so that copies and strains count once."""

    trna: dict[int, dict[str, Parse]] = field(default_factory=lambda: defaultdict(dict))
    tmrna: dict[int, dict[str, Parse]] = field(default_factory=lambda: defaultdict(dict))
    rrna: dict[int, dict[str, Bases]] = field(default_factory=lambda: defaultdict(dict))
    isotypes: dict[tuple[int, str], dict[str, Bases]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add_rrna(self, genus: str, product: str, is_archaeon: bool, bases: Bases) -> None:
        """One of each rRNA for each genus."""
        gene = product.split()[0]
        shortest, longest = RRNA_LENGTHS[gene]
        if shortest <= len(bases) <= longest:
            profile = PROFILES.index((gene, "archaea" if is_archaeon else "bacteria"))
            self.rrna[profile].setdefault(genus, bases)


def annotated_rrnas(genomes: Iterable[Genome]) -> Examples:
    examples = Examples()
    for genome in genomes:
        for label in genome.labels:
            if label.kind == "rrna":
                bases = genome.bases_of(label)
                examples.add_rrna(genome.genus, label.product, genome.is_archaeon, bases)
    return examples


def fit(examples: Examples, seed: Seed) -> RnaModel:
    general = grammars.parse_all(seed, grammars.USUAL)
    trnas = [list(examples.trna[family].values()) for family in range(cloverleaf.GENERAL)]
    prior = [*general, *trnas[cloverleaf.ARCHAEAL], *trnas[cloverleaf.BACTERIAL][::4]]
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
    acceptor, *arms = parts
    return np.concatenate([acceptor[:ACCEPTOR_PAIRS], *arms, acceptor[ACCEPTOR_PAIRS:-3]])


def fit_isotypes(examples: Examples) -> Weights:
    counts = np.zeros((2, len(naming.PROFILED), naming.COLUMNS, UNKNOWN + 1))
    for (is_archaeon, isotype), genes in examples.isotypes.items():
        for columns in genes.values():
            counts[is_archaeon, naming.PROFILED.index(isotype), range(naming.COLUMNS), columns] += 1
    # Each isotype is smoothed towards the mean of all, so that a rare one is not penalised.
    mean = grammars.smoothed(counts.sum(axis=1, keepdims=True), np.ones(UNKNOWN + 1), 5.0)
    return np.log2(grammars.smoothed(counts, mean, 2.0)).astype(np.float32)


def label(genomes: Iterable[Genome], model: RnaModel) -> Examples:
    """The model's confident calls, as examples for the next model."""
    examples = Examples()
    for genome in genomes:
        layout = lay_out(genome.contigs)
        calls = [call for call, _ in likely(find_candidates(layout, model, False), layout, model)]
        votes = [PROFILES[call.fold][1] == "archaea" for call in calls if call.kind == "rrna"]
        votes += [call.fold.family == cloverleaf.ARCHAEAL for call in calls if call.kind == "trna"]
        is_archaeon = genome.is_archaeon if genome.labels else 2 * sum(votes) > len(votes)
        for call in calls:
            if call.lacks_5_prime or call.lacks_3_prime:
                continue
            if call.kind == "trna":
                add_trna(examples, call, genome, is_archaeon, layout, model)
            elif call.kind == "tmrna" and call.score >= LEAST_SCORE["tmrna"]:
                add_tmrna(examples, call, genome.genus, layout.bases, model)
            elif call.kind == "rrna" and call.score >= LEAST_SCORE["rrna"]:
                bases = np.concatenate([layout.bases[start:end] for start, end in call.exons])
                examples.add_rrna(genome.genus, call.product, is_archaeon, bases)
    for profile, genes in annotated_rrnas(genomes).rrna.items():
        examples.rrna[profile] |= genes
    return examples


def add_trna(
    examples: Examples,
    call: Candidate,
    genome: Genome,
    is_archaeon: bool,
    layout: Layout,
    model: RnaModel,
) -> None:
    fold = call.fold
    is_rare = call.product in ("tRNA-Sec", "tRNA-Pyl")
    if call.score < (LEAST_RARE_SCORE if is_rare else LEAST_SCORE["trna"]):
        return
    trna = mature_trna(layout.bases, fold, model.trna)
    stem_end = trna.positions[trna.t_end - 1] + 1
    tail = layout.bases[stem_end : stem_end + trna.d_start + ACCEPTOR_TAIL]
    cuts = [trna.d_start, trna.anticodon_start, trna.anticodon_start + ARM_LENGTH, trna.t_start]
    head, *arms = np.split(trna.bases[: trna.t_end], cuts)
    anticodon_arm = model.trna.first_variant[fold.family, ANTICODON_ARM]
    numbers = fold.acceptor, fold.d_arm, anticodon_arm, fold.variable_loop, fold.t_arm
    variants = [TRNA_VARIANTS[number] for number in numbers]
    family = fold.family if is_rare else int(is_archaeon)
    key = genome.genus + decode(trna.bases)
    examples.trna[family][key] = list(zip(variants, [np.append(head, tail), *arms], strict=True))

    isotype = call.product.removeprefix("tRNA-")
    if trna.anticodon == "CAT" and not examples_have_isotypes(model):
        isotype = first_cat_label(call, trna.bases, trna.anticodon_start, genome, layout)
    if isotype in naming.PROFILED and trna.anticodon != "TCA":
        examples.isotypes[int(is_archaeon), isotype][key] = naming.shared_columns(trna)


def examples_have_isotypes(model: RnaModel) -> bool:
    return bool(np.ptp(model.isotypes) > 0)


def first_cat_label(
    call: Candidate, trna: Bases, anticodon_start: int, genome: Genome, layout: Layout
) -> str:
    """Initiators have three G-C pairs next to the anticodon loop and a purine at base 11.

    Annotations that know Ile2 call it Ile. The others call it Met, so they teach nothing.
    """
    stem = decode(trna[anticodon_start + 2 : anticodon_start + 5])
    if stem[1:] == "GG" and decode(trna[10:11]) in "AG":
        return "fMet"
    [gene] = place([(call, 1.0)], genome.contigs, layout)
    names = [
        label.product.removeprefix("tRNA-")
        for label in genome.labels
        if label.contig == gene.contig and abs(label.start - gene.start) < ACCEPTOR_PAIRS
    ]
    knows_ile2 = any(
        label.product == "tRNA-Ile" and "TCATA" in decode(genome.bases_of(label)[29:41])
        for label in genome.labels
    )
    return {"Ile": "Ile2", "Met": "Met"}.get(names[0], "") if names and knows_ile2 else ""


def add_tmrna(
    examples: Examples, call: Candidate, genus: str, bases: Bases, model: RnaModel
) -> None:
    fold = call.fold
    first = model.tmrna.first_variant[fold.family]
    acceptor, d_arm, lead, t_arm = (
        TMRNA_VARIANTS[number]
        for number in (first[ACCEPTOR], fold.d_arm, first[VARIABLE_LOOP], first[T_ARM])
    )
    d_start, t_end = fold.acceptor_start + ACCEPTOR_PAIRS, fold.t_start + ARM_LENGTH
    tail = bases[t_end : t_end + ACCEPTOR_PAIRS + ACCEPTOR_TAIL]
    examples.tmrna[fold.family][genus] = [
        (acceptor, np.append(bases[fold.acceptor_start : d_start], tail)),
        (d_arm, bases[d_start : d_start + len(d_arm)].copy()),
        (lead, bases[fold.t_start - len(lead) : fold.t_start].copy()),
        (t_arm, bases[fold.t_start : t_end].copy()),
    ]


TRNA_VARIANTS = grammars.all_variants(grammars.TRNA_FAMILIES)
TMRNA_VARIANTS = grammars.all_variants(grammars.TMRNA_FAMILIES)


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
