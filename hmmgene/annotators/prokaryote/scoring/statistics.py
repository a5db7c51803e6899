"""What a gene model knows, as counts, so that learning is adding and merging is averaging."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.scoring.content import Floats, normalised, recoded
from hmmgene.annotators.prokaryote.scoring.starts import StartCounts
from hmmgene.sequence.genetic_codes import GeneticCode

DETECTED_CODES = (11, 4, 15)  # code 25 has the stops of code 4, and is counted with it

# The classes of the general model
CLASS_GC = np.append(np.linspace(0.18, 0.74, 16), np.linspace(0.3, 0.68, 8))
ARCHAEAL = np.arange(len(CLASS_GC)) >= 16

GC_IN_WORD = np.isin(np.indices((4, 4, 4, 4)), (1, 2)).sum(0).ravel()

# How many genes a prior counts for: more where a gene says little about the many parameters.
_USAGE, _WORDS, _STARTS, _PAIRS, _DISTANCES = 5, 20, 100, 200, 500


class Statistics(NamedTuple):
    """Each array has a leading axis of composition classes."""

    coding: Floats  # (codon, next codon)
    intergenic: Floats  # four-base words on both strands
    composition: Floats  # the same for all DNA
    distances: Floats  # (orientation, distance)
    lengths: Floats  # whole genes, and their bases
    codes: Floats  # genes in each of DETECTED_CODES
    slots: Floats
    spacers: Floats
    motifs: Floats

    @property
    def starts(self) -> StartCounts:
        return StartCounts(self.slots, self.spacers, self.motifs)

    @property
    def gc(self) -> Floats:
        return (normalised(self.composition) * GC_IN_WORD).sum(1) / 4

    def take(self, classes: NDArray[np.int64]) -> "Statistics":
        return Statistics._make(counts[classes] for counts in self)

    def recoded(self, source: GeneticCode, target: GeneticCode) -> "Statistics":
        return self._replace(coding=recoded(self.coding, source, target))

    def per_gene(self) -> "Statistics":
        genes = self.lengths[:, 0]
        return Statistics._make((counts.T / genes).T for counts in self)


def summed(parts: Iterable[Statistics]) -> Statistics:
    return Statistics._make(map(sum, zip(*parts, strict=True)))


def updated(prior: Statistics, seen: Statistics) -> Statistics:
    """What was seen, with the prior as pseudocounts."""
    prior = prior.per_gene()
    # Codon usage is learned long before the pairs are, so it first reshapes their prior.
    usage = prior.coding.sum(1) + 1e-9
    ratio = normalised(seen.coding.sum(1) + _USAGE * usage) / normalised(usage)
    pairs = prior.coding * ratio[:, :, None] * ratio[:, None, :]
    return Statistics(
        seen.coding + _PAIRS * pairs,
        seen.intergenic + _WORDS * prior.intergenic,
        seen.composition + _WORDS * prior.composition,
        seen.distances + _DISTANCES * prior.distances,
        *(new + _STARTS * old for new, old in zip(seen[4:], prior[4:], strict=True)),
    )
