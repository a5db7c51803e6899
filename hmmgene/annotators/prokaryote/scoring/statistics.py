"""What a gene model knows, as counts, so that learning is adding and merging is averaging."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.scoring.content import normalised, recoded
from hmmgene.annotators.prokaryote.scoring.starts import LEADER_PARTS, SLOTS, SPACERS, StartCounts
from hmmgene.annotators.prokaryote.scoring.structure import DISTANCES, ORIENTATIONS
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.sequence.genetic_codes import GeneticCode

DETECTED_CODES = (11, 4, 15)  # code 25 has the stops of code 4, and is counted with it

# The general model has 16 bacterial classes and 8 archaeal ones. They are sorted by GC content,
# so that those that may fit a short contig lie in one or two blocks of lanes.
_GC = np.append(np.linspace(0.18, 0.74, 16), np.linspace(0.3, 0.68, 8))
CLASS_ORDER = np.argsort(_GC)
CLASS_GC, ARCHAEAL = _GC[CLASS_ORDER], CLASS_ORDER >= 16

GC_IN_WORD = np.isin(np.indices((4, 4, 4, 4)), (1, 2)).sum(0).ravel()

# How many genes a prior counts for: more where a gene says little about the many parameters.
_USAGE_PRIOR, _WORD_PRIOR, _START_PRIOR, _PAIR_PRIOR, _DISTANCE_PRIOR = 5, 20, 150, 200, 1500


class Statistics(NamedTuple):
    """Each array has a leading axis of composition classes, and then the shape in SHAPES."""

    coding: Floats  # pairs of adjacent codons
    intergenic: Floats  # four-base words on both strands
    composition: Floats  # the same for all DNA
    distances: Floats  # between neighbours
    lengths: Floats  # whole genes, and their bases
    codes: Floats  # genes in each of DETECTED_CODES
    slots: Floats  # this and the next two are StartCounts
    spacers: Floats
    motifs: Floats

    @property
    def starts(self) -> StartCounts:
        return StartCounts(self.slots, self.spacers, self.motifs)

    @property
    def gc(self) -> Floats:
        return (normalised(self.composition) * GC_IN_WORD).sum(1) / 4

    def take(self, classes: Indices) -> "Statistics":
        return Statistics._make(counts[classes] for counts in self)

    def recoded(self, source: GeneticCode, target: GeneticCode) -> "Statistics":
        return self._replace(coding=recoded(self.coding, source, target))

    def per_gene(self) -> "Statistics":
        genes = self.lengths[:, 0]
        return Statistics._make((counts.T / genes).T for counts in self)


SHAPES = {
    "coding": (64, 64),
    "intergenic": (256,),
    "composition": (256,),
    "distances": (len(ORIENTATIONS), len(DISTANCES) + 1),
    "lengths": (2,),
    "codes": (len(DETECTED_CODES),),
    "slots": (SLOTS, 64),
    "spacers": (SPACERS, lanes.WIDTH),
    "motifs": (LEADER_PARTS, 64, lanes.WIDTH),
}


def summed(parts: Iterable[Statistics]) -> Statistics:
    return Statistics._make(map(sum, zip(*parts, strict=True)))


def updated(prior: Statistics, seen: Statistics) -> Statistics:
    """What was seen, with the prior as pseudocounts."""
    prior = prior.per_gene()
    # Codon usage is learned long before the pairs are, so it first reshapes their prior.
    usage = prior.coding.sum(1) + 1e-9
    ratio = normalised(seen.coding.sum(1) + _USAGE_PRIOR * usage) / normalised(usage)
    pairs = prior.coding * ratio[:, :, None] * ratio[:, None, :]
    return Statistics(
        coding=seen.coding + _PAIR_PRIOR * pairs,
        intergenic=seen.intergenic + _WORD_PRIOR * prior.intergenic,
        composition=seen.composition + _WORD_PRIOR * prior.composition,
        distances=seen.distances + _DISTANCE_PRIOR * prior.distances,
        lengths=seen.lengths + _START_PRIOR * prior.lengths,
        codes=seen.codes + _START_PRIOR * prior.codes,
        slots=seen.slots + _START_PRIOR * prior.slots,
        spacers=seen.spacers + _START_PRIOR * prior.spacers,
        motifs=seen.motifs + _START_PRIOR * prior.motifs,
    )
