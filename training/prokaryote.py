"""Make the stored prokaryote model.

    python -m training.prokaryote CORPUS BENCHMARK_GENOMES -o hmmgene/models/prokaryote/general.npz

CORPUS is the folder that prokaryote_corpus.py builds. Both folders have a manifest.tsv.
"""

import argparse
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hmmgene.annotators.prokaryote import codes
from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules
from hmmgene.annotators.prokaryote.learning import fitting
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.rescoring.networks import Networks
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.sampling import GENOME_WINDOW, sample_windows
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.sequence.layout import Layout, lay_out
from training.prokaryote_classes import Profile, composition_classes, profile, seed_profile
from training.prokaryote_genomes import Genome, read_annotated_phages, read_genomes
from training.prokaryote_networks import (
    GeneExamples,
    StartExamples,
    fit_genes,
    fit_starts,
    gene_examples,
    start_examples,
)
from training.prokaryote_proteins import Examples, fit_proteins, protein_examples

_RULES = GeneRules()
_NO_NETWORKS: Any = None  # the lattice runs without them
_ROUNDS_FROM_SEEDS = (10**6,) * 6 + (10**7,) * 2
_FRAGMENT_BASES = 1_200_000
_FRAGMENT_WEIGHT, _PHAGE_WEIGHT = 0.3, 20.0


@dataclass(frozen=True)
class Studied:
    """What one genome teaches, whichever others are left out."""

    genome: Genome
    profile: Profile
    proteins: Examples


def study(corpus: Path, benchmark: Path) -> list[Studied]:
    """Each genome trains itself, from classes that only the corpus's annotations have seeded."""
    others = read_genomes(corpus)
    annotated = [genome for genome in others if genome.annotated]
    seeds = _general([seed_profile(genome) for genome in annotated])
    firsts = (_self_trained(seeds, genome, _ROUNDS_FROM_SEEDS) for genome in annotated)
    general = _general([profile(g, m.statistics) for g, m in zip(annotated, firsts, strict=True)])
    studied = []
    for genome in [*others, *read_genomes(benchmark)]:
        model = _self_trained(general, genome, _ROUNDS_FROM_SEEDS[2:])
        proteins = protein_examples(genome, *_parsed(model, genome), model.statistics.gc[0])
        studied.append(Studied(genome, profile(genome, model.statistics), proteins))
    return studied


def train(studied: list[Studied], phages: list[Genome], leave_out: Collection[str] = ()) -> Model:
    studied = [each for each in studied if each.genome.name not in leave_out]
    proteins = fit_proteins([each.proteins for each in studied])
    genes, starts = [], []
    for each in studied:
        if each.genome.annotated:
            # The networks must see the errors that the classes make on a genome new to them.
            general = _general([other.profile for other in studied if other is not each])
            gene_parts, start_parts = examples(general, each.genome, proteins)
            genes.append(gene_parts)
            starts += start_parts
    general = _general([each.profile for each in studied])
    viral = [gene_examples(p, _shortlist(general, p), proteins, _PHAGE_WEIGHT) for p in phages]
    return replace(
        general, networks=Networks(proteins, fit_starts(starts), fit_genes(genes, viral))
    )


def examples(
    general: Model, genome: Genome, proteins: ProteinNetwork
) -> tuple[list[GeneExamples], list[StartExamples]]:
    """From the whole genome, and from fragments with and without adapting to them."""
    whole = _shortlist(_self_trained(general, genome), genome)
    starts = [start_examples(genome, whole, genome.genes, verified=False)]
    if len(genome.verified.left):
        starts.append(start_examples(genome, whole, genome.verified, verified=True))
    genes = [gene_examples(genome, whole, proteins, 1)]
    sample = genome.fragments(1000, _FRAGMENT_BASES // 2).contigs
    adapted = fitting.adapt(general, sample, _RULES, genome.code)
    for model, length in (
        (general, 120),
        (adapted, 300),
        (general, 700),
        (adapted, 1500),
        (general, 30_000),
    ):
        pieces = genome.fragments(length, min(_FRAGMENT_BASES, 3000 * length))
        genes.append(gene_examples(pieces, _shortlist(model, pieces), proteins, _FRAGMENT_WEIGHT))
    return genes, starts


def _general(profiles: list[Profile]) -> Model:
    return Model("general", 11, composition_classes(profiles), _NO_NETWORKS)


def _self_trained(
    general: Model, genome: Genome, rounds: tuple[int, ...] = fitting.GENOME_ROUNDS
) -> Model:
    sample = sample_windows(
        [genome.contigs], False, None, GENOME_WINDOW, max(fitting.GENOME_ROUNDS)
    )
    return fitting.self_train(general, sample, _RULES, genome.code, rounds=rounds)


def _parsed(model: Model, genome: Genome) -> tuple[Layout, Parse]:
    layout = lay_out(genome.contigs)
    (reading,) = codes.read_contigs(layout, model, _RULES, model.class_priors(layout), genome.code)
    return layout, reading.parse


def _shortlist(model: Model, genome: Genome) -> Shortlist:
    layout, parse = _parsed(model, genome)
    return Shortlist.of(layout, parse, model.scorer(genome.code), model.class_priors(layout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--leave-out", nargs="*", default=(), metavar="NAME")
    arguments = parser.parse_args()
    studied = study(arguments.corpus, arguments.benchmark)
    model = train(studied, read_annotated_phages(arguments.corpus), arguments.leave_out)
    arguments.output.write_bytes(model.to_bytes())


if __name__ == "__main__":
    main()
