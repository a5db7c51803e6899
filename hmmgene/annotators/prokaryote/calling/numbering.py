"""Putting a batch's features in order, and naming its protein genes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmgene.features import BrokenGene, Gene


def in_order(features: Sequence[Any], contigs: Sequence[int]) -> list[Any]:
    """By contig and then from the left. `contigs` gives the number of each feature's contig.

    Protein genes and pieces of broken ones are numbered together on each contig. Broken genes as
    wholes, and candidates below the threshold, are each numbered apart.
    """
    starts, ends = [each.start for each in features], [each.end for each in features]
    ordered = []
    previous = proteins = candidates = broken = -1
    for index in np.lexsort((ends, starts, contigs)).tolist():
        feature = features[index]
        ordered.append(feature)
        if contigs[index] != previous:
            previous, proteins, candidates, broken = contigs[index], 0, 0, 0
        if type(feature) is Gene:
            if feature.called:
                proteins += 1
                feature.id = f"{feature.contig}_{proteins}"
            else:
                candidates += 1
                feature.id = f"{feature.contig}_candidate{candidates}"
        elif type(feature) is BrokenGene:
            broken += 1
            feature.id = f"{feature.contig}_broken{broken}"
            for piece in feature.pieces:
                proteins += 1
                piece.id = f"{feature.contig}_{proteins}"
    return ordered
