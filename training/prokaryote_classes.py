"""The general model's composition classes: averages over the genomes nearest in GC content."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.scoring.content import normalised
from hmmgene.annotators.prokaryote.scoring.statistics import (
    ARCHAEAL,
    CLASS_GC,
    GC_IN_WORD,
    Statistics,
)
from hmmgene.compute.arrays import Floats
from hmmgene.sequence.genetic_codes import genetic_code
from training.prokaryote_genomes import Genome

_BANDWIDTH = 0.04  # in GC content
_OTHER_DOMAIN = 0.1  # the weight of an archaeon in a bacterial class, and the other way round
_FULL_WEIGHT = 1e6  # bases; smaller genomes count for less
_NEWTON_STEPS = 8
_GENES_IN_CLASS = 1000  # how firmly a class is taken to be known
_GC_AT_POSITION = np.isin(np.indices((4, 4, 4)), (1, 2)).reshape(3, 64)
# Third positions are free to follow a genome's GC content; the others are held by the protein.
_FREEDOM = np.array([0.7, 0.45, 1.85])


class Profile(NamedTuple):
    statistics: Statistics  # one class, in code 11, as counts for each gene
    archaeal: bool
    weight: float
    genus: str


def profile(genome: Genome, statistics: Statistics, code: int) -> Profile:
    """From a genome's own class, which was counted in `code`."""
    own = statistics.take(np.arange(1)).recoded(genetic_code(code), genetic_code(11))
    weight = min(1, len(genome.contigs.bases) / _FULL_WEIGHT) ** 0.5
    return Profile(own.per_gene(), genome.archaeal, weight, genome.genus)


def composition_classes(profiles: Sequence[Profile]) -> Statistics:
    """A genus with several genomes counts for their number's square root."""
    parts, archaeal, sizes, genera = zip(*profiles, strict=True)
    weights = np.array(sizes) / np.sqrt([genera.count(genus) for genus in genera])
    genomes = Statistics._make(map(np.concatenate, zip(*parts, strict=True)))
    classes = []
    for gc, domain in zip(CLASS_GC, ARCHAEAL, strict=True):
        nearness = weights / (1 + ((genomes.gc - gc) / _BANDWIDTH) ** 2) ** 2
        shares = normalised(nearness * np.where(np.equal(archaeal, domain), 1, _OTHER_DOMAIN))
        classes.append([np.einsum("g,g...", shares, counts) for counts in _shifted(genomes, gc)])
    return Statistics._make(_GENES_IN_CLASS * np.array(c) for c in zip(*classes, strict=True))


def _shifted(genomes: Statistics, gc: float) -> Statistics:
    """Each genome with every G and C reweighted, until its DNA has this GC content."""
    pull = np.zeros(len(genomes.coding))
    for _ in range(_NEWTON_STEPS):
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
