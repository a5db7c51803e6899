"""Whether a contig belongs to a mitochondrion or a plastid, and in which genetic code."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.organelle.markers import WEIGHT_UNIT, Markers, find_matches, piece_of
from hmmgene.compute.networks import logistic
from hmmgene.sequence.dna import Bases
from hmmgene.sequence.strands import Strands, both_strands

LONGEST_ORGANELLE = 3_000_000  # all but a few plant mitochondria
PLASTID_CODE = 11
LEAST_WEIGHT = 25.0  # nats; about one marker gene of a lineage that Swiss-Prot hardly knows
SCREENING_CODE = 4  # reads TGA as tryptophan, and so cuts no organelle's gene short

_PADDING = 3
# The code that reads the most marker words is the right one. Where several read the same, as when
# the codons that tell them apart are never used, the commonest comes first.
_MITOCHONDRIAL_CODES = (1, 4, 2, 5, 3, 9, 13, 21, 24, 14)
_CODE_MARGIN = 1.015  # a later code must read this many times as much, which chance does not do


class _Lineage(NamedTuple):
    """What sets a whole organelle apart from a nuclear contig that carries a piece of one."""

    least_density: float  # nats of marker words for each kilobase
    longest: int


_VERTEBRATES = _Lineage(15.0, 100_000)  # the length allows an assembler's tandem copies
_OTHER_ANIMALS = _Lineage(1.0, 100_000)
_PLANTS_FUNGI_AND_PROTISTS = _Lineage(0.5, LONGEST_ORGANELLE)
_PLASTIDS = _Lineage(8.0, 1_000_000)
_LINEAGES = {2: _VERTEBRATES} | dict.fromkeys((1, 3, 4), _PLANTS_FUNGI_AND_PROTISTS)
_STEEPNESS = 5.0  # twice the least evidence gives a probability of 0.97


class Organelle(NamedTuple):
    name: Literal["mitochondrion", "plastid"]
    genetic_code: int
    probability: float


def marker_weights(windows: Strands, markers: Markers) -> NDArray[Any]:
    """A quick screen: the evidence for any organelle in each window, in nats."""
    matches = find_matches(windows, markers, SCREENING_CODE)
    weights = matches.weight * WEIGHT_UNIT
    return np.bincount(piece_of(windows, matches.start), weights, len(windows.starts))


def recognise(bases: Bases, markers: Markers) -> Organelle | None:
    """None unless the contig is more likely an organelle than not."""
    strands = both_strands(bases, np.array([0]), np.array([len(bases)]), _PADDING)
    matches = find_matches(strands, markers, PLASTID_CODE)
    weight = matches.weight[markers.is_plastid[matches.family]].sum() * WEIGHT_UNIT
    plastid = Organelle("plastid", PLASTID_CODE, _probability(weight, len(bases), _PLASTIDS))

    best_code, best_hits, best_weight = 1, 0, 0.0
    matches = find_matches(strands, markers, SCREENING_CODE)
    weight_so_far = matches.weight[~markers.is_plastid[matches.family]].sum() * WEIGHT_UNIT
    # The best code reads at most about twice as much, so most contigs need not try them all.
    is_hopeful = _probability(3 * weight_so_far, len(bases), _PLANTS_FUNGI_AND_PROTISTS) > 0.5
    for code in _MITOCHONDRIAL_CODES if is_hopeful else ():
        matches = find_matches(strands, markers, code)
        is_mitochondrial = ~markers.is_plastid[matches.family]
        if (hits := matches.hits[is_mitochondrial].sum()) > _CODE_MARGIN * best_hits:
            best_code, best_hits = code, hits
            best_weight = matches.weight[is_mitochondrial].sum() * WEIGHT_UNIT
    lineage = _LINEAGES.get(best_code, _OTHER_ANIMALS)
    probability = _probability(best_weight, len(bases), lineage)
    mitochondrion = Organelle("mitochondrion", best_code, probability)

    # A plant's mitochondrion carries pieces of its plastid, but never the other way round.
    likelier = mitochondrion if probability > 0.5 and 5 * best_weight > weight else plastid
    return likelier if likelier.probability > 0.5 else None


def _probability(weight: float, length: int, lineage: _Lineage) -> float:
    needed = LEAST_WEIGHT + lineage.least_density * length / 1000
    if weight <= 0 or length > lineage.longest:
        return 0.0
    return float(logistic(_STEEPNESS * np.log(weight / needed)))
