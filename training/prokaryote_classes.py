"""The general model's composition classes: averages over the genomes nearest in GC content."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules, find_candidates
from hmmgene.annotators.prokaryote.scoring import content, starts, structure
from hmmgene.annotators.prokaryote.scoring.content import Floats, normalised
from hmmgene.annotators.prokaryote.scoring.statistics import (
    ARCHAEAL,
    CLASS_GC,
    GC_IN_WORD,
    Statistics,
)
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import lay_out
from training.prokaryote_genomes import Genome

_BANDWIDTH = 0.04  # in GC content
_OTHER_DOMAIN = 0.1
_GENES_IN_CLASS = 1000  # how firmly a class is taken to be known
_GC_AT_POSITION = np.isin(np.indices((4, 4, 4)), (1, 2)).reshape(3, 64)
# Third positions are free to follow a genome's GC content; the others are held by the protein.
_FREEDOM = np.array([0.7, 0.45, 1.85])


class Profile(NamedTuple):
    statistics: Statistics  # one class, in code 11, as counts for each gene
    archaeal: bool
    weight: float


def profile(genome: Genome, statistics: Statistics) -> Profile:
    own = statistics.take(np.arange(1)).recoded(genetic_code(genome.code), genetic_code(11))
    weight = min(1, len(genome.contigs.bases) / 1e6) ** 0.5
    return Profile(own.per_gene(), genome.archaeal, weight)


def seed_profile(genome: Genome) -> Profile:
    """Codon pairs from the annotation, and nothing yet about starts or spacing."""
    layout = lay_out(genome.contigs)
    found = find_candidates(layout, genetic_code(genome.code), GeneRules())
    genes = found.take(np.flatnonzero(genome.genes.matching(genome.spans(layout, found))))
    coding = content.count_pairs(layout, genes.start + 3, genes.end - 3, 0 * genes.start, 1)
    coding /= len(genes.start)
    words = content.four_base_words(coding) + 1e-3
    seeds = starts.seed_counts(
        normalised(words.reshape(64, 4).sum(1)), normalised(coding[0].sum(0))
    )
    lengths, codes = np.array([[1, 3 * coding.sum()]]), np.eye(3)[:1] * 1e-9
    distances = structure.seed_distances()[None]
    return profile(genome, Statistics(coding, words / 10, words, distances, lengths, codes, *seeds))


def composition_classes(profiles: Sequence[Profile]) -> Statistics:
    parts, archaeal, weights = zip(*profiles, strict=True)
    genomes = Statistics._make(map(np.concatenate, zip(*parts, strict=True)))
    classes = []
    for gc, domain in zip(CLASS_GC, ARCHAEAL, strict=True):
        nearness = np.array(weights) / (1 + ((genomes.gc - gc) / _BANDWIDTH) ** 2) ** 2
        shares = normalised(nearness * np.where(np.equal(archaeal, domain), 1, _OTHER_DOMAIN))
        classes.append([np.einsum("g,g...", shares, counts) for counts in _shifted(genomes, gc)])
    return Statistics._make(_GENES_IN_CLASS * np.array(c) for c in zip(*classes, strict=True))


def _shifted(genomes: Statistics, gc: float) -> Statistics:
    """Each genome with every G and C reweighted, until its DNA has this GC content."""
    pull = np.zeros(len(genomes.coding))
    for _ in range(8):
        words = genomes.composition * np.exp(np.outer(pull, GC_IN_WORD))
        pull += 4 * (gc - genomes._replace(composition=words).gc)
    by_word, by_triplet, by_codon = (
        np.exp(np.outer(pull, count))
        for count in (GC_IN_WORD, _GC_AT_POSITION.sum(0), _FREEDOM @ _GC_AT_POSITION)
    )

    def reweighted(counts: Floats, factor: Floats, axes: int | tuple[int, ...] = -1) -> Floats:
        return normalised(counts * factor + 1e-12, axes) * counts.sum(axes, keepdims=True)

    return genomes._replace(
        coding=reweighted(genomes.coding, by_codon[:, :, None] * by_codon[:, None], (1, 2)),
        intergenic=reweighted(genomes.intergenic, by_word),
        composition=reweighted(genomes.composition, by_word),
        slots=reweighted(genomes.slots, by_triplet[:, None]),
    )
