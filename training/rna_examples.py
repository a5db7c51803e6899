"""The genes that the RNA model learns from: annotated rRNAs, and an earlier model's own calls."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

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
)
from hmmgene.annotators.rna.trna.mature import mature_trna
from hmmgene.sequence.dna import Bases, decode
from hmmgene.sequence.layout import Layout, lay_out
from training import rna_grammars as grammars
from training.rna_genomes import Genome
from training.rna_grammars import Parse

LEAST_SCORE = {"trna": 40.0, "tmrna": 42.0, "rrna": 35.0}  # bits, to learn from a call
LEAST_RARE_SCORE = 26.0  # for the families that start without any example
RRNA_LENGTHS = {"5S": (100, 135), "16S": (1380, 1700), "23S": (2650, 3250)}  # without introns
ANTICODON_LOOP = slice(29, 41)  # holds the loop of any tRNA without introns
TRNA_VARIANTS = grammars.all_variants(grammars.TRNA_FAMILIES)
TMRNA_VARIANTS = grammars.all_variants(grammars.TMRNA_FAMILIES)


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
    if trna.anticodon == "CAT" and not knows_isotypes(model):
        isotype = first_cat_label(call, trna.bases, trna.anticodon_start, genome, layout)
    if isotype in naming.PROFILED and trna.anticodon != "TCA":
        examples.isotypes[int(is_archaeon), isotype][key] = naming.shared_columns(trna)


def knows_isotypes(model: RnaModel) -> bool:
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
        label.product == "tRNA-Ile" and "TCATA" in decode(genome.bases_of(label)[ANTICODON_LOOP])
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
