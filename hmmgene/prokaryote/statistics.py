"""What a gene model knows, as counts, so that learning is adding and merging is averaging."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.genetic_codes import GeneticCode
from hmmgene.prokaryote.content import Floats, normalised, recoded
from hmmgene.prokaryote.starts import StartCounts

DETECTED_CODES = (11, 4, 15)  # code 25 has the stops of code 4, and is counted with it

# The classes of the general model
CLASS_GC = np.append(np.linspace(0.18, 0.74, 16), np.linspace(0.3, 0.68, 8))
ARCHAEAL = np.arange(len(CLASS_GC)) >= 16

_GC_IN_TRIPLET = sum(np.isin(np.indices((4, 4, 4)), (1, 2))).ravel()
_GC_IN_WORD = sum(np.isin(np.indices((4, 4, 4, 4)), (1, 2))).ravel()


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
        return (normalised(self.composition) * _GC_IN_WORD).sum(1) / 4

    def take(self, classes: NDArray[np.int64]) -> "Statistics":
        return Statistics._make(counts[classes] for counts in self)

    def recoded(self, source: GeneticCode, target: GeneticCode) -> "Statistics":
        return self._replace(coding=recoded(self.coding, source, target))

    def per_gene(self) -> "Statistics":
        genes = self.lengths[:, 0]
        return Statistics._make((counts.T / genes).T for counts in self)


def stacked(parts: list[Statistics]) -> Statistics:
    return Statistics._make(map(np.concatenate, zip(*parts, strict=True)))


Q = dict(usage=5.0, pairs=60.0, words=20.0, dist=200.0, starts=30.0)


def updated(prior: Statistics, seen: Statistics) -> Statistics:
    """Add what was seen to a prior, which counts for as many genes as each part needs."""
    prior = prior.per_gene()
    # Codon usage is learned long before the pairs are, so it first reshapes their prior.
    usage = prior.coding.sum(1) + 1e-9
    ratio = normalised(seen.coding.sum(1) + Q["usage"] * usage) / normalised(usage)
    pairs = prior.coding * ratio[:, :, None] * ratio[:, None, :]
    return Statistics(
        seen.coding + Q["pairs"] * pairs,
        seen.intergenic + Q["words"] * prior.intergenic,
        seen.composition + Q["words"] * prior.composition,
        seen.distances + Q["dist"] * prior.distances,
        *(new + Q["starts"] * old for new, old in zip(seen[4:], prior[4:], strict=True)),
    )


def shifted_in_gc(statistics: Statistics, gc: Floats) -> Statistics:
    """The same classes, with every G and C reweighted until the DNA has this GC content."""
    pull = np.zeros(len(gc))
    for _ in range(8):
        words = statistics.composition * np.exp(np.outer(pull, _GC_IN_WORD))
        pull += 4 * (gc - statistics._replace(composition=words).gc)
    by_word, by_triplet = (np.exp(np.outer(pull, n)) for n in (_GC_IN_WORD, _GC_IN_TRIPLET))

    def reweighted(counts: Floats, factor: Floats, axes: int | tuple[int, ...]) -> Floats:
        return normalised(counts * factor + 1e-12, axes) * counts.sum(axes, keepdims=True)

    # Third positions are free to follow the pull; the first two are held by the protein.
    position_gc = np.isin(np.indices((4, 4, 4)), (1, 2)).reshape(3, 64)
    by_codon = np.exp(np.outer(pull, np.array([0.7, 0.45, 1.85]) @ position_gc))
    slots = reweighted(statistics.slots, by_triplet[:, None], -1)
    return statistics._replace(
        coding=reweighted(statistics.coding, by_codon[:, :, None] * by_codon[:, None], (1, 2)),
        intergenic=reweighted(statistics.intergenic, by_word, -1),
        composition=reweighted(statistics.composition, by_word, -1),
        slots=slots,
    )
