"""Make the stored prokaryote model.

    python -m training.prokaryote FOLDER... -o hmmgene/models/prokaryote/general.npz

Each folder has a manifest.tsv: the one that prokaryote_corpus.py builds, and the benchmark data's
refseq, prokaryote, mobile and unannotated. The genera are dealt into folds. `--held-out` also
writes, for each fold, a model that has seen none of its genera.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.model_file import model_bytes
from hmmgene.annotators.prokaryote.rescoring.homologs import Library
from hmmgene.annotators.prokaryote.rescoring.networks import Networks
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from training.prokaryote_classes import Profile, composition_classes, profile
from training.prokaryote_examples import MOBILE_SOURCE, Teacher, examples, read, self_trained
from training.prokaryote_genomes import Genome, read_genomes
from training.prokaryote_library import build_library, small_proteins
from training.prokaryote_networks import GeneExamples, StartExamples, fit_genes, fit_starts
from training.prokaryote_proteins import Examples, fit_proteins, protein_examples
from training.prokaryote_seeds import seed_statistics

FOLDS = 5

_NO_NETWORKS: Any = None  # the lattice runs without them
# The bases for each round of self-training. Seeds are far from any genome, and need more rounds.
_ROUNDS_FROM_SEEDS = (10**6,) * 6 + (10**7,)
_ROUNDS = (10**6,) * 2 + (10**7,) * 2
_SEEDED_SHARE = 2  # one annotated genome in this many trains itself from the seeds


class Studied(NamedTuple):
    """What one genome teaches, whichever others are left out."""

    genome: Genome
    fold: int
    profile: Profile | None  # None for a phage or a plasmid
    proteins: Examples
    small_proteins: list[bytes]


class Labelled(NamedTuple):
    """One annotated genome's examples for the networks."""

    fold: int
    genes: list[GeneExamples]
    starts: list[StartExamples]


def deal_genera(genomes: Sequence[Genome]) -> dict[str, int]:
    """Each genus's fold. They are dealt to and fro, those with the most annotated genes first."""
    genes: Counter[str] = Counter()
    for genome in genomes:
        genes[genome.genus] += len(genome.genes.left)
    turns = [*range(FOLDS), *reversed(range(FOLDS))]
    ranked = sorted(genes, key=lambda genus: (-genes[genus], genus))
    return {genus: turns[rank % len(turns)] for rank, genus in enumerate(ranked)}


def study(genomes: Sequence[Genome]) -> list[Studied]:
    """Each genome trains itself, from classes that began as textbook guesses."""
    seeded = [(g, g.code) for g in genomes if g.annotated and g.code and not g.mobile]
    seeded = seeded[::_SEEDED_SHARE]
    seeds = _general([profile(g, seed_statistics(g, code), code) for g, code in seeded])
    firsts = ((g, self_trained(seeds, g, _ROUNDS_FROM_SEEDS)) for g, _ in seeded)
    general = _general([profile(g, model.statistics, model.code) for g, model in firsts])
    studied, folds = [], deal_genera(genomes)
    for genome in genomes:
        model = self_trained(general, genome, _ROUNDS)
        parsed = read(model, genome)
        own = None if genome.mobile else profile(genome, model.statistics, model.code)
        proteins, small = protein_examples(genome, *parsed), small_proteins(genome, *parsed)
        studied.append(Studied(genome, folds[genome.genus], own, proteins, small))
    return studied


def protein_network(studied: Sequence[Studied], without: int | None) -> ProteinNetwork:
    return fit_proteins([each.proteins for each in studied if each.fold != without])


def label(studied: Sequence[Studied], proteins: Sequence[ProteinNetwork]) -> list[Labelled]:
    """`proteins` has, for each fold, a network that never saw it."""
    annotated = [(i, each) for i, each in enumerate(studied, 1) if each.genome.annotated]
    annotated.sort(key=lambda pair: pair[1].genome.genus)
    labelled = []
    for genus, members in groupby(annotated, lambda pair: pair[1].genome.genus):
        others = [each for each in studied if each.genome.genus != genus]
        general, library = _classes_and_library(others)
        for number, (genome, fold, *_) in members:
            # Labels must stay within their fold.
            donors = [each.genome for each in others if each.fold == fold and each.genome.annotated]
            donors = [donor for donor in donors if donor.code == genome.code]
            teacher = Teacher(general, proteins[fold], library)
            source = MOBILE_SOURCE if genome.mobile else number
            labelled.append(Labelled(fold, *examples(teacher, genome, source, donors)))
    return labelled


def train(
    studied: Sequence[Studied],
    labelled: Sequence[Labelled],
    proteins: ProteinNetwork,
    without: int | None,
) -> Model:
    """A general model from all folds but one, or from all."""
    general, library = _classes_and_library([each for each in studied if each.fold != without])
    used = [each for each in labelled if each.fold != without]
    is_modern = np.array([False, *(each.genome.modern for each in studied)])
    starts = fit_starts([part for each in used for part in each.starts])
    genes = fit_genes([part for each in used for part in each.genes], is_modern)
    return replace(general, networks=Networks(proteins, library, starts, genes))


def _general(profiles: Sequence[Profile]) -> Model:
    return Model("general", 11, composition_classes(profiles), _NO_NETWORKS)


def _classes_and_library(studied: Sequence[Studied]) -> tuple[Model, Library]:
    general = _general([each.profile for each in studied if each.profile])
    return general, build_library(protein for each in studied for protein in each.small_proteins)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, help="the model that learns from all")
    parser.add_argument("--held-out", type=Path, help="a folder for the folds' models")
    arguments = parser.parse_args()
    studied = study(read_genomes(arguments.folders))
    proteins = [protein_network(studied, fold) for fold in range(FOLDS)]
    labelled = label(studied, proteins)
    if arguments.output:
        model = train(studied, labelled, protein_network(studied, None), None)
        arguments.output.write_bytes(model_bytes(model))
    if folder := arguments.held_out:
        folder.mkdir(parents=True, exist_ok=True)
        for fold in range(FOLDS):
            model = train(studied, labelled, proteins[fold], fold)
            (folder / f"fold{fold}.npz").write_bytes(model_bytes(model))
        rows = (f"{each.genome.name}\tfold{each.fold}.npz\n" for each in studied)
        (folder / "models.tsv").write_text("genome\tmodel\n" + "".join(rows))


if __name__ == "__main__":
    main()
